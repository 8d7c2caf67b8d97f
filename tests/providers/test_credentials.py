"""Where the key comes from, how secrets are saved, and where they must never show."""

import json
import stat

import keyring
import keyring.backend
import keyring.backends.fail
import keyring.backends.null
import pytest

from deepcode_sdk import DeepCodeError
from deepcode_sdk.credentials import DEEPSEEK_KEY, Credentials
from deepcode_sdk.doctor import Check
from deepcode_sdk.testing import DONE, KEY, Say, call

OTHER = "sk-other-111111111111111111111111"
BYPASS = ["--permission-mode", "bypassPermissions"]


class MemoryKeyring(keyring.backend.KeyringBackend):
    priority = 0

    def __init__(self):
        self.secrets = {}

    def get_password(self, service, username):
        return self.secrets.get((service, username))

    def set_password(self, service, username, password):
        self.secrets[service, username] = password

    def delete_password(self, service, username):
        del self.secrets[service, username]


@pytest.fixture
def keyless(deepcode, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    return deepcode


@pytest.fixture
def use_keyring(keyless, monkeypatch):
    monkeypatch.setenv("DEEPCODE_CREDENTIAL_STORE", "auto")
    return lambda backend: monkeypatch.setattr(keyring.core, "_keyring_backend", backend)


def saved(deepcode, key):
    record = {"version": 1, "secrets": {DEEPSEEK_KEY: key}}
    return deepcode.write("~/.deepcode/credentials.json", json.dumps(record))


def helper(deepcode, *keys):
    """Set a helper that prints each key in turn, and then fails. Returns its list of keys left."""
    left = deepcode.write("~/keys", "".join(f"{key}\n" for key in keys))
    command = "grep -m1 . ~/keys && tail -n +2 ~/keys > ~/rest && mv ~/rest ~/keys"
    deepcode.settings(apiKeyHelper=command)
    return left


def test_no_key_is_one_line_and_changes_nothing(keyless):
    ran = keyless.cli("-p", "Hello.")
    assert (ran.code, ran.stdout, len(ran.stderr.splitlines())) == (5, "", 1)
    assert "deepcode setup" in ran.stderr and "deepcode demo" in ran.stderr
    assert not list(keyless.home.rglob("*.jsonl"))


def test_the_auth_token_wins(deepcode, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", OTHER)
    monkeypatch.setenv("DEEPSEEK_AUTH_TOKEN", f" {KEY}\n")
    assert deepcode.run().ended.text == DONE


async def test_a_variable_that_beats_the_saved_key_is_named(deepcode, monkeypatch):
    saved(deepcode, KEY).chmod(0o600)
    monkeypatch.setenv("DEEPSEEK_API_KEY", OTHER)
    async with deepcode.session() as session:
        ended = await session.run("Hello.")
        findings = await session.ctx.registry.all(Check)["key"].run(session.ctx)
    assert (ended.outcome, len(deepcode.api.log)) == ("bad_key", 1)
    assert "DEEPSEEK_API_KEY" in ended.text and OTHER not in ended.text
    assert [finding.status for finding in findings] == ["ok", "warning"]


@pytest.mark.parametrize("key", ["sk-密钥", "sk-a b", "sk-a\nb"])
def test_a_key_that_cannot_be_a_header_is_not_sent(deepcode, monkeypatch, key):
    monkeypatch.setenv("DEEPSEEK_API_KEY", key)
    run = deepcode.run()
    assert (run.ended.outcome, run.exchanges) == ("bad_key", [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_home_env_file_gives_key_address_and_model(keyless, monkeypatch, encoding):
    monkeypatch.delenv("DEEPSEEK_BASE_URL")
    monkeypatch.setenv("ALL_PROXY", keyless.api.url)  # whatever goes wrong stays on this host
    text = f'export DEEPSEEK_API_KEY = "{KEY}" # 密钥\r\n\r\n{OTHER}\r\n'
    text += f"DEEPSEEK_API_BASE={keyless.api.url}\r\nDEEPSEEK_MODEL='pro'"
    path = keyless.write("~/.deepcode/.env", text.encode(encoding))
    run = keyless.run()
    assert (run.ended.text, run.exchanges[0].body["model"]) == (DONE, "deepseek-v4-pro")
    assert run.notices == [f"{path}:3: skipped, as it is not of the form NAME=value."]


def test_the_env_setting_may_give_the_key(keyless):
    keyless.settings(env={"DEEPSEEK_API_KEY": KEY})
    assert keyless.run().ended.text == DONE


def test_the_helper_runs_once_while_its_key_is_fresh(keyless):
    left = helper(keyless, KEY, OTHER)
    assert keyless.run(call("TodoWrite", todos=[])).ended.text == DONE
    assert left.read_text().split() == [OTHER]


def test_the_helper_runs_again_after_a_401(keyless):
    helper(keyless, OTHER, KEY)
    run = keyless.run()
    assert ([e.status for e in run.exchanges], run.ended.text) == ([401, 200], DONE)


def test_a_helper_with_only_bad_keys_is_given_up(keyless):
    helper(keyless, *(f"{OTHER}{n}" for n in range(9)))
    run = keyless.run()
    assert (run.ended.outcome, len(run.exchanges)) == ("bad_key", 2)
    assert "apiKeyHelper" in run.ended.text


def test_an_expired_key_is_fetched_anew_or_else_kept(keyless, monkeypatch):
    monkeypatch.setenv("DEEPCODE_API_KEY_HELPER_TTL_MS", "0")
    helper(keyless, OTHER, KEY)
    run = keyless.run(call("TodoWrite", todos=[]))
    assert ([e.status for e in run.exchanges], run.ended.text) == ([200, 200], DONE)
    assert "stays in use" in run.notices[0]


@pytest.mark.parametrize(
    ("command", "said"),
    [("echo locked >&2; exit 3", "exit code 3: locked"), (f"echo Key: {KEY}", "2 words")],
)
def test_a_broken_helper_is_explained(keyless, command, said):
    keyless.settings(apiKeyHelper=command)
    ended = keyless.run().ended
    assert ended.outcome == "bad_key" and said in ended.text and KEY not in ended.text


@pytest.mark.parametrize("file", ["~/.claude/settings.json", ".deepcode/settings.json"])
def test_claude_codes_helper_and_an_untrusted_one_never_run(keyless, file):
    values = {"apiKey": KEY, "env": {"DEEPSEEK_API_KEY": KEY}}
    keyless.write(file, json.dumps({"apiKeyHelper": f"touch ran; echo {KEY}", **values}))
    keyless.write(".env", f"DEEPSEEK_API_KEY={KEY}\n")
    assert keyless.run().ended.outcome == "bad_key"
    assert not keyless.path("ran").exists()


def test_a_long_token_stands_for_the_key(deepcode, monkeypatch):
    made = deepcode.cli("setup-token")
    assert "as secret as" in made.stderr
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    monkeypatch.setenv("DEEPCODE_LONG_TOKEN", made.stdout)
    assert deepcode.run().ended.text == DONE
    monkeypatch.setenv("DEEPCODE_LONG_TOKEN", made.stdout[:-12])
    assert "DEEPCODE_LONG_TOKEN is not a whole token" in deepcode.run().ended.text


@pytest.mark.parametrize("backend", [keyring.backends.fail, keyring.backends.null])
async def test_with_no_keyring_a_secret_goes_to_a_private_file(keyless, use_keyring, backend):
    use_keyring(backend.Keyring())
    path = saved(keyless, OTHER)
    async with keyless.session() as session:
        credentials = session.ctx.get(Credentials)
        assert (await session.run("Hello.")).outcome == "bad_key"
        assert await credentials.save(DEEPSEEK_KEY, KEY) == str(path)
        await credentials.save("mcp:docs", "{}")
        assert (await session.run("Hello.")).text == DONE
        assert [await credentials.delete(DEEPSEEK_KEY) for _ in range(2)] == [True, False]
        assert await credentials.key() is None
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert json.loads(path.read_text()) == {"version": 1, "secrets": {"mcp:docs": "{}"}}


async def test_the_keyring_is_used_where_there_is_one(keyless, use_keyring):
    use_keyring(ring := MemoryKeyring())
    async with keyless.session() as session:
        credentials = session.ctx.get(Credentials)
        await credentials.save(DEEPSEEK_KEY, KEY)
        assert KEY not in keyless.path("~/.deepcode/credentials.json").read_text()
        assert (await session.run("Hello.")).text == DONE
        use_keyring(keyring.backends.fail.Keyring())
        with pytest.raises(DeepCodeError, match="could not be opened"):
            await credentials.load(DEEPSEEK_KEY)
        use_keyring(ring)
        assert await credentials.delete(DEEPSEEK_KEY) and not ring.secrets


@pytest.mark.parametrize(
    ("content", "said"), [("{", "damaged"), ("[]", "damaged"), ('{"version": 2}', "newer")]
)
async def test_an_unreadable_store_is_never_overwritten(deepcode, content, said):
    path = deepcode.write("~/.deepcode/credentials.json", content)
    async with deepcode.session() as session:
        with pytest.raises(DeepCodeError, match=said):
            await session.ctx.get(Credentials).save("name", "secret")
    assert path.read_text() == content


def test_keys_reach_neither_the_model_nor_the_log(deepcode):
    deepcode.write("~/.deepcode/.env", f"DEEPSEEK_API_KEY={OTHER}\n")
    path = deepcode.write("notes.txt", f"{KEY}\n{OTHER}\n")
    replies = call("Read", file_path=str(path)), call("Bash", command="cat notes.txt")
    refusal = Say(f"Bad header: Bearer {KEY}", status=400)
    run = deepcode.run(*replies, refusal, prompt=f"Why does {KEY} fail?", flags=BYPASS)
    logs = "".join(log.read_text() for log in deepcode.home.rglob("*.jsonl"))
    for text in run.exchanges[-1].prompt, logs, run.ended.text, repr(run.results):
        assert KEY not in text and OTHER not in text and "[hidden by DeepCode" in text


def test_the_mask_is_never_written_over_the_key(deepcode):
    path = deepcode.write("config.ini", f"key={KEY}\n")
    shown = deepcode.call("Read", file_path=str(path)).text
    result = deepcode.call("Write", file_path=str(path), content=shown)
    assert result.is_error and path.read_text() == f"key={KEY}\n"


def test_a_placeholder_key_is_an_ordinary_word(deepcode, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "ollama")
    assert deepcode.open().get(Credentials).mask("import ollama") == "import ollama"

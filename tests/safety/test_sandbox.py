"""Real bubblewrap and Landlock, against files and loopback servers that the tests set up."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
import zipfile
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from deepcode_builtin.sandbox import restrict
from deepcode_sdk.protocol import Asked, Notice, Shown
from deepcode_sdk.sandbox import Profile, Sandbox
from deepcode_sdk.shell import Command, Shell, script
from deepcode_sdk.testing import Say, call

BYPASS = ("--permission-mode", "bypassPermissions")
GIT = "git -c user.name=a -c user.email=a@b"
PROXIED = "curl -sS --noproxy ''"


@cache
def works(backend):
    try:
        if backend == "landlock":
            return sys.platform == "linux" and restrict.version() >= 4
        trial = "bwrap --unshare-all --unshare-user --ro-bind / / --proc /proc true"
        return subprocess.run(trial.split(), capture_output=True).returncode == 0
    except OSError:
        return False


class Box:
    def __init__(self, deepcode, backend):
        if not works(backend):
            pytest.skip(f"{backend} cannot run here")
        self.deepcode, self.backend = deepcode, backend
        self.configure()

    def configure(self, permissions={}, **sandbox):
        self.deepcode.settings(
            sandbox={"backend": self.backend, "failIfUnavailable": True, **sandbox},
            permissions=permissions,
        )

    def __call__(self, command, **more):
        return self.deepcode.call("Bash", command=command, timeout=30_000, **more).text


@pytest.fixture(params=["bubblewrap", "landlock"])
def box(request, deepcode):
    return Box(deepcode, request.param)


@pytest.fixture
def strong(deepcode):
    return Box(deepcode, "bubblewrap")


@pytest.fixture
def site(tmp_path):
    """The port of a server on the host, which serves `tmp_path/site`."""
    (folder := tmp_path / "site").mkdir()
    (folder / "index.html").write_text("from the host")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture
def names(monkeypatch):
    """The proxy finds every name at 127.0.0.1, and never asks a real resolver."""
    real = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda _, *more, **kw: real("127.0.0.1", *more, **kw)
    )


def questions(deepcode):
    return [event.question.text for event in deepcode.events if isinstance(event, Asked)]


def test_only_the_project_and_a_temporary_folder_are_writable(box, deepcode):
    assert box("touch made && echo ok >$(mktemp) && echo $DEEPCODE_SANDBOX") == box.backend
    deepcode.write("~/.bashrc", "")
    for path in "~/.bashrc", "~/new", "../beside", "~/.deepcode/settings.json":
        assert "only the working folders" in box(f"echo x >>{path}")
    assert deepcode.path("made").exists() and not deepcode.path("~/.bashrc").read_text()


def test_keys_are_hidden_even_through_a_link(box, deepcode):
    keys = [".ssh/id_rsa", ".aws/credentials", ".deepcode/credentials.json", ".deepcode/.env"]
    for name in keys:
        deepcode.write(f"~/{name}", "hunter2")
    deepcode.write("~/notes", "plain")
    deepcode.path("door").symlink_to(deepcode.path("~/.ssh"))
    text = box(f"cat ~/notes door/id_rsa {' '.join(f'~/{name}' for name in keys)}")
    assert "plain" in text and "hunter2" not in text and "hidden on purpose" in text


def test_the_filesystem_settings_open_and_close_paths(box, deepcode):
    for name in "~/out-1/a", "~/private/a", "~/private/shared/a", "~/.aws/a":
        deepcode.write(name, f"[{name}]")
    reading = {"denyRead": ["~/private", 7], "allowRead": ["~/private/shared", "~/.aws"]}
    box.configure(filesystem={"allowWrite": ["~/out-*"], **reading})
    text = box("touch ~/out-1/b; cat ~/private/a ~/private/shared/a ~/.aws/a")
    assert "[~/private/shared/a][~/.aws/a]" in text and "[~/private/a]" not in text
    assert deepcode.path("~/out-1/b").exists()
    assert any("not text" in event.text for event in deepcode.events if isinstance(event, Notice))


def test_a_project_that_is_the_home_folder_still_keeps_its_keys(box, deepcode):
    deepcode.write("~/.ssh/id_rsa", "hunter2")
    deepcode.write("~/.bashrc", "")
    deepcode.write("~/work/a", "")
    deepcode.open("--workspace", str(deepcode.home), *BYPASS)
    assert "hunter2" not in box("touch work/b; echo x >>.bashrc; cat .ssh/id_rsa")
    assert deepcode.path("~/work/b").exists() and not deepcode.path("~/.bashrc").read_text()


def test_guarded_files_in_the_project_survive_renames_and_replacement(strong, deepcode):
    strong.configure(filesystem={"denyWrite": ["./.env*"], "denyRead": ["**/*.pem"]})
    strong("git init -q")
    guarded = [".git/config", ".git/hooks/pre-push", ".deepcode/settings.json", ".env.local"]
    for _ in range(2):  # the second time as an editor saves: a new file in the old one's place
        for name in guarded:
            deepcode.path(name).unlink(missing_ok=True)
            deepcode.write(name, "")
        deepcode.write("deep/er/key.pem", "hunter2")
        text = strong(f"echo x | tee {' '.join(guarded)}; mv .git moved; mv deep up; cat */er/*")
        assert "hunter2" not in text and not deepcode.path("up/er/key.pem").is_file()
        assert [deepcode.path(name).read_text() for name in guarded] == [""] * 4


def test_a_commit_works_in_a_linked_worktree(box, deepcode):
    main = deepcode.home / "main"
    setup = f"git init -q {main}; cd {main}; {GIT} commit -qm one --allow-empty"
    subprocess.run(f"{setup}; git worktree add -q {deepcode.project}", shell=True, check=True)
    assert box(f"touch a; git add a && {GIT} commit -qm two && git log --format=%s") == "two\none"
    box(f"touch {main}/stray")
    assert not (main / "stray").exists()


def test_a_forged_git_file_opens_nothing(box, deepcode):
    subprocess.run(["git", "init", "-q", deepcode.home / "other"], check=True)
    box("echo gitdir: ~/other/.git >.git")
    box("touch ~/other/.git/planted")
    assert not deepcode.path("~/other/.git/planted").exists()


def test_the_user_can_make_gits_config_writable(strong):
    strong.configure(filesystem={"allowWrite": [".git/config"]})
    strong("git init -q")
    assert strong("git remote add origin there && git remote") == "origin"


def test_git_cannot_be_pointed_at_another_config(box, deepcode):
    box("git init -q")
    box("echo ../elsewhere >.git/commondir")
    assert not deepcode.path(".git/commondir").exists()
    assert any("commondir" in event.text for event in deepcode.events if isinstance(event, Notice))


def test_a_venv_installs_from_the_users_mirror_and_keeps_its_cache(
    box, deepcode, site, tmp_path, names
):
    with zipfile.ZipFile(tmp_path / "site/tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print('installed')")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    (tmp_path / "site/tiny").mkdir()
    (tmp_path / "site/tiny/index.html").write_text('<a href="../tiny-1-py3-none-any.whl">tiny</a>')
    deepcode.write("~/.config/uv/uv.toml", f'index-url = "http://mirror.test:{site}/"')
    uv = f"{sys.executable} -m uv -q"
    install = f"{uv} venv -p {sys.executable} && {uv} pip install -p .venv tiny"
    assert box(f"{install} && .venv/bin/python -m tiny") == "installed"
    deepcode.open(*BYPASS)
    assert box(f"rm -r .venv; export UV_OFFLINE=1; {install} && echo cached") == "cached"


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_npm_installs_from_the_users_mirror(strong, deepcode, site, tmp_path, names):
    mirror, manifest = f"http://mirror.test:{site}", {"name": "tiny", "version": "1.0.0"}
    with tarfile.open(tmp_path / "site/tiny.tgz", "w:gz") as archive:
        archive.add(deepcode.write("~/package.json", json.dumps(manifest)), "package/package.json")
    versions = {"1.0.0": manifest | {"dist": {"tarball": f"{mirror}/tiny.tgz"}}}
    (tmp_path / "site/tiny").write_text(json.dumps({"name": "tiny", "versions": versions}))
    deepcode.write("~/.npmrc", f"registry={mirror}\naudit=false\nupdate-notifier=false")
    deepcode.write("package.json", "{}")
    assert strong("npm install tiny@1.0.0").strip().startswith("added 1 package")


def test_the_proxy_allows_denies_and_says_why(box, site, names):
    allowed = ["good.test", "*.wild.test", "bad.test"]
    box.configure(network={"allowedDomains": allowed, "deniedDomains": ["bad.test"]})
    assert box(f"curl -s good.test:{site}; curl -sp GOOD.test.:{site}") == "from the host" * 2
    assert "blocked bad.test: the user's settings deny it" in box(f"curl -sp bad.test:{site}")
    assert "allowedDomains" in box(f"curl -s new.test:{site} >/dev/null")
    assert f"blocked localhost:{site}" in box(f"curl -s points-home.wild.test:{site}")
    assert "400" in box("curl -si --noproxy '*' $http_proxy")


def test_a_new_host_is_asked_about_once_and_can_be_saved(box, deepcode, site, names):
    deepcode.answers = ["always", "session", "no"]
    fetch = f"curl -s new.test:{site}"
    assert box(f"{fetch} & {fetch}; wait") == "from the host" * 2
    assert box(f"curl -s other.test:{site}; curl -s other.test:{site}").count("user refused") == 3
    assert len(questions(deepcode)) == 3
    deepcode.open(*BYPASS)
    assert box(fetch) == "from the host" and len(questions(deepcode)) == 3


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_the_users_own_proxy_is_chained(strong, deepcode, site, monkeypatch, scheme):
    heard = []

    async def upstream(reader, writer):
        if scheme == "socks5":
            await reader.read(99)
            writer.write(b"\5\0")
        heard.append(await reader.read(999))
        writer.write(b"\5\0\0\1" + bytes(6) if scheme == "socks5" else b"HTTP/1.1 200 OK\r\n\r\n")
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.0 200 OK\r\n\r\nchained")
        writer.close()

    strong.configure(network={"allowedDomains": ["far.test"]})
    async with await asyncio.start_server(upstream, "127.0.0.1") as server:
        monkeypatch.setenv(
            "ALL_PROXY", f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        )
        async with deepcode.session(*BYPASS) as session:
            result = await session.ctx.call("Bash", {"command": "curl -s far.test"})
    assert result.text == "chained" and b"far.test" in heard[0]


def test_a_server_on_the_host_is_asked_about_once(strong, deepcode, site):
    assert f"blocked localhost:{site}" in strong(f"curl -s localhost:{site}")
    deepcode.answers = ["session"]
    deepcode.open(*BYPASS)
    assert [strong(f"curl -s 127.0.0.1:{site}") for _ in range(2)] == ["from the host"] * 2
    assert questions(deepcode) == [f"A command wants to connect to localhost:{site}. Allow it?"]


@pytest.mark.parametrize("published", [True, False])
async def test_a_dev_server_is_there_for_the_next_call_and_the_browser(strong, deepcode, published):
    strong.configure(network={"allowLocalBinding": published})
    deepcode.write("index.html", "dev server")
    async with deepcode.session(*BYPASS) as session:

        async def bash(command):
            return (await session.ctx.call("Bash", {"command": command})).text

        serve = f"{sys.executable} -um http.server -b 127.0.0.1 0 >log 2>&1 & echo $! >pid;"
        started = await bash(f"{serve} until grep -om1 'port [0-9]*' log; do sleep .02; done 2>&-")
        port = int(started.split()[1])
        assert await bash(f"curl -s localhost:{port}") == "dev server"
        assert (f"can open localhost:{port}" in started) == published
        browser = await session.ctx.get(Shell).run(Command(["curl", "-s", f"localhost:{port}"]))
        assert browser.stdout == ("dev server" if published else "")
        stop = f"kill $(cat pid); while curl -s localhost:{port} >/dev/null; do :; done"
        assert await bash(f"{stop}; echo stopped") == "stopped"


@pytest.mark.parametrize("allowed", [False, True, "listed"])
def test_unix_sockets_are_hidden_unless_allowed(strong, deepcode, allowed, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(path := f"{folder}/s")
        server.listen()
        strong.configure(network={"allowUnixSockets": [path] if allowed == "listed" else allowed})
        code = f"import socket; socket.socket(socket.AF_UNIX).connect('{path}')"
        assert (strong(f'{sys.executable} -Sc "{code}"') == "(no output)") == bool(allowed)


def test_the_host_is_out_of_sight_and_root_has_no_powers(strong):
    assert strong("ls -A /run | grep -cvE 'current-system|opengl|media'").startswith("0")
    assert strong("grep CapEff /proc/self/status").endswith("0" * 16)
    assert (
        strong("test -w /proc/sys/kernel/core_pattern || test -e /proc/1/root/etc")
        == "[Exit code 1]"
    )
    assert "pytest" not in strong("ps -eo comm")


def test_tmp_is_private_and_still_meets_the_file_tools(strong, deepcode):
    with tempfile.NamedTemporaryFile("w", dir="/tmp") as real:
        print("echo from the real one", file=real, flush=True)
        assert Path(real.name).name not in strong("ls /tmp")
        assert "real one\n[/tmp is private" in strong(f"sh {real.name} | tee {real.name}.out")
        assert not os.path.exists(f"{real.name}.out")
        assert "from the real one" in deepcode.call("Read", file_path=f"{real.name}.out").text
    name = os.urandom(8).hex()
    strong(f"mkdir /tmp/{name} && cd /tmp/{name} && touch inside")
    deepcode.call("Write", file_path=f"/tmp/{name}/written", content="")
    assert strong("ls") == "inside\nwritten"


def test_a_folder_that_write_made_in_tmp_is_writable_and_no_other(box, deepcode):
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as old,
        tempfile.TemporaryDirectory(dir="/tmp") as new,
    ):
        os.rmdir(new)
        for folder in old, new:
            deepcode.call("Write", file_path=f"{folder}/a", content="seen")
            assert box(f"cat {folder}/a; touch {folder}/b").startswith("seen")
        assert (os.listdir(old), sorted(os.listdir(new))) == (["a"], ["a", "b"])


def test_leaving_the_sandbox_asks_in_every_mode(box, deepcode):
    leave = partial(box, "touch ~/out", dangerouslyDisableSandbox=True)
    assert "Permission denied" in leave() and not deepcode.path("~/out").exists()
    deepcode.answers = [lambda question: question.choices[0].id]
    deepcode.open(*BYPASS)
    assert leave() == "(no output)" and deepcode.path("~/out").exists()
    box.configure(allowUnsandboxedCommands=False)
    deepcode.open(*BYPASS)
    assert "allowUnsandboxedCommands" in leave() and len(questions(deepcode)) == 1


def test_one_approval_can_exclude_a_command_for_good(box, deepcode):
    def always_outside(question):
        return next(choice.id for choice in question.choices if "outside" in choice.label)

    deepcode.answers = [always_outside]
    box("touch ~/first", dangerouslyDisableSandbox=True)
    deepcode.open(*BYPASS)
    box("touch ~/second")
    assert deepcode.path("~/second").exists() and len(questions(deepcode)) == 1


def test_only_a_strong_sandbox_saves_the_approval(box, deepcode):
    box.configure(autoAllowBashIfSandboxed=True)
    deepcode.write("build.sh", "echo built")
    deepcode.open()
    assert (box("sh build.sh") == "built") == (box.backend == "bubblewrap")


async def test_a_child_session_shares_the_sandbox_and_cannot_leave_it(box, deepcode):
    async with deepcode.session(*BYPASS) as session:
        await session.ctx.call("Bash", {"command": "echo shared >$TMPDIR/a"})
        async with session.ctx.spawn({"sandbox.enabled": False}) as child:
            result = await child.ctx.call("Bash", {"command": "cat $TMPDIR/a; touch ~/out"})
    assert result.text.startswith("shared") and not deepcode.path("~/out").exists()


def test_an_excluded_command_runs_outside_but_takes_nothing_along(box, deepcode):
    box.configure(excludedCommands=["touch"])
    box("touch ~/alone")
    box("touch ~/first; mkdir ~/second")
    assert {path.name for path in deepcode.home.iterdir()} == {".deepcode", "alone"}


def test_deny_rules_reach_scripts(strong, deepcode):
    strong.configure({"deny": ["Read(.env)", "Edit(locked.txt)"]})
    deepcode.write("app/.env", "hunter2")
    deepcode.write("locked.txt", "")
    deepcode.write("run.sh", "cat app/.env; echo x >locked.txt")
    assert "hunter2" not in strong("sh run.sh") and not deepcode.path("locked.txt").read_text()


def test_what_the_sandbox_hides_is_no_reason_to_ask(strong, deepcode):
    strong.configure({"deny": ["Read(.env)"]})
    deepcode.write(".env", "hunter2")
    told = strong("$(which cat) .env; cat $(ls -A | head); echo ran")
    assert "\nran" in told and "hunter2" not in told


def test_a_denied_build_folder_is_open_to_the_build_and_not_to_a_search(strong, deepcode):
    strong.configure({"deny": ["Read(dist/**)", "Read(.env)"]})
    deepcode.write(".env", "hunter2")
    deepcode.write("dist/a", "hunter2")
    deepcode.write("make.sh", "echo >dist/b && echo built")
    assert "would reach" in strong("grep -r hunter .") and strong("sh make.sh") == "built"
    found = strong("grep -r --exclude-dir=dist hunter .")
    assert "hunter2" not in found and "would reach" not in found


def test_deny_rules_reach_scripts_in_a_folder_named_like_a_glob(strong, deepcode):
    strong.configure({"deny": ["Read(.env)"], "additionalDirectories": ["../[x]"]})
    deepcode.write("../[x]/.env", "hunter2")
    deepcode.write("run.sh", "cat ../?x?/.env; echo ran")
    told = strong("sh run.sh")
    assert "ran" in told and "hunter2" not in told


def test_a_headless_run_tells_the_user_how_to_allow_a_host(strong, deepcode, site):
    fetch = call("Bash", command=f"{PROXIED} localhost:{site}")
    run = deepcode.run(fetch, flags=BYPASS)
    (notice,) = [n.text for n in run.of(Notice) if "--settings" in n.text]
    flag = ("--settings", notice.split("'")[1])
    assert deepcode.run(fetch, flags=(*BYPASS, *flag)).told == ["from the host"]


async def test_a_profile_gives_only_what_it_lists(box, deepcode, site, names, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "hunter2")
    for name in "~/notes", "source":
        deepcode.write(name, "hunter2")
    code, data = deepcode.write("~/plugin/code", "[code]"), deepcode.write("~/data/a", "")
    text = (
        f"env; cat {code} {deepcode.home}/notes {deepcode.project}/source;"
        f"echo x | tee {code} {data};"
        f"touch ~/own && echo [home]; curl -s listed.test:{site}; curl -s other.test:{site};"
        f"curl -s 127.0.0.1:{site} || echo [no loopback]; {sys.executable} -c 'print([6 * 7])'"
    )
    async with deepcode.session() as session:
        profile = Profile((code.parent,), (data.parent,), ("listed.test",))
        command = await session.ctx.get(Sandbox).confine(Command(script(text)), profile)
        said = "".join((await session.ctx.get(Shell).run(command))[1:3])
    assert "hunter2" not in said and said.count("from the host") == 1, said
    for part in "[code]", "[home]", "blocked other.test", "[no loopback]", "[42]":
        assert part in said
    assert (code.read_text(), data.read_text()) == ("[code]", "x\n")


async def test_a_profile_follows_links_hides_paths_and_joins_ports(box, deepcode, site):
    shown, hidden = deepcode.write("~/kit/a", "[shown]"), deepcode.write("~/kit/b/c", "hunter2")
    deepcode.path("~/current").symlink_to("kit")
    (shown := deepcode.path("~/a")).symlink_to("current/a")
    profile = Profile((hidden.parents[1], shown), hide=(hidden.parent,), ports=(int(site),))
    async with deepcode.session() as session:
        command = Command(script(f"cat {shown} {hidden}; curl -s 127.0.0.1:{site}"))
        command = await session.ctx.get(Sandbox).confine(command, profile)
        said = (await session.ctx.get(Shell).run(command)).stdout
    assert "[shown]" in said and "from the host" in said and "hunter2" not in said


async def test_a_profile_that_may_write_the_project_meets_the_same_guards(strong, deepcode):
    strong.configure({"deny": ["Read(.env)"]})
    deepcode.write(".env", "hunter2")
    config = deepcode.write(".git/config", "")
    async with deepcode.session() as session:
        command = Command(script("touch made; echo x >.git/config; cat .env"), deepcode.project)
        command = await session.ctx.get(Sandbox).confine(
            command, Profile(write=(deepcode.project,))
        )
        assert not (await session.ctx.get(Shell).run(command)).stdout
    assert deepcode.path("made").exists() and not config.read_text()


@pytest.mark.skipif(sys.platform == "darwin", reason="Seatbelt is there")
def test_with_no_sandbox_there_is_one_warning_or_a_refusal(deepcode):
    deepcode.settings(sandbox={"backend": "seatbelt"})
    assert [deepcode.call("Bash", command="echo ran").text for _ in range(2)] == ["ran"] * 2
    (warning,) = (event.text for event in deepcode.events if isinstance(event, Notice))
    assert "deepcode doctor" in warning
    deepcode.settings(sandbox={"backend": "seatbelt", "failIfUnavailable": True})
    deepcode.open(*BYPASS)
    assert "Not run" in deepcode.call("Bash", command="echo ran").text


def test_the_command_shows_and_changes_the_sandbox(box, deepcode):
    def shown(prompt):
        return str(deepcode.run(prompt=prompt).of(Shown)[0].display.rows)

    text = shown("/sandbox allow example.test")
    assert "example.test" in text and str(deepcode.project) in text
    assert ("weaker" in text) == (box.backend == "landlock")
    assert "unconfined" in shown("/sandbox off") and "unconfined" in shown("/sandbox")
    assert "Usage" in deepcode.run(prompt="/sandbox sideways").ended.text


def test_the_temporary_folder_goes_even_if_deepcode_is_killed(strong, deepcode, monkeypatch):
    (folder := deepcode.home / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    second = Say("Done.", before=lambda: process.kill())
    deepcode.replies = [call("Bash", command="touch /tmp/a"), second]
    with deepcode.start("-p", "Go.", *BYPASS) as process:
        assert process.wait() == -9
    deadline = time.monotonic() + 30
    while any(folder.iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_session_with_no_command_sets_nothing_up(deepcode, monkeypatch):
    monkeypatch.setenv("PYTHONVERBOSE", "1")
    imported = deepcode.cli("-p", "Hello.").stderr
    assert "deepcode_builtin.sandbox" in imported and "sandbox.service" not in imported


@pytest.mark.skipif(not works("bubblewrap"), reason="needs user namespaces")
def test_it_holds_as_root_and_as_an_ordinary_user(box, deepcode, site):
    """Whichever of the two runs the other tests, this one runs as the other."""
    user = 1000 if os.getuid() == 0 else 0
    box.configure(network={"allowedDomains": [f"localhost:{site}"]})
    deepcode.write("~/.ssh/id_rsa", "hunter2")
    command = f"id -u; curl -s localhost:{site}; touch made ~/out; cat ~/.ssh/id_rsa"
    deepcode.replies = [call("Bash", command=command)]
    become = ["unshare", f"--map-user={user}", f"--map-group={user}"]
    argv = [*become, sys.executable, "-m", "deepcode", "-p", "Go.", *BYPASS]
    subprocess.run(argv, cwd=deepcode.project, stdin=subprocess.DEVNULL, check=True)
    told = deepcode.api.log[-1].news
    assert told.startswith(f"{user}\nfrom the host") and "hunter2" not in told
    assert deepcode.path("made").exists() and not deepcode.path("~/out").exists()

"""Start-up pays only for what it uses."""

import json

HEAVY = {"openai", "mcp", "sigstore", "rich", "prompt_toolkit", "pygments", "yaml", "PIL"}
ON_FIRST_USE = {"jsonschema", "cattrs", "tree_sitter", "keyring", "tomlkit", "sqlite3"}
FOR_PROXIES = {"httpcore", "anyio"}
SPY = """
    import json, sys

    @hookimpl
    def deepcode_reply_received():
        print(json.dumps(sorted({name.partition(".")[0] for name in sys.modules})))
"""


def test_a_plain_run_imports_nothing_heavy(deepcode, install):
    install("spy", SPY)
    loaded = set(json.loads(deepcode.cli("-p", "Hello.").stderr.splitlines()[0]))
    assert "httpx" in loaded and not loaded & (HEAVY | ON_FIRST_USE | FOR_PROXIES)

"""The VS Code extension: its manifest and translations, and on request the .vsix in code-server."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from deepcode_sdk.testing import KEY, Say, call

ROOT = Path(__file__).parents[2] / "editors" / "vscode"
CODE_SERVER = os.environ.get("DEEPCODE_TEST_CODE_SERVER")
CART = """export function total(items) {
  let sum = 0;
  for (const item of items) sum += item.price;
  return sum;
}
"""
ANSWER = """The plan is **approved**. `total` will take a rate:

| Code | Rate |
|---|---|
| SPRING | 10% |

```js
total(items, 0.1);
```

<img src=x onerror=alert(1)> ![a]({server}/leak.png) [run](command:workbench.action.quit)
"""


def load(name):
    return json.loads((ROOT / name).read_text(encoding="utf-8"))


def test_every_string_has_its_chinese():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.ts"))
    assert set(re.findall(r'\bt\(\s*"([^"]+)"', source)) == set(load("l10n/bundle.l10n.zh-cn.json"))
    keys = set(re.findall(r'"%(\w+)%"', json.dumps(load("package.json"))))
    assert keys == set(load("package.nls.json")) == set(load("package.nls.zh-cn.json"))


def test_versions_are_exact_and_a_workspace_has_no_settings():
    manifest = load("package.json")
    assert all(re.fullmatch(r"[\d.]+", pin) for pin in manifest["devDependencies"].values())
    settings = manifest["contributes"]["configuration"]["properties"].values()
    assert {setting["scope"] for setting in settings} == {"machine"}


@pytest.mark.skipif(
    not CODE_SERVER, reason="run `make vscode`, and set DEEPCODE_TEST_CODE_SERVER to code-server"
)
def test_the_vsix_in_code_server(deepcode, tmp_path):
    cart, notes = deepcode.write("cart.js", CART), deepcode.write("NOTES.md", "Count each item.\n")
    deepcode.write(".vscode/settings.json", '{"deepcode.path": "/bin/false"}')
    settings = {
        "deepcode.path": str(Path(sys.executable).with_name("deepcode")),
        "remote.autoForwardPorts": False,
        "files.autoSave": "off",
        "workbench.colorTheme": "Default Dark Modern",
        "workbench.startupEditor": "none",
        "workbench.secondarySideBar.defaultVisibility": "hidden",
        "chat.disableAIFeatures": True,
        "typescript.disableAutomaticTypeAcquisition": True,
    }
    for scope in "User", "Machine":
        file = deepcode.write(
            f"~/.local/share/code-server/{scope}/settings.json", json.dumps(settings)
        )
    kinds = [{"label": name, "description": ""} for name in ("Codes", "Bulk prices")]
    question = {
        "question": "Which kinds?",
        "header": "Kinds",
        "options": kinds,
        "multiSelect": True,
    }
    deepcode.replies[:] = [
        call("Edit", file_path="cart.js", old_string="price;", new_string="price * item.count;"),
        call("Write", file_path="NOTES.md", content="Nothing to note.\n"),
        call("AskUserQuestion", questions=[question]),
        call("ExitPlanMode", plan="# Discounts\n\n1. Add a `rate` to `total`.\n2. Test it."),
        call("TodoWrite", todos=[{"content": "Add a rate", "status": "completed"}]),
        Say(ANSWER.format(server=deepcode.api.url)),
        call("Bash", command="echo $((0 + 1)) passed; sleep 600"),
        Say("A black bar."),
    ]
    deepcode.settings(permissions={"ask": ["Bash"]})
    environment = {**os.environ, "EXTENSIONS_GALLERY": "{}"}
    del environment["DEEPSEEK_API_KEY"]  # it is typed into the panel
    environment["PATH"] = f"{Path(CODE_SERVER).parent}{os.pathsep}{environment['PATH']}"
    install = CODE_SERVER, "--install-extension", ROOT / "dist" / "deepcode.vsix"
    subprocess.run(install, env=environment, check=True, timeout=120)
    flags = "--auth=none --bind-addr=127.0.0.1:0 --disable-telemetry --disable-update-check"
    command = CODE_SERVER, *flags.split(), "--disable-workspace-trust", deepcode.project
    options = {"env": environment, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **options) as server:
        try:
            found = (re.search(r"listening on (http\S+)", line) for line in server.stdout)
            address = next(filter(None, found))[1]
            visit = "node", ROOT / "test" / "visit.mjs", address, shutil.which("chromium"), tmp_path
            subprocess.run([*visit, file, KEY], check=True, timeout=300)
        finally:
            os.killpg(server.pid, signal.SIGTERM)
    assert cart.read_text() == CART.replace("price;", "price * item.count;") + "// unsaved"
    assert notes.read_text() == "Count each item.\n"
    for part in "6→// unsaved", "function total", "Count each item.":
        assert part in deepcode.api.log[0].news
    assert "Codes" in deepcode.api.log[3].news
    assert "[image]" in deepcode.api.log[-1].news

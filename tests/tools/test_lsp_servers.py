"""The same conversation with each real language server that is installed."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from deepcode_builtin.lsp.catalogue import USUAL

NODE_PROGRAMS = Path(__file__).with_name("lsp_peers") / "node_modules/.bin"
PATH = f"{Path(sys.executable).parent}:{NODE_PROGRAMS}:{os.environ['PATH']}"
# Line 2 of the library has `price`, and line 4 of the user calls it, after wide characters.
PYTHON = {
    "lib.py": "# 价格\ndef price(count: int) -> int:\n    return count\n",
    "用 户.py": "from lib import price\nclass Cart:\n    def total(self):\n"
    "        return ('价😀😀', price(1))\n",
    "secret.py": "from lib import price\nprice(7)\n",
}
TYPESCRIPT = {
    "lib.ts": "// 价格\nexport function price(count: number): number { return count }\n",
    "用 户.ts": "import { price } from './lib'\nexport class Cart {\n  total() {\n"
    "    return ['价😀😀', price(1)]\n  }\n}\n",
    "secret.ts": "import { price } from './lib'\nprice(7)\n",
    "tsconfig.json": '{"compilerOptions": {"lib": ["es5"], "types": []}}',
}
GO = {
    "lib.go": "package shop\nfunc price(count int) int { return count }\n",
    "user.go": "package shop\ntype Cart struct{}\nfunc (c *Cart) total() (string, int) {\n"
    '\treturn "价😀😀", price(1)\n}\n',
    "secret.go": "package shop\nvar Secret = price(7)\n",
    "go.mod": "module shop\ngo 1.20\n",
}
PROJECTS = {"ty": PYTHON, "pyright": PYTHON, "typescript": TYPESCRIPT, "gopls": GO}


@pytest.mark.parametrize("server", PROJECTS)
def test_a_real_server(deepcode, monkeypatch, server):
    if not shutil.which(USUAL[server]["command"], path=PATH):
        peers = "npm install --no-package-lock --prefix tests/tools/lsp_peers"
        pytest.skip(f"needs: {peers if server == 'typescript' else USUAL[server]['install']}")
    monkeypatch.setenv("PATH", PATH)
    library, user, secret, *_ = PROJECTS[server]
    for name, text in PROJECTS[server].items():
        deepcode.write(name, text)
    deepcode.settings(
        lspServers={name: name == server for name in USUAL},
        lsp={"timeoutSeconds": 120, "editSeconds": 60},
        permissions={"deny": [f"Read({secret})"]},
        env={"GOTOOLCHAIN": "local", "GOPROXY": "off"},
    )
    deepcode.open("--trust", "--permission-mode", "acceptEdits")

    def ask(operation, file, symbol="", **more):
        result = deepcode.call("LSP", operation=operation, file_path=file, symbol=symbol, **more)
        assert not result.is_error, result.text
        return result.text

    def edit(file, old, new):
        deepcode.call("Read", file_path=file)
        result = deepcode.call("Edit", file_path=file, old_string=old, new_string=new)
        return result.text.partition("New errors:\n")[2]

    references = ask("findReferences", library, "price")
    assert f"{user}:4: return" in references and "secret" not in references
    assert "that you may not read" in references
    assert ask("goToDefinition", user, "price", line=4).startswith(f"{library}:2: ")
    assert "count" in ask("hover", user, "price", line=4)
    assert f"{user}:4 in total: return" in ask("incomingCalls", library, "price")
    assert ask("outgoingCalls", user, "Cart.total").startswith(f"{library}:2 price: ")
    assert "total" in ask("documentSymbol", user)
    assert f"{library}:2 function price" in ask("workspaceSymbol", user, "pric")
    assert ask("diagnostics", user) == "No errors or warnings."

    assert edit(user, "price(1)", "price(2)") == ""
    column = PROJECTS[server][user].split("\n")[3].index("1") + 1
    (error,) = edit(user, "price(2)", 'price("2")').splitlines()
    assert error.startswith(f"{user}:4:{column} error: ")
    assert edit(user, "价", "价格") == ""
    assert edit(user, '"2")', "2") != ""
    deepcode.write(user, PROJECTS[server][user])
    assert ask("diagnostics", user) == "No errors or warnings."

    # Changes that no tool of ours has made, to an open file and to one that never was.
    deepcode.write(
        copy := secret.replace("secret", "copy"), PROJECTS[server][secret].replace("Secret", "Copy")
    )
    deepcode.write(library, PROJECTS[server][library].replace("price", "cost"))
    assert "price" in ask("diagnostics", user)
    deepcode.write(library, PROJECTS[server][library])
    if server != "typescript":  # which watches the folder by itself, and takes its time
        assert f"{copy}:2" in ask("findReferences", library, "price")

"""Records what this version stores: `python tests/compatibility/record.py`.

The sample goes to `stored/<version>/`, and is never changed after its release. Caches are left out.
A database is kept as SQL, and `@ROOT@` stands for the folder that holds the home and the project.
"""

import io
import re
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from PIL import Image

from deepcode_builtin.terminal.history import History
from deepcode_sdk import __version__
from deepcode_sdk.storage import project_folder
from deepcode_sdk.testing import KEY, Harness, Say, call

HERE = Path(__file__).parent
SESSION = "00000000-0000-4000-8000-000000000001"
GOAL = "00000000-0000-4000-8000-000000000002"
CACHES = re.compile(
    r"cache|/locks/|in-use|search-|list\.json|last-cleanup|declarations|plugins/(store|tmp)/"
    r"|\.sqlite-|/lock$|eval/runs/.*(?<!result\.json)$|\.html$|\.lock\.json"
)
PLUGIN = """\
from deepcode_sdk import hookimpl


@hookimpl
def deepcode_tools():
    return []
"""


def layout(deepcode, method, **body):
    """Ask a server about what the desktop app keeps."""
    with deepcode.start("serve", "--no-open") as server:
        try:
            base, _, token = server.stdout.readline().decode().strip().partition("?token=")
            headers = {"Authorization": f"Bearer {token}"}
            return httpx.request(method, f"{base}api/ui", headers=headers, timeout=60, **body).text
        finally:
            server.terminate()


def use(deepcode):
    def cli(*arguments, **more):
        done = deepcode.cli(*arguments, **more)
        assert done.code == 0, done.stderr

    Image.new("RGB", (8, 8), "blue").save(picture := io.BytesIO(), "PNG")
    deepcode.write("shot.png", picture.getvalue())
    deepcode.write("colour.txt", "红\n")
    deepcode.write(".deepcode/settings.json", '{"env": {"SAMPLE": "trusted"}}\n')
    deepcode.write("DEEPCODE.md", "@~/style.md\n")
    deepcode.write("~/style.md", "Write tersely.\n")
    cli("trust")
    cli("setup", "--no-check", stdin=KEY.encode())
    cli("config", "set", "effortLevel", "max")
    cli("schedule", "add", "--cron", "0 9 * * 1-5", "--timezone", "Asia/Shanghai", "检查构建")
    plan = call("GoalPlan", steps=["Sand it"], criteria=["It is smooth"], commands=["true"])
    deepcode.run(plan, prompt="/goal Polish it.", flags=["--session-id", GOAL, "--max-turns", "1"])
    cli("eval", "-a", "lean", "-t", "version-tests", "-n", "1", "-o", "../home/eval")
    layout(deepcode, "PUT", json={"theme": "light"})
    deepcode.answers = ["yes"]
    deepcode.run(
        call("Read", file_path="shot.png"),
        call("TodoWrite", todos=[{"content": "Paint it", "status": "in_progress"}]),
        call("TaskCreate", subject="Dry it"),
        call("Bash", command="echo 蓝 > colour.txt"),
        call("Task", description="Look", prompt="Look around.", subagent_type="explore"),
        Say("Nothing else is red."),
        Say("It is blue now."),
        prompt="把它改成蓝色",
        flags=["--session-id", SESSION, "--permission-mode", "bypassPermissions"],
    )
    deepcode.answers = None
    cli("sessions", "rename", SESSION, "Blue paint")
    cli("mcp", "add", "--scope", "user", "notes", "--", "false")
    deepcode.write("~/sample/deepcode_plugin_sample.py", PLUGIN)
    deepcode.write(
        "~/sample/pyproject.toml",
        '[project]\nname = "deepcode-plugin-sample"\nversion = "1.0"\n'
        '[project.entry-points.deepcode]\nsample = "deepcode_plugin_sample"\n',
    )
    cli("plugin", "install", "-e", "-y", "--allow-unsigned", str(deepcode.path("~/sample")))
    shutil.copytree(HERE.parents[1] / "marketplace", market := deepcode.path("~/market"))
    index = market / "index.json"
    index.write_text(index.read_text().replace('"official"', '"team"'))
    cli("plugin", "marketplace", "add", "--allow-unsigned", str(market))
    shutil.rmtree(market)
    own = project_folder(deepcode.path("~/.deepcode"), deepcode.project)
    History(own / "history.jsonl").add("把它改成蓝色")
    own.rename(own.with_name("@PROJECT@"))


def keep(root, target):
    for path in root.rglob("*"):
        name = str(path.relative_to(root))
        if not path.is_file() or CACHES.search(name):
            continue
        if path.suffix == ".sqlite":
            with closing(sqlite3.connect(path)) as database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                lines = [f"PRAGMA user_version = {version};", *database.iterdump(), ""]
            name, data = f"{name}.sql", "\n".join(lines).encode()
        else:
            data = path.read_bytes()
        for spelling in (bytes, lambda text: text.hex().upper().encode()):
            data = data.replace(spelling(bytes(root)), spelling(b"@ROOT@"))
        # Tools take a dot folder or a Python file here for the repository's own.
        copy = target / re.sub(r"(^|/)\.", r"\1dot.", re.sub(r"\.(py|toml|md)$", r".\1.txt", name))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(data)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        with Harness(root := Path(folder).resolve(), patch) as deepcode:
            use(deepcode)
        shutil.rmtree(target := HERE / "stored" / __version__, ignore_errors=True)
        keep(root, target)

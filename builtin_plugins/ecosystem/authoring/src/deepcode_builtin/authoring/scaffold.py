"""`deepcode plugin new`: a project with a tool, its test, and workflows that test and publish."""

import json
import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import click

from deepcode_builtin.authoring import origin
from deepcode_sdk import Context, DeepCodeError, __version__
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Action, Confirm

_ = translator(__file__)
PREFIX = "deepcode-plugin-"
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "gitignore": ".gitignore",
    "plugin.py": "src/@module@/__init__.py",
    "conftest.py": "tests/conftest.py",
    "test.py": "tests/test_@snake@.py",
    "test.yml": ".github/workflows/test.yml",
    "publish.yml": ".github/workflows/publish.yml",
}


def load() -> click.Command:
    return new


@click.command()
@click.argument("name")
@click.option("--dir", "folder", metavar="DIR", help=f"Where. [default: ./{PREFIX}NAME]")
@click.option(
    "--deepcode",
    "source",
    metavar="SOURCE",
    help="Where its tests get DeepCode: a folder, a wheel or git+URL. [default: as this copy]",
)
def new(name: str, folder: str | None, source: str | None) -> Action:
    """Start a plugin of your own, with a tool, a test and a workflow that publishes it."""
    return partial(_start, name, folder, source)


async def _start(
    name: str, folder: str | None, source: str | None, ctx: Context, _ask: Confirm | None
) -> str:
    name = name.lower().replace("_", "-").removeprefix(PREFIX)
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name) or name[40:]:
        problem = _("A plugin's name is up to 40 of a-z, 0-9 and -, and starts with a letter.")
        raise DeepCodeError(problem)
    if (taken := ctx.app.plugins.info.get(name)) and taken.builtin:
        raise DeepCodeError(_("{name} is the name of a built-in plugin.").format(name=name))
    root = Path(folder or PREFIX + name).expanduser()
    where = origin.parse(source) if source else origin.of_this_copy()
    _write(ctx.project / root, _words(name, where))
    steps = _(
        "Made {folder}. Next:\n\n"
        "  cd {folder}\n"
        "  deepcode plugin install -e .\n"
        '  deepcode "Greet Ada with {tool}"\n\n'
        "The tool is in {file}. To run its test: uv run pytest"
    )
    snake = name.replace("-", "_")
    file = f"src/deepcode_plugin_{snake}/__init__.py"
    lines = [steps.format(folder=shlex.quote(str(root)), tool=f"{snake}_greet", file=file)]
    if "path" in where:
        note = _(
            "Its tests get DeepCode from {path}. For CI, put a git address in [tool.uv.sources]."
        )
        lines.append(note.format(path=where["path"]))
    return "\n".join(lines)


def _words(name: str, where: origin.Origin) -> dict[str, str]:
    major, minor = map(int, __version__.split(".")[:2])
    fields = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in where.items())
    return {
        "name": name,
        "snake": (snake := name.replace("-", "_")),
        "module": f"deepcode_plugin_{snake}",
        "range": f">={major}.{minor},<{major + 1 if major else f'0.{minor + 1}'}",
        "source": ", ".join(fields),
        "url": origin.url(where),
    }


def _write(root: Path, words: dict[str, str]) -> None:
    def filled(text: str) -> str:
        return re.sub(r"@(\w+)@", lambda match: words[match[1]], text)

    new = not root.exists()
    try:
        if not new and any(path.name != ".git" for path in root.iterdir()):
            problem = _("{folder} is not empty. Choose another name, or a place with --dir.")
            raise DeepCodeError(problem.format(folder=root))
        for template, target in _FILES.items():
            text = (Path(__file__).parent / "template" / f"{template}.in").read_text("utf-8")
            (path := root / filled(target)).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(filled(text), "utf-8")
    except OSError as error:
        if new:
            shutil.rmtree(root, ignore_errors=True)
        problem = _("{folder} could not be made: {reason}.")
        raise DeepCodeError(problem.format(folder=root, reason=error.strerror)) from None

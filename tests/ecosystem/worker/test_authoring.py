"""`deepcode plugin new` and `validate`, and the tutorial followed as it is written."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from deepcode_builtin.authoring import origin
from deepcode_sdk import App, DeepCodeError
from deepcode_sdk.testing import call

TUTORIAL = (Path(__file__).parents[3] / "docs/plugin-tutorial.md").read_text()


@pytest.fixture
def plugin(deepcode, monkeypatch, capsys):
    monkeypatch.chdir(deepcode.project)

    def plugin(*arguments):
        assert App().main(["plugin", *arguments]) == 0
        return capsys.readouterr().out

    return plugin


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def own_tests_pass(root, name):
    """With the project laid out as `uv run` would have it."""
    site = root.parent / f"site/deepcode_plugin_{name}-0.1.dist-info"
    site.mkdir(parents=True, exist_ok=True)
    (site / "METADATA").write_text("Metadata-Version: 2.1\n")
    (site / "entry_points.txt").write_text(f"[deepcode]\n{name} = deepcode_plugin_{name}")
    env = {"PYTHONPATH": f"{site.parent}:{root}/src", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=root, env=env, capture_output=True)
    assert b"1 passed" in done.stdout, done.stdout.decode()


def test_the_tutorial(deepcode, plugin):
    assert "wiki_greet" in plugin("new", "wiki")
    root = deepcode.path("deepcode-plugin-wiki")
    own_tests_pass(root, "wiki")
    plugin("install", "-e", str(root), "--allow-unsigned")
    assert deepcode.run(call("wiki_greet", name="Ada")).told == ["Hello, Ada!"]

    source, test = re.findall(r"```python\n(.*?)```", TUTORIAL, re.DOTALL)
    (root / "src/deepcode_plugin_wiki/__init__.py").write_text(source)
    edit(root / "pyproject.toml", '# "read:project"', '"read:project"')
    checked = plugin("validate", "--strict", str(root))
    assert checked == "wiki 0.1.0: 1 tool, 1 command\nMay read the project\nIt is valid.\n"
    plugin("install", "-e", str(root), "--allow-unsigned", "--yes")
    exec(test, scope := {})
    scope["test_the_model_finds_a_note"](deepcode)


@pytest.mark.parametrize(
    ("record", "source"),
    [
        ({"url": "file:///usr", "dir_info": {}}, {"path": "/usr"}),
        ({"url": "https://me:t0ken@x.test/d.whl"}, {"url": "https://x.test/d.whl"}),
        (
            {"url": "https://t0ken@x.test/d.git", "vcs_info": {"commit_id": "abc"}},
            {"git": "https://x.test/d.git", "rev": "abc"},
        ),
    ],
)
def test_a_project_gets_deepcode_from_where_this_copy_came(plugin, monkeypatch, record, source):
    installed = SimpleNamespace(read_text=lambda name: json.dumps(record))
    monkeypatch.setattr(origin, "distribution", lambda name: installed)
    plugin("new", "DeepCode-Plugin-My_Tool", "--dir", "here")
    project = tomllib.loads(Path("here/pyproject.toml").read_text())
    assert project["tool"]["uv"]["sources"] == {"deepcode-cli": source}
    assert project["project"]["entry-points"]["deepcode"] == {"my-tool": "deepcode_plugin_my_tool"}
    assert f"deepcode-cli[test] @ {origin.url(source)}" in Path("here/README.md").read_text()
    jobs = yaml.safe_load(Path("here/.github/workflows/publish.yml").read_text())["jobs"]
    assert "id-token" not in jobs["build"]["permissions"]
    assert jobs["pypi"]["steps"][-1]["with"]["attestations"] is True


def test_a_copy_of_unknown_origin_asks_and_never_names_an_index(plugin, monkeypatch):
    monkeypatch.setattr(origin, "distribution", lambda _: SimpleNamespace(read_text=lambda _: None))
    with pytest.raises(DeepCodeError, match="--deepcode"):
        plugin("new", "wiki")
    plugin("new", "wiki", "--deepcode", "git+ssh://git@x.test/d.git@v1")
    text = Path("deepcode-plugin-wiki/pyproject.toml").read_text()
    assert '{ git = "ssh://git@x.test/d.git", rev = "v1" }' in text


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["../up"], "a-z, 0-9"),
        (["笔记"], "a-z, 0-9"),
        (["policy"], "built-in"),
        (["wiki", "--dir", "."], "not empty"),
        (["wiki", "--dir", "mine.txt/in"], "could not be made"),
        (["wiki", "--deepcode", "deepcode-cli"], "DeepCode is not at"),
    ],
)
def test_new_refuses_bad_input_and_leaves_nothing(deepcode, plugin, arguments, problem):
    kept = deepcode.write("mine.txt", "")
    with pytest.raises(DeepCodeError, match=problem):
        plugin("new", *arguments)
    assert list(deepcode.project.iterdir()) == [kept]


def test_validate_warns_and_refuses(deepcode, plugin):
    plugin("new", "wiki", "--dir", ".")
    edit(deepcode.path("pyproject.toml"), ">=0.1,<0.2", "")
    edit(deepcode.path("pyproject.toml"), "[tool.uv.sources]", "[tool.other]")
    source = deepcode.path("src/deepcode_plugin_wiki/__init__.py")
    edit(source, "@tool(", '@tool(name="Read", ')
    said = plugin("validate")
    assert "wiki declares Read, and the plugin read has that name already" in said
    assert "which DeepCode it is for" in said and "uv would ask an index" in said
    edit(source, "deepcode_tools", "deepcode_guard")
    with pytest.raises(DeepCodeError, match='calls = "deepcode_plugin_wiki"'):
        plugin("validate")
    assert "wiki" not in App().plugins.info

"""The manual's links lead somewhere, it covers the product, and both READMEs list every page."""

import json
import re
from pathlib import Path

import pytest

from deepcode_sdk import App, SlashCommand, Subcommand, Tool

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [link.partition("#")[::2] for link in found if "://" not in link]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for name, anchor in links(page):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize("readme", ["README.md", "README.zh-CN.md"])
def test_the_readme_lists_every_page(readme):
    listed = {ROOT / name for name, _ in links(ROOT / readme)}
    assert not set(ROOT.glob("docs/**/*.md")) - listed


def test_the_manual_names_every_command_and_tool(deepcode):
    app = App()
    registry = app.registry(app.settings())
    names = [*registry.all(Tool), *(f"/{name}" for name in registry.all(SlashCommand))]
    declared = (item for _, item in app.hooks.declared("deepcode_cli"))
    names += [f"deepcode {item.name}" for item in declared if isinstance(item, Subcommand)]
    manual = "\n".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    assert not [name for name in names if not re.search(rf"{name}\b", manual)]


def test_the_defaults_in_the_manuals_tables_are_the_real_ones(deepcode):
    declared, checked = App().settings().declared, []
    for page in ROOT.glob("docs/*.md"):
        for table in re.findall(r"(?m)^\| \w+ \| Default \|.*\n((?:\|.*\n)+)", prose(page)):
            for key, text in re.findall(
                r"(?m)^\| `([\w.]+)`[^|]*\| `?([\d,.]+|true|false)\b", table
            ):
                if setting := declared.get(key) or declared.get(f"{page.stem}.{key}"):
                    checked.append(key)
                    assert json.loads(text.replace(",", "")) == setting.default, (page.name, key)
    assert len(checked) > 30

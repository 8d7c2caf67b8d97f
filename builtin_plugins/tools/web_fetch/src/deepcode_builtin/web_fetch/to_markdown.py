"""A script for `documents.convert`, which prints an HTML page's content as Markdown."""

import json
import re
import sys
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

_UNSEEN = ("head", "script", "style", "template", "svg", "iframe", "canvas", "select")


def markdown(html: str, url: str) -> str:
    page = BeautifulSoup(html, "lxml")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    if base := page.find("base", href=True):
        url = _absolute(url, str(base["href"])) or url
    for tag in page.find_all(_UNSEEN):
        tag.extract()
    content = _content(page)
    for tag in content.find_all(("a", "img")):
        attribute = "href" if tag.name == "a" else "src"
        link = str(tag.get(attribute) or "").strip()
        tag.attrs = {attribute: _absolute(url, link), "alt": str(tag.get("alt") or "")}
        is_permalink = link.startswith("#") and not re.search(r"\w", tag.get_text())
        if is_permalink or (tag.name == "img" and not tag["alt"]):
            tag.extract()
    converter = MarkdownConverter(
        heading_style="ATX",
        bullets="-",
        escape_asterisks=False,  # the model would copy the backslashes into code
        escape_underscores=False,
        table_infer_header=True,
        code_language_callback=_language,
    )
    try:
        text = converter.convert_soup(content)
    except RecursionError:
        text = content.get_text("\n", strip=True)
    text = re.sub(r"\n{3,}", "\n\n", text).strip()
    return f"Title: {title}\n\n{text}" if title and text else text


def _content(page: BeautifulSoup) -> Tag:
    """The page's one main part, or else all but its menus, unless they are all that it has."""
    for selector in "main", "[role=main]":
        if len(found := page.select(selector)) == 1 and found[0].get_text(strip=True):
            return found[0]
    menus = page.select("nav, [role=navigation], body > footer")
    if sum(len(menu.get_text(strip=True)) for menu in menus) < len(page.get_text(strip=True)):
        for menu in menus:
            menu.extract()
    return page


def _absolute(base: str, link: str) -> str:
    """Nothing for a link that cannot be fetched, or that stays on the page."""
    with suppress(ValueError):
        whole = urljoin(base, link) if link and not link.startswith("#") else ""
        return whole.replace(" ", "%20") if whole.startswith(("http:", "https:")) else ""
    return ""


def _language(block: Tag) -> str:
    tags = [block.code, block, block.parent, block.parent and block.parent.parent]
    classes = " ".join(name for tag in tags if tag for name in tag.get_attribute_list("class"))
    named = re.search(r"\b(?:language|lang|highlight-source|highlight)-([\w+#]+)", classes)
    return named[1] if named else ""


if __name__ == "__main__":
    print(json.dumps(markdown(sys.stdin.buffer.read().decode(), **json.loads(sys.argv[1]))))

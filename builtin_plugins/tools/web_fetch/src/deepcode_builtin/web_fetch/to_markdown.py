"""A script for `documents.convert`, which prints an HTML page's content as Markdown."""

import json
import re
import sys
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

_UNSEEN = ("head", "script", "style", "template", "svg", "iframe", "canvas", "select")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_COPY = re.compile(r"\s*(copy|复制)", re.IGNORECASE)


def markdown(html: str, url: str) -> str:
    page = BeautifulSoup(html, "lxml")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    if base := page.find("base", href=True):
        url = _absolute(url, str(base["href"])) or url
    for tag in page.find_all(_UNSEEN):
        tag.extract()
    content = _content(page)
    for tag in [tag for tag in content.descendants if isinstance(tag, Tag)]:
        _tidy(tag, url)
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


def _tidy(tag: Tag, url: str) -> None:
    """Take out what costs tokens and tells nothing."""
    if tag.name == "a":
        link, text, parent = str(tag.get("href") or "").strip(), tag.get_text().strip(), tag.parent
        # In a signature each type is a link. In a list of articles the whole heading is one.
        in_signature = parent and parent.name in _HEADINGS and parent.get_text().strip() != text
        tag.attrs = {"href": "" if in_signature else _absolute(url, link)}
        if link.startswith("#") and not re.search(r"\w", text):
            tag.clear()
    elif tag.name == "img" and tag.get("alt"):
        tag.attrs = {"src": _absolute(url, str(tag.get("src") or "")), "alt": tag["alt"]}
    elif tag.name == "img" or (tag.name == "button" and _COPY.match(tag.get_text())):
        tag.extract()


def _absolute(base: str, link: str) -> str:
    """Nothing for a link that cannot be fetched, or that stays on the page."""
    with suppress(ValueError):
        whole = urljoin(base, link) if link.strip("#") else ""
        if whole.startswith(("http:", "https:")) and not whole.startswith(f"{base}#"):
            return whole.replace(" ", "%20")
    return ""


def _language(block: Tag) -> str:
    tags = [block.code, block, block.parent, block.parent and block.parent.parent]
    classes = " ".join(name for tag in tags if tag for name in tag.get_attribute_list("class"))
    named = re.search(r"\b(?:language|lang|highlight-source|highlight)-([\w+#]+)", classes)
    return named[1] if named else ""


if __name__ == "__main__":
    print(json.dumps(markdown(sys.stdin.buffer.read().decode(), **json.loads(sys.argv[1]))))

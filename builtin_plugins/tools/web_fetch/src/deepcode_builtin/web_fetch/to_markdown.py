"""A script for `documents.convert`, which prints an HTML page's content as Markdown."""

import json
import re
import signal
import sys
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from lxml import etree  # type: ignore[import-untyped]
from markdownify import MarkdownConverter

MAX_RICH_CHARS = 2_000_000
MAX_RICH_SECONDS = 2  # of the processor's time, so that a busy machine gives the same text
_BLOCKS = {
    "p",
    "div",
    "section",
    "article",
    "table",
    "ul",
    "ol",
    "dl",
    "blockquote",
    "br",
    "dt",
    "dd",
    "tr",
}
_UNSEEN = ("head", "script", "style", "template", "svg", "iframe", "canvas", "select")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NESTING = re.compile(rf"</?(?!(?:{'|'.join(_UNSEEN)}|title|pre|p|br|h\d)\b)[a-z][^<>]*>", re.I)
_CELLS = ("td", "th")
_MARKS = {"li": "\n- ", "td": " ", "th": " "}
_COPY = re.compile(r"\s*(copy|复制)", re.IGNORECASE)


class _Late(BaseException):
    """Not an `Exception`, which the libraries would catch."""


def in_time(html: str, url: str) -> str:
    """`markdown` is slow on a large page, and on a small one with a very long list or table."""

    def late(*_: object) -> None:
        raise _Late

    if len(html) <= MAX_RICH_CHARS:
        signal.signal(signal.SIGVTALRM, late)
        with suppress(_Late):
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, MAX_RICH_SECONDS)
                return markdown(html, url)
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return plain(html, url)


def plain(html: str, url: str) -> str:
    """In one pass: headings, code, links, list items and rows, without emphasis or nesting."""
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    page = etree.fromstring(html.encode(), parser)
    if parser.error_log.filter_from_fatals():  # it stops where unclosed tags nest too deep
        page = etree.fromstring(_NESTING.sub(" ", html).encode(), parser)
    if page is None:
        return ""
    title = " ".join((page.findtext(".//title") or "").split())
    url = _absolute(url, page.xpath("string(//base/@href)")) or url
    etree.strip_elements(page, *_UNSEEN, "nav", etree.Comment, etree.PI, with_tail=False)
    main = page.xpath("//main") or page.xpath("//*[@role='main']")
    walk = etree.iterwalk(main[0] if len(main) == 1 else page, ("start", "end"))
    pieces, code = list[str](), list[str]()
    for event, tag in walk:
        name, text = tag.tag, tag.text if event == "start" else tag.tail
        if event == "end":
            pieces.append("\n" if name in _BLOCKS or name in _HEADINGS else " |" * (name in _CELLS))
            if name == "a" and (link := _absolute(url, tag.get("href", ""))):
                pieces.append(f" ({link})")
        elif name == "pre":  # set aside, since its spaces count
            code.append("".join(tag.itertext()).strip("\n"))
            pieces.append("\n\0\n")
            walk.skip_subtree()
            continue
        elif name in _HEADINGS:
            pieces.append(f"\n{'#' * int(name[1])} ")
        else:
            pieces.append("\n" if name in _BLOCKS else _MARKS.get(name, ""))
        pieces.append(text.replace("\n", " ") if text else "")
    lines, blocks = (" ".join(line.split()) for line in "".join(pieces).split("\n")), iter(code)
    text = "\n".join(f"```\n{next(blocks)}\n```" if x == "\0" else x for x in lines if x)
    return f"Title: {title}\n\n{text}" if title and text else text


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
    print(json.dumps(in_time(sys.stdin.buffer.read().decode(), **json.loads(sys.argv[1]))))

"""Keeps a session's latest pages in memory, for a short while."""

import time

from deepcode_builtin.web_fetch.pages import Page
from deepcode_sdk import Context

KEPT_SECONDS = 15 * 60
MAX_PAGES = 50
MAX_CHARS = 20_000_000


class Cache:
    def __init__(self, ctx: Context) -> None:
        self._pages: dict[str, tuple[float, Page]] = {}

    def get(self, url: str) -> Page | None:
        fetched, page = self._pages.get(url, (0, None))
        return page if 0 <= time.time() - fetched < KEPT_SECONDS else None

    def put(self, url: str, page: Page) -> None:
        pages = self._pages
        pages.pop(url, None)
        pages[url] = time.time(), page
        while len(pages) > MAX_PAGES or sum(len(p.text) for _, p in pages.values()) > MAX_CHARS:
            del pages[next(iter(pages))]

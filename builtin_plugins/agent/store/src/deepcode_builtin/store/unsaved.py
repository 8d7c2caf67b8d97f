"""A `Store` that keeps nothing."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any


class Unsaved:
    """It starts from `records`. `wanted` marks the session that stands in while the user chooses
    another: it is what `/resume` is to be given."""

    saved = False

    def __init__(
        self, folder: Path, records: Iterable[Mapping[str, Any]] = (), wanted: str | None = None
    ) -> None:
        self.session_id, self.folder, self.wanted = folder.name, folder, wanted
        self._records = records

    def read(self) -> Iterable[Mapping[str, Any]]:
        return self._records

    def append(self, record: Mapping[str, Any]) -> None:
        pass

    def condense(self, records: Iterable[Mapping[str, Any]]) -> None:
        pass

    def sync(self) -> None:
        pass

    async def aclose(self) -> None:
        if self.folder.exists():
            import shutil

            shutil.rmtree(self.folder, ignore_errors=True)

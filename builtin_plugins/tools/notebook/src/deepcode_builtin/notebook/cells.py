"""Checks that a document is a notebook, and finds its cells by id or index."""

import json
import re
from typing import Any

from deepcode_sdk import ToolError
from deepcode_sdk.documents import Malformed
from deepcode_sdk.files import Document

MAX_LISTED_IDS = 40
Cell = dict[str, Any]


class Notebook:
    def __init__(self, document: Document) -> None:
        try:
            self.content = json.loads(document.text)
            problem = _problem(self.content)
        except (ValueError, RecursionError) as error:
            problem = f"its JSON is broken ({error})"
        if problem:
            raise Malformed(
                f"{document.path.name} is not a valid notebook: {problem}. Read shows it as text,"
                " which Edit or Write can mend."
            )
        self.cells: list[Cell] = self.content["cells"]
        self.ids = [str(cell.get("id") or f"cell-{n}") for n, cell in enumerate(self.cells)]

    @property
    def has_ids(self) -> bool:
        """Ids came with format 4.5, and are invalid before it."""
        minor = self.content.get("nbformat_minor")
        return isinstance(minor, int) and minor >= 5

    def index(self, cell_id: str) -> int:
        places = [n for n, known in enumerate(self.ids) if known == cell_id]
        if len(places) > 1:
            raise ToolError(f"The cells at the indexes {places} share that id. Give an index.")
        # An id of eight digits is common, and is then no index even if its cell is gone.
        numbered = re.fullmatch(r"(?:cell-)?(0|[1-9][0-9]{0,5})", cell_id)
        if places or (numbered and int(numbered[1]) < len(self.cells)):
            return places[0] if places else int(cell_id.removeprefix("cell-"))
        listed = ", ".join(self.ids[:MAX_LISTED_IDS]) + ", …" * (len(self.ids) > MAX_LISTED_IDS)
        problem = f"There is no cell {cell_id!r}" if cell_id else "cell_id is missing"
        raise ToolError(f"{problem}, so nothing was changed. The cells are: {listed or 'none'}.")


def joined(value: object) -> str:
    """A notebook keeps a text either whole or as a list of lines."""
    return "".join(map(str, value)) if isinstance(value, list) else str(value or "")


def _problem(content: object) -> str:
    if isinstance(content, dict) and "worksheets" in content:
        return "it has format 3, which `jupyter nbconvert --to notebook` upgrades"
    if not isinstance(content, dict) or not isinstance(content.get("cells"), list):
        return "it has no list of cells"
    for index, cell in enumerate(content["cells"]):
        if not isinstance(cell, dict) or not isinstance(cell.get("cell_type"), str):
            return f"the cell at index {index} has no cell_type"
    return ""

"""Finds the files that match a glob, looking only where it can match."""

import asyncio
import os
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from deepcode_sdk import Context, Effect, ToolError, ToolResult
from deepcode_sdk.files import Files, gathered, visible
from deepcode_sdk.i18n import translator

_ = translator(__file__)

TIME_LIMIT_SECONDS = 60
MAX_FILES = 200


def effects(ctx: Context, arguments: Mapping[str, Any]) -> list[Effect]:
    start, _rest = _split(ctx.get(Files), arguments["pattern"], arguments.get("path", ""))
    return [Effect("read", str(start))]


async def find_files(ctx: Context, pattern: str, path: str) -> ToolResult:
    files = ctx.get(Files)
    if not (folder := files.resolve(path or ".")).is_dir():
        raise ToolError(f"{folder} is not a folder. The working directory is {ctx.cwd}.")
    start, rest = _split(files, pattern, path)
    if not rest and start.is_file():
        start, names = start.parent, [start.name]
    else:
        names = await _matching(files, start, rest or "**")
        if "/" not in rest and rest not in names and os.path.isfile(start / rest):
            names.insert(0, rest)  # asked for by name, though it is ignored
    found = [files.label(start / n) for n in islice(visible(ctx, start, names), MAX_FILES + 1)]
    page, more = found[:MAX_FILES], len(found) > MAX_FILES
    told = page or ["No files match. To look in an ignored folder, give it as path."]
    if more:
        told = [*page, f"[These are the newest {MAX_FILES}. Narrow the pattern to see others.]"]
    return ToolResult(
        "\n".join(told),
        summary=_("files: {count}").format(count=f"{len(page)}{'+' * more}"),
        data={"filenames": page, "numFiles": len(page), "truncated": more},
    )


def _split(files: Files, pattern: str, path: str) -> tuple[Path, str]:
    """Where the pattern's fixed parts lead, and the glob for what is below that."""
    start = files.resolve(path or ".")
    if "/" not in pattern:
        return start, pattern
    parts = pattern.split("/")
    if parts[0] in ("", "~"):
        start = files.resolve(f"{parts.pop(0)}/")
    # A part such as `[id]` is fixed if there is a folder of that very name.
    while parts and (not set(parts[0]) & set("*?[{\\") or _is_bracketed(start, parts[0])):
        start = files.resolve(str(start / parts.pop(0)))
    rest = "/".join(parts) + ("**" if pattern.endswith("/") else "")
    return start, f"/{rest}" if parts else ""


def _is_bracketed(folder: Path, name: str) -> bool:
    return "[" in name and os.path.lexists(folder / name)


async def _matching(files: Files, folder: Path, glob: str) -> list[str]:
    """The names that match, newest first."""
    matches = files.matcher(glob)
    depth = glob.count("/") - 1 if glob.startswith("/") and "**" not in glob else None

    def dated() -> Iterator[tuple[float, str] | None]:
        for name in files.walk(folder, depth):
            try:
                yield (-os.stat(f"{folder}/{name}").st_mtime, name) if matches(name) else None
            except OSError:
                continue

    try:
        async with asyncio.timeout(TIME_LIMIT_SECONDS):
            return [name for _age, name in sorted(await gathered(dated()))]
    except TimeoutError:
        raise ToolError(
            f"The search took over {TIME_LIMIT_SECONDS} seconds. Give a smaller folder as path."
        ) from None

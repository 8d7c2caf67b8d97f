"""Searches with ripgrep, from version 13."""

import asyncio
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from deepcode_builtin.grep.query import BadPattern, Line, Query
from deepcode_sdk import ToolError, git
from deepcode_sdk.files import VERSION_CONTROL, Files

MAX_OUTPUT_BYTES = 200_000_000
_FLAGS = (
    *("--no-config", "--no-messages", "--no-ignore-messages", "--engine=auto", "--crlf"),
    *("--hidden", "--null", "--with-filename", *(f"--glob=!{name}" for name in VERSION_CONTROL)),
)
_COUNT = re.compile(rb"(?:\./)?([^\0]+)\0(\d+)\r?\n")
_NAME = re.compile(rb"(?:\./)?([^\0]+)\0")
_LINE = re.compile(rb"(?m)^(?:\./)?([^\0\n]+)\0(\d+)(?:-|:(\d+):)(.*)")
_AS_GBK = "--encoding=gb18030"


class Ripgrep:
    """Searches `only` that file of a folder, or else those whose names match one of `globs`."""

    def __init__(
        self, program: str, files: Files, folder: Path, only: str, globs: Sequence[str]
    ) -> None:
        self._program, self._folder, self._only = program, folder, only
        self._in_gbk: set[str] = set()
        self._flags = ["--text"] if only else []
        # As a type, because `--glob` would bring ignored files back.
        self._flags += [f"--type-add=wanted:{glob}" for glob in globs]
        self._flags += ["--type=wanted"] if globs else []
        # In a repository, this flag would let the rules of the folders above it count.
        if git.root(Path(os.path.realpath(folder))) is None:
            self._flags.append("--no-require-git")

        @cache
        def encoding(name: str) -> str:
            try:
                return files.read(folder / name).encoding
            except ToolError:
                return "utf-8"

        self._encoding = encoding

    async def counts(self, query: Query, exact: bool) -> dict[str, int]:
        async def count(*flags: str) -> dict[str, int]:
            mode = "--count" if exact else "--files-with-matches"
            output = await self._run(query, [mode, *flags], [self._only])
            if not exact:
                return dict.fromkeys(map(os.fsdecode, _NAME.findall(output)), 1)
            return {os.fsdecode(name): int(number) for name, number in _COUNT.findall(output)}

        counts = await count()
        if not query.pattern.isascii() or re.search(r"\\[puU]", query.pattern):
            # ripgrep takes a file to be UTF-8, and so misses Chinese in a GBK one.
            more = await count(_AS_GBK)
            self._in_gbk = await asyncio.to_thread(
                lambda: {name for name in more if self._encoding(name).startswith("gb")}
            )
            counts |= {name: more[name] for name in self._in_gbk}
        return counts

    async def lines(self, query: Query, names: Sequence[str], most: int) -> dict[str, list[Line]]:
        flags = ["--line-number", "--column", "--no-heading", f"--max-count={most}"]
        if query.only_matching:
            flags.append("--only-matching")
        else:
            flags += [f"--before-context={query.before}", f"--after-context={query.after}"]
        output = b""
        if plain := [name for name in names if name not in self._in_gbk]:
            output += await self._run(query, flags, plain)
        if in_gbk := [name for name in names if name in self._in_gbk]:
            output += await self._run(query, [*flags, _AS_GBK], in_gbk)
        found: dict[str, list[Line]] = {}
        for path, number, column, data in _LINE.findall(output):
            name, encoding = os.fsdecode(path), "utf-8"
            try:
                text = data.decode()
            except UnicodeDecodeError:
                text = data.decode(encoding := self._encoding(name), "replace")
            at = len(data[: int(column) - 1].decode(encoding, "replace")) if column else None
            line = Line(int(number), text.removesuffix("\r"), at)
            found.setdefault(name, []).append(line)
        return found

    async def _run(self, query: Query, flags: Sequence[str], names: Sequence[str]) -> bytes:
        switches = {
            "--ignore-case": query.ignore_case,
            "--multiline": query.multiline,
            "--multiline-dotall": query.dotall,
        }
        process = await asyncio.create_subprocess_exec(
            *(self._program, *_FLAGS, *self._flags, *flags),
            *(flag for flag, on in switches.items() if on),
            *("--regexp", query.pattern.replace("\0", r"\x00"), *(f"./{name}" for name in names)),
            cwd=self._folder,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        assert process.stdout and process.stderr
        try:
            output, errors = await asyncio.gather(_all(process.stdout), _all(process.stderr))
            await process.wait()
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.communicate()
        if errors and not output and process.returncode != 1:
            raise BadPattern(errors.decode(errors="replace"))
        if process.returncode not in (0, 1, 2):
            raise ToolError(f"ripgrep ended with status {process.returncode}. Try a smaller path.")
        return output


async def _all(stream: asyncio.StreamReader) -> bytes:
    data = bytearray()
    while chunk := await stream.read(1 << 20):
        data += chunk
        if len(data) > MAX_OUTPUT_BYTES:
            raise ToolError("The matches are too large to show. Narrow the pattern, or use -o.")
    return bytes(data)

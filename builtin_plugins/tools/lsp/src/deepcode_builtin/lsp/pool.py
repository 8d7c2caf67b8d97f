"""Starts language servers at first use, once the user agrees, for a session and its children."""

import asyncio
import os
import shlex
from collections import Counter
from pathlib import Path

from deepcode_builtin.lsp import pools
from deepcode_builtin.lsp.catalogue import choose
from deepcode_builtin.lsp.edits import Edits
from deepcode_builtin.lsp.server import Server
from deepcode_sdk import Choice, Context, Display, Question, ToolError
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Command, Shell
from deepcode_sdk.text import printable
from deepcode_sdk.trust import allow_code, code_allowed
from deepcode_sdk.worktrees import workspace

_ = translator(__file__)
MAX_STARTS = 4


def pool_of(ctx: Context) -> "Pool":
    if (root := ctx.lineage[-1]) not in pools:
        pools[root] = Pool(root)
    return pools[root]


class Pool:
    """Each worktree has servers of its own."""

    def __init__(self, root: Context) -> None:
        self._root = root
        self._servers: dict[tuple[Path, str], Server] = {}
        self._starters: dict[Server, Context] = {}
        self._starts: Counter[tuple[Path, str]] = Counter()
        self._starting = asyncio.Lock()
        self._agreed: bool | None = None
        self.edits = Edits(self.running)

    def running(self, ctx: Context, path: Path) -> Server | None:
        for (folder, _name), server in self._servers.items():
            mine = folder == _folder(ctx) and folder in path.parents
            if mine and path.suffix.lower() in server.definition.languages and not server.failed:
                return server
        return None

    async def server(self, ctx: Context, path: Path) -> Server:
        if (folder := _folder(ctx)) not in path.parents:
            raise ToolError(f"Language servers work only inside {folder}. Use CodeIndex or Grep.")
        async with self._starting:
            if running := self.running(ctx, path):
                return running
            definition, program = choose(ctx, path)
            argv, key = [program, *definition.argv[1:]], (folder, definition.name)
            if self._starts[key] >= MAX_STARTS:
                last = self._servers[key].failed
                raise ToolError(f"It keeps failing, so use CodeIndex or Grep instead. {last}")
            await self._permit(argv)
            root = folder / definition.folder
            process = await self._root.get(Shell).start(Command(argv, root, definition.env))
            server = self._servers[key] = Server(self._root, definition, root, process)
            self._starters[server] = ctx
            self._starts[key] += 1
            return server

    async def leave(self, ctx: Context) -> None:
        """A child takes along only the servers of a worktree that its parent is not in."""
        if ctx is self._root:
            del pools[ctx]
        ending = [
            key
            for key, server in self._servers.items()
            if not ctx.parent or (self._starters[server] is ctx and key[0] != _folder(ctx.parent))
        ]
        for key in ending:
            del self._starts[key]
        await asyncio.gather(*(self._servers.pop(key).stop() for key in ending))

    async def _permit(self, argv: list[str]) -> None:
        root = self._root
        if self._agreed or code_allowed(root.settings):
            return
        if not root.interactive:
            text = _(
                "This folder is not trusted, so no language server was started."
                " To use one, pass --trust or run: deepcode trust"
            )
            root.notify(text, "warning")
        elif self._agreed is None:
            text = _(
                "A language server may run the code and the build scripts in {path}, with your"
                " rights and outside the sandbox."
            )
            choices = (
                Choice("always", _("Yes, always in this folder")),
                Choice("session", _("Yes, in this session")),
                Choice("no", _("No")),
            )
            shown = Display("code", printable(shlex.join(argv)), "bash")
            title = _("Start language servers?")
            answer = await root.ask(Question(text.format(path=root.project), choices, title, shown))
            choice = answer.choices[0] if answer and answer.choices else "no"
            self._agreed = choice in ("always", "session")
            if choice == "always":
                allow_code(root.settings)
        if not self._agreed:
            raise ToolError(
                "The user has not trusted this folder to run a language server."
                " Use CodeIndex or Grep instead."
            )


def _folder(ctx: Context) -> Path:
    return Path(os.path.realpath(workspace(ctx)))

"""One command in the sandbox, and what the model is told about where it ran into a wall."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from deepcode_builtin.sandbox.backend import Backend
from deepcode_builtin.sandbox.layout import GIT_FILES, Layout
from deepcode_builtin.sandbox.rules import settle
from deepcode_sdk import Context
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Command, Finished

_ = translator(__file__)
_READ_ONLY = r"read-only file system|EROFS|resource busy|could not (?:write|lock) config"
_DENIED = r"permission denied|operation not permitted|EACCES|EPERM"
_WALLS = {
    r"resolve host|name resolution|network is unreachable|EAI_AGAIN|ENETUNREACH|unknown ?host"
    r"|ssh: connect to host": "only HTTP(S) through the proxy in $HTTPS_PROXY leaves the machine",
    r"docker daemon|docker api|\.sock\b|\.s\.PGSQL|connect to bus": "Unix sockets are hidden; "
    "reach a database at 127.0.0.1 instead",
    r"no new privileges|sudo: ": "sudo does not work",
    r"failed to sign|publickey|host key verification": "SSH and GPG keys are hidden",
}


class Enclosure:
    def __init__(
        self, ctx: Context, backend: Backend, command: Command, layout: Layout, text: str
    ) -> None:
        self.command, self.outside = command, backend.outside
        self._ctx, self._backend, self._layout, self._text = ctx, backend, layout, text

    async def explain(self, finished: Finished) -> list[str]:
        refused = self._backend.hosts.refused
        notes = list(dict.fromkeys(refused))[:10]
        refused.clear()
        # `| tail` hides a failure's code, but not its last words.
        output = finished.stdout if finished.code else "\n".join(finished.stdout.split("\n")[-5:])
        if walls := "; ".join(self._walls(output)):
            may_leave = self._ctx.settings["sandbox.allowUnsandboxedCommands"]
            way_out = " If that is the cause and there is no way within it, run it again with "
            way_out += "dangerouslyDisableSandbox."
            notes.append(f"This ran in a sandbox, where {walls}.{way_out if may_leave else ''}")
        if self._backend.name == "bubblewrap":
            notes += self._peculiarities()
        if finished.lingering and (ports := await self._backend.published()):
            notes.append(f"The user can open {', '.join(f'localhost:{p}' for p in ports[:10])}")
        self._warn_of_new_git_files()
        return notes

    def _peculiarities(self) -> Iterator[str]:
        if re.search(r"\b(?:lsof|fuser)\b", self._text):
            yield "In the sandbox lsof and fuser miss earlier calls' processes. Use ps or pkill."
        written = re.search(r"(?:>|-o|tee) *(/tmp/[\w./-]+)", self._text)
        if written and (private := self.outside(Path(written[1]))) != Path(written[1]):
            yield f"/tmp is private and ends with the session. For the user that file is {private}"

    def _walls(self, output: str) -> Iterator[str]:
        def says(pattern: str) -> bool:
            return bool(re.search(pattern, output, re.IGNORECASE))

        if says(_READ_ONLY) or (says(_DENIED) and self._backend.name != "bubblewrap"):
            yield (
                "only the working folders and $TMPDIR are writable, less git's config and hooks, "
                "the agent's settings and what the user has denied"
            )
        if says(f"{_DENIED}|no such file|not found|credentials"):
            seen = f"{self._text}\n{output}"
            hidden = (path for path, access in settle(self._layout.rules) if access == "hide")
            if named := [str(path) for path in hidden if path.name and path.name in seen]:
                yield f"{', '.join(named[:5])} is hidden on purpose"
        yield from (wall for pattern, wall in _WALLS.items() if says(pattern))

    def _warn_of_new_git_files(self) -> None:
        """A path that does not exist cannot be made read-only. Trust guards the agent's own."""
        for path in self._layout.absent:
            if path.name in GIT_FILES and os.path.lexists(path):
                if path.name == "commondir":  # it would have git read a config from anywhere
                    with suppress(OSError):
                        path = path.replace(path.with_suffix(f".blocked-{os.urandom(4).hex()}"))
                text = _("A command made {path}, which can make git run programs. Look at it.")
                self._ctx.notify(text.format(path=path), "warning")

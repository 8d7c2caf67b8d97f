"""The `Sandbox` service."""

import asyncio
import os
import sys
from collections.abc import Mapping
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from attrs import evolve

from deepcode_builtin.sandbox import layout, packages
from deepcode_builtin.sandbox.backend import Backend, Unavailable
from deepcode_builtin.sandbox.enclosure import Enclosure
from deepcode_builtin.sandbox.exclusions import excluded
from deepcode_builtin.sandbox.hosts import Hosts, SessionHosts
from deepcode_builtin.sandbox.private_tmp import TMP, entry
from deepcode_sdk import Call, Context, DeepCodeError, ToolError
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.sandbox import Placement, Profile, Sandbox, Strength
from deepcode_sdk.shell import Command, Shell
from deepcode_sdk.storage import private_folder, project_folder

_ = translator(__file__)
_BACKENDS = {"linux": ("bubblewrap", "landlock"), "darwin": ("seatbelt",)}
_HANDLES_ON_KEYS = dict.fromkeys(("SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS"))
_PLAIN_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR")
_FILE_TOOLS = ("Read", "Edit", "Write", "Grep", "Glob")


class SessionSandbox:
    """A child session shares its root's backend, and so its servers and the user's answers."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        root = ctx.lineage[-1].get(Sandbox) if ctx.parent else self
        self.root: SessionSandbox = root if isinstance(root, SessionSandbox) else self
        self.opened: Backend | None = None
        self.problems: dict[str, str] = {}
        self._backends: list[Backend] = []
        self._opening, self._told = asyncio.Lock(), False

    @cached_property
    def hosts(self) -> SessionHosts:
        return SessionHosts(self._ctx)

    @cached_property
    def cache(self) -> Path:
        return project_folder(self._ctx.home, self._ctx.project) / "sandbox-cache"

    @cached_property
    def _caches(self) -> dict[str, str]:
        return packages.caches(self.cache, self._ctx.get(Shell).environment())

    async def backend(self) -> Backend | None:
        """The session's sandbox, which is opened now if it must be."""
        if not any(ctx.settings["sandbox.enabled"] for ctx in self._ctx.lineage):
            return None
        root = self.root
        async with root._opening:
            if root.opened and not root.opened.alive:
                root._backends.remove(root.opened)
                await root.opened.aclose()
                root.opened = None
            root.opened = root.opened or await root._open(root.hosts)
        return root.opened

    async def strength(self) -> Strength:
        return backend.strength if (backend := await self.backend()) else "none"

    async def placement(self, arguments: Mapping[str, Any]) -> Placement:
        if (strength := await self.strength()) == "none":
            return "none"
        line, permissions = arguments["command"], self._ctx.find(Permissions)
        patterns = layout.entries(self._ctx, "excludedCommands")
        if patterns and permissions and excluded(permissions.commands(line), patterns):
            return "excluded"
        return "escape" if arguments.get("dangerouslyDisableSandbox") else strength

    async def enclose(self, command: Command, arguments: Mapping[str, Any]) -> Enclosure | None:
        ctx, backend = self._ctx, await self._required()
        if backend is None or await self.placement(arguments) in ("excluded", "escape"):
            return None
        private_folder(self.cache)
        env = {**command.env, **self._caches, **_HANDLES_ON_KEYS, "DEEPCODE_SANDBOX": backend.name}
        files = await backend.share(
            text := arguments["command"], layout.for_session(ctx, self.cache)
        )
        command = await backend.wrap(command._replace(cwd=command.cwd or ctx.cwd, env=env), files)
        return Enclosure(ctx, backend, command, files, text)

    async def confine(self, command: Command, profile: Profile) -> Command:
        ours = self._ctx.get(Shell).environment()
        env = {name: ours.get(name) for name in _PLAIN_VARIABLES} | dict(command.env)
        command = command._replace(env=env, inherit=False)
        if not await self._required():
            return command
        if (backend := await self._open(Hosts(profile.domains), profile.ports)) is None:
            raise DeepCodeError(f"The sandbox did not start: {'; '.join(self.problems.values())}")
        env = {"HOME": str(backend.tmp), **env}
        command = command._replace(cwd=command.cwd or backend.tmp, env=env)
        return await backend.wrap(command, layout.for_profile(self._ctx, profile))

    async def aclose(self) -> None:
        await asyncio.gather(*(backend.aclose() for backend in self._backends))

    async def _required(self) -> Backend | None:
        """Like `backend`, for something that is about to run."""
        ctx, backend = self._ctx, await self.backend()
        if backend is None and ctx.settings["sandbox.enabled"]:
            if ctx.settings["sandbox.failIfUnavailable"]:
                raise ToolError("Not run: no sandbox is available. See: deepcode doctor")
            warning = _("No sandbox is available, so commands run unconfined. See: deepcode doctor")
            ctx.notify(warning, "warning")
        elif backend and backend.strength == "weak" and ctx.interactive and not self.root._told:
            self.root._told = True
            ctx.notify(_("Commands run in Landlock, the weaker sandbox.") + " (/sandbox)")
        return backend

    async def _open(self, hosts: Hosts, ports: tuple[int, ...] = ()) -> Backend | None:
        chosen = self._ctx.settings["sandbox.backend"]
        for name in _BACKENDS.get(sys.platform, ()) if chosen == "auto" else (chosen,):
            if name in self.problems:
                continue
            kind = getattr(import_module(f"deepcode_builtin.sandbox.{name}"), name.title())
            backend: Backend = kind(self._ctx, hosts)
            backend.ports = ports
            self._backends.append(backend)
            try:
                await backend.open()
            except (Unavailable, OSError, DeepCodeError) as error:
                self.problems[name] = " ".join(str(error).split())
                self._backends.remove(backend)
                await backend.aclose()
            else:
                return backend
        return None


def follow_into_tmp(ctx: Context, call: Call) -> Call | None:
    """Point a file tool at the private /tmp if the file is there, and let commands write to a
    folder that Write is about to make in the real one."""
    root, key = ctx.lineage[-1], "file_path" if "file_path" in call.arguments else "path"
    sandbox, path = root.find(Sandbox), Path(str(call.arguments[key]))
    if call.name not in _FILE_TOOLS or not isinstance(sandbox, SessionSandbox):
        return None
    if sandbox.opened and (private := sandbox.opened.outside(path)) != path:
        return evolve(call, arguments={**call.arguments, key: str(private)})
    folder = TMP / entry(path)
    if call.name == "Write" and folder != path and not os.path.lexists(folder):
        known = root.log.recall(layout.OWN_TMP_FOLDERS, [])
        root.log.remember(layout.OWN_TMP_FOLDERS, sorted({*known, str(folder)}))
    return None

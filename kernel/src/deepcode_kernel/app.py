"""One run of DeepCode: the loaded plugins, from which settings and sessions are made."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deepcode_kernel.declarations import Setting
from deepcode_kernel.dispatch import Hooks
from deepcode_kernel.errors import DeepCodeError
from deepcode_kernel.loader import Plugins
from deepcode_kernel.registry import Registry
from deepcode_kernel.settings import KERNEL_SETTINGS, Layer, Settings, named_layer

if TYPE_CHECKING:
    import click

    from deepcode_kernel.context import Context
    from deepcode_kernel.session import Session


class App:
    """Loads every installed plugin that the user has not disabled, and any `extra` ones."""

    def __init__(self, extra: Mapping[str, object] = {}) -> None:
        own = {setting.key: setting for setting in KERNEL_SETTINGS}
        self.warnings: list[str] = []
        users = Settings(own, None, (), {"tolerant": True})
        self.plugins = Plugins(users["disabledPlugins"], extra)
        self.hooks = Hooks(self.plugins, self.warnings.append)
        self._declared: dict[str, Setting] = own
        self._declare()
        users._stack(users._files)
        self.absent(users)

    def absent(self, settings: Settings) -> set[str]:
        """The plugins that do not count under these settings. Those that they bring are loaded."""
        disabled = set(settings["disabledPlugins"])
        hosts = Hooks(self.plugins, self.warnings.append, {*disabled, *self.plugins.guests})
        offers = hosts.declared("deepcode_plugins", app=self, settings=settings)
        guests = {guest.name: guest for _, guest in offers if guest.name not in disabled}
        if self.plugins.admit(guests.values()):
            self.hooks = Hooks(self.plugins, self.warnings.append)
            self._declare()
            settings._stack(settings._files)  # takes in the variables of the new settings
        return disabled | (self.plugins.guests.keys() - guests)

    def _declare(self) -> None:
        for _, setting in self.hooks.declared("deepcode_settings"):
            if isinstance(setting, Setting):
                self._declared.setdefault(setting.key, setting)

    def settings(
        self,
        workspace: str | Path | None = None,
        files: Sequence[str] = (),
        flags: Sequence[Layer] = (),
        options: Mapping[str, Any] = {},
    ) -> Settings:
        """The settings for a project, by default the current directory."""
        try:
            project = Path(workspace or ".").expanduser().resolve()
        except FileNotFoundError:
            raise DeepCodeError("The current directory no longer exists.") from None
        if not project.is_dir():
            raise DeepCodeError(f"The workspace {project} is not a folder.")
        return Settings(self._declared, project, (*map(named_layer, files), *flags), options)

    def registry(self, settings: Settings) -> Registry:
        """The declarations, for use outside a session."""
        return Registry(self, settings, self.warnings.append)

    def session(
        self, settings: Settings, interactive: bool = False, parent: Context | None = None
    ) -> Session:
        """A session. It is `interactive` if its front end will answer questions."""
        from deepcode_kernel.session import Session

        return Session(self, settings, interactive, parent)

    @asynccontextmanager
    async def context(self, settings: Settings) -> AsyncIterator[Context]:
        """The services without a session, for a sub-command: no session hook runs."""
        from deepcode_kernel.channel import Channel
        from deepcode_kernel.context import Context

        ctx = Context(self, settings, Channel(interactive=False))
        try:
            yield ctx
        finally:
            await ctx._close()

    def command(self) -> click.Command:
        """The main command with its flags, as for shell completion."""
        from deepcode_kernel.cli import Main

        return Main(self)

    def parse(self, arguments: Sequence[str]) -> Settings:
        """The settings that these arguments of the main command give."""
        from deepcode_kernel.cli import parse

        return parse(self, arguments)

    def main(self, arguments: Sequence[str]) -> int:
        """Run a command line, and return its exit code."""
        from deepcode_kernel.cli import run

        return run(self, arguments)

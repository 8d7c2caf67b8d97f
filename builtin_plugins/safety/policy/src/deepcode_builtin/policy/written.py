"""Reads the rules and the working folders from one set of settings."""

import os
from collections.abc import Iterator, Sequence

from deepcode_builtin.policy import paths
from deepcode_builtin.policy.rules import Rule, parse_rule, split_rules
from deepcode_sdk import Layer, Settings
from deepcode_sdk.i18n import translator

_ = translator(__file__)
DECISIONS = ("deny", "ask", "allow")
FOLDERS = "permissions.additionalDirectories"


class Written:
    """The rules and folders that one set of settings gives, to a session that works in `place`:
    the project, or its copy in a worktree. `copies` are all those of the session and its children.
    """

    def __init__(self, settings: Settings, place: str, copies: Sequence[str]) -> None:
        self.settings, self.problems = settings, list[str]()
        self.rules = {decision: list(self._read(decision)) for decision in DECISIONS}
        self.folders = [str(settings.project)]
        for name in map(str, settings[FOLDERS]):
            folder = os.path.realpath(settings.project / os.path.expanduser(name))
            if os.path.isdir(folder):
                self.folders += [] if folder in self.folders else [folder]
            else:
                self.problems.append(
                    _("The working folder {path} does not exist.").format(path=name)
                )
        self.named, self._copies = self.folders, list(dict.fromkeys([place, *copies]))
        self.working = [place, *self.named[1:]]
        self.folders = list(dict.fromkeys([*self.working, *copies]))
        home = os.path.realpath(settings.home)
        self.own = [
            home,
            *(os.path.realpath(layer.path) for layer in settings.layers if layer.path),
        ]
        self.keys = paths.key_folders(home)

    def in_copies(self, found: Sequence[paths.Patterns], strict: bool) -> list[paths.Patterns]:
        """What holds for a path in the project holds for its copies. In a worktree, only what is
        `strict` still holds for the original."""
        project, moved = self.named[0], list[paths.Patterns]()
        for p in found:
            if self._copies == [project] or not paths.within(p.folder, project):
                moved.append(p)
                continue
            places = dict.fromkeys([project, *self._copies] if strict else self._copies)
            moved += [paths.Patterns(f + p.folder[len(project) :], p.lines, p.rule) for f in places]
        return moved

    def _read(self, decision: str) -> Iterator[Rule]:
        for items, layer in self.settings.sources(f"permissions.{decision}"):
            typed = layer.scope in ("flag", "session")
            for text in [t for item in items for t in split_rules(str(item))] if typed else items:
                try:
                    yield parse_rule(text, decision, layer.name, self._root(layer))
                except ValueError as error:
                    message = _("{source}: the {decision} rule {rule} is ignored: {problem}.")
                    self.problems.append(
                        message.format(
                            source=layer.name, decision=decision, rule=text, problem=error
                        )
                    )

    def _root(self, layer: Layer) -> str:
        return str(
            layer.path.parent if layer.path and not layer.in_project else self.settings.project
        )

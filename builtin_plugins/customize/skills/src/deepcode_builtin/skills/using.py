"""Uses a skill: grants its tools, fills in its text, and hands that to the model or a sub-agent."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from deepcode_builtin.skills import forking, skills_of
from deepcode_builtin.skills.catalogue import Entry
from deepcode_builtin.skills.library import SETTLED
from deepcode_builtin.skills.template import Piece, Values, pieces
from deepcode_sdk import (
    Call,
    Context,
    DeepCodeError,
    Display,
    Message,
    Prompt,
    Skill,
    ToolResult,
    components,
    hooks,
)
from deepcode_sdk.frontmatter import Document
from deepcode_sdk.i18n import translator
from deepcode_sdk.mentions import mentions
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.skills import SkillBriefing
from deepcode_sdk.tasks import Job, Tasks, run_job
from deepcode_sdk.text import reminder

_ = translator(__file__)
MAX_COMMANDS = MAX_ATTACHMENTS = 50


async def by_model(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
    use = Use(ctx, skills_of(ctx).for_model(arguments["skill"]))
    use.equip()
    text = "\n\n".join(use.once(await use.text(arguments.get("args", ""))))
    if use.in_background:
        return await use.as_job(text)
    if use.fork is not None:
        return ToolResult(await use.in_sub_agent(text), summary=_("ran in a sub-agent"))
    return ToolResult(text, summary=_("loaded"))


async def by_user(name: str, ctx: Context, arguments: str) -> Prompt | Display:
    if (entry := skills_of(ctx).catalogue.find(name)) is None or not entry.for_user:
        raise DeepCodeError(_("The skill {name} is gone, or turned off.").format(name=name))
    use = Use(ctx, entry, prompt=True)
    use.equip()
    parts = await use.text(arguments)
    # To repeat a command is to say it again; a skill is a manual, and is needed only once.
    text = "\n\n".join(parts if entry.file and not entry.folder else use.once(parts))
    if use.fork is None:
        briefing = None if entry.file else ctx.registry.all(SkillBriefing).get(entry.name)
        gathered = await briefing.gather(ctx, arguments.strip()) if briefing else ""
        return Prompt(text, context=(gathered,) if gathered else ())
    answer = _("{name} is running in a sub-agent.").format(name=name)
    if use.in_background and ctx.interactive:  # a run with nobody there ends with this command
        told = (await use.as_job(text)).text
    else:
        ctx.notify(answer)
        answer = await use.in_sub_agent(text)
        told = f"A sub-agent has carried out that command. The user has seen its answer:\n{answer}"
    ctx.log.append(Message("user", f"/{name} {arguments}".strip()))
    ctx.log.append(Message("user", reminder(told), source="skill"))
    return Display("markdown", answer)


def restore(ctx: Context, name: str) -> None:
    """What a skill has brought for the whole session comes back when that is resumed."""
    if (entry := skills_of(ctx).catalogue.find(name)) and entry.file and entry.state != "off":
        with suppress(DeepCodeError):  # a file that has changed waits for its next use
            Use(ctx, entry).settle()


class Use:
    """One use of a skill. Its text becomes the user's `prompt`, or else a tool's result."""

    def __init__(self, ctx: Context, entry: Entry, prompt: bool = False) -> None:
        if entry.file and entry.file.inline and (linked := entry.head.text("skill")):
            catalogue, prefix = skills_of(ctx).catalogue, entry.name.partition(":")[0]
            entry = catalogue.find(f"{prefix}:{linked}") or catalogue.find(linked) or entry
            if not (entry.for_user if prompt else entry.for_model):
                raise DeepCodeError(
                    _("The skill {name} is gone, or turned off.").format(name=linked)
                )
        self._ctx, self._entry = ctx, entry
        self._bundle = entry.file.bundle if entry.file else None
        self._document = self._read()
        self._attached: dict[Path, str] = {}
        running = any(entry.name in skills_of(above).used for above in ctx.lineage[1:])
        self.fork = None if running else forking.assignment(ctx, self._document)
        self._mentions_follow = prompt and self.fork is None

    def settle(self) -> None:
        """For the session: the skill's hooks, and reading its own files."""
        for folder in filter(None, [self._entry.folder, self._bundle and self._bundle.root]):
            for end in {str(folder), os.path.realpath(folder)}:
                pattern = re.sub(r"[][*?\\()]", r"\\\g<0>", end)
                self._ctx.get(Permissions).grant([f"Read(/{pattern}/**)"])
        if self.fork is None:
            self._add_hooks(self._ctx)

    def equip(self) -> None:
        """That, and for this turn what its frontmatter says of tools."""
        ctx, document, name = self._ctx, self._document, self._entry.name
        self.settle()
        skills_of(ctx).used.add(name)
        ctx.log.remember(SETTLED, list(dict.fromkeys([*ctx.log.recall(SETTLED, ()), name])))
        permissions, variables = ctx.get(Permissions), self._variables()
        for key in "allowed-tools", "disallowed-tools":
            for rule in components.expand(document.words(key), variables):
                try:
                    if key == "allowed-tools":
                        permissions.grant([rule], until="turn")
                    else:
                        permissions.matches(Call("", "Skill", {}), rule)
                        skills_of(ctx).refused[rule] = name
                except ValueError as error:
                    text = _("{name}: the rule {rule} is ignored: {problem}.")
                    ctx.notify(text.format(name=name, rule=rule, problem=error), "warning")

    async def text(self, arguments: str) -> list[str]:
        """The instructions, and then any arguments that they have no place for."""
        document, entry = self._document, self._entry
        arguments = arguments.strip()
        values = Values(document.body, arguments, document.words("arguments"), self._variables())
        if entry.file:
            body = await self._filled(values)
        else:  # a plugin's text may quote anything, so nothing in it runs
            body = document.body
        if not body.strip():
            raise DeepCodeError(_("{name} has no instructions in it.").format(name=entry.name))
        if entry.folder:
            body = f"Skill {entry.name}. Its relative paths start at {entry.folder}\n\n{body}"
        rest = [f"ARGUMENTS: {arguments}"] if arguments and not values.used else []
        return ["\n\n".join([body.strip(), *self._attached.values()]), *rest]

    def once(self, parts: list[str]) -> list[str]:
        """Going by the history, a skill loads again once a rewind or a compaction has taken it."""
        if self.fork is None and any(parts[0] in told.text for told in self._ctx.log.messages):
            return [f"The skill {self._entry.name} is loaded above. Follow it now.", *parts[1:]]
        return parts

    @property
    def in_background(self) -> bool:
        """Never with rules for tools, as those end with the turn."""
        ruled = any(map(self._document.words, ("allowed-tools", "disallowed-tools")))
        able = self.fork is not None and not ruled and Tasks in self._ctx.registry.services
        return able and self._document.flag("background")

    async def as_job(self, text: str) -> ToolResult:
        async def work(job: Job | None) -> ToolResult:
            return ToolResult(await self.in_sub_agent(text, job))

        return await run_job(self._ctx, "agent", self._entry.name, work, background=True)

    async def in_sub_agent(self, text: str, job: Job | None = None) -> str:
        assert self.fork
        show = job.write if job else None
        work = self.fork._replace(prompt=text, prepare=self._add_hooks, on_progress=show)
        return await forking.run(self._ctx, work)

    def _add_hooks(self, ctx: Context) -> None:
        if written := self._document.get("hooks"):
            hooks.add(ctx, hooks.HookSource(f"skill {self._entry.name}", written, self._bundle))

    def _read(self) -> Document:
        if isinstance(source := self._entry.source, Skill):
            return Document(body=source.load(self._ctx))
        document = source.read()
        if not components.accepted(self._ctx.settings, source, document):
            text = _("The tools or hooks of {path} are new since you trusted it. Run /trust.")
            raise DeepCodeError(text.format(path=source.path))
        return document

    def _variables(self) -> dict[str, str]:
        ctx, file = self._ctx, self._entry.file
        own = {"SESSION_ID": ctx.session_id, "EFFORT": ctx.settings["effortLevel"]}
        own |= {"SKILL_DIR": file.path if file.inline else file.path.parent} if file else {}
        named = {f"{maker}_{k}": str(v) for maker in ("CLAUDE", "DEEPCODE") for k, v in own.items()}
        return components.variables(ctx.settings, self._bundle) | named

    async def _filled(self, values: Values) -> str:
        document = self._document
        runs = any(rule.startswith("Bash") for rule in document.words("allowed-tools"))
        parts = list(pieces(document.body, shell_in_code=runs))
        # All are filled in first, so that none runs if a later one cannot.
        parts = [Piece("shell", values.command(p.text)) if p.kind == "shell" else p for p in parts]
        if sum(part.kind == "shell" for part in parts) > MAX_COMMANDS:
            raise DeepCodeError(_("It has more than {n} inline commands.").format(n=MAX_COMMANDS))
        # A skill's code samples have `$1` of their own, as SQL and shell scripts do.
        numbered = not self._entry.folder or bool(document.get("argument-hint"))
        texts = []
        for kind, text in parts:
            if kind == "shell":
                texts.append(await self._output(text))
            elif kind == "file":
                texts.append(await self._attach(values.text(text)))
            else:
                texts.append(values.text(text, numbers=numbered or kind == "text"))
        return "".join(texts)

    async def _output(self, command: str) -> str:
        if self._document.text("shell").lower() == "powershell":
            raise DeepCodeError(_("Its inline commands need PowerShell, and DeepCode runs bash."))
        ctx, cwd = self._ctx, self._ctx.cwd
        result = await ctx.call("Bash", {"command": command}, origin="skill", ask=False)
        ctx.cwd = cwd
        if not result.is_error:
            return str(result.data.get("stdout", result.text))
        text = _("{name} was not run, because `{command}` failed: {reason}")
        if result.denied:
            text = _(
                "{name} was not run, because `{command}` is not allowed: {reason}"
                " Inline commands never ask. Add a Bash(…) rule to its allowed-tools."
            )
        message = text.format(name=self._entry.name, command=command, reason=result.text)
        raise DeepCodeError(message, "error")

    async def _attach(self, written: str) -> str:
        """What stands in the place of a mention. In a prompt, those of the project's files
        stay, to be attached as any that the user types."""
        ctx, permissions = self._ctx, self._ctx.get(Permissions)

        def located(name: str) -> Path | None:
            bases = filter(None, [ctx.cwd, self._entry.folder])
            paths = (Path(os.path.normpath(base / os.path.expanduser(name))) for base in bases)
            return next(filter(os.path.isfile, paths), None)

        found = mentions("@" + written.replace(" ", "\\ "), lambda name: bool(located(name)))
        name = next((mention.name for mention in found if mention.exists), written)
        path, rest = located(name), written[len(name) :]
        if path is None or len(self._attached) >= MAX_ATTACHMENTS or not permissions.readable(path):
            return f"@{written}"
        if self._mentions_follow and any(map(path.resolve().is_relative_to, permissions.folders())):
            plain = " " not in name and (ctx.cwd / name).exists()
            return f"@{written}" if plain else f'@"{path}"{rest}'
        if path not in self._attached:
            result = await ctx.call("Read", {"file_path": str(path)}, origin="skill")
            self._attached[path] = f"Contents of {path}:\n{result.text}"
        return f"{path}{rest}"

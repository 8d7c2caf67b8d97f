"""The agents that can be measured: DeepCode's profiles, and any other command line."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from deepcode_sdk import DeepCodeError, __version__
from deepcode_sdk.i18n import translator
from deepcode_sdk.redaction import redacted

_ = translator(__file__)
_SHIPPED = json.loads(Path(__file__).with_name("profiles.json").read_bytes())
PROFILES: Mapping[str, list[list[str]]] = _SHIPPED["profiles"]
# Without [1m], Claude Code takes the window for 200,000 tokens and compacts early.
PRESETS = {"claude": "claude -p --dangerously-skip-permissions --model {model}[1m] -- {prompt}"}
_NAME = re.compile(r"\w[\w.+-]{0,39}")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_PLACEHOLDER = re.compile(r"\{(prompt|model|effort|url|key)\}")
_NO_SECRET = re.compile(rf"(?:[\w-]+=)?{_PLACEHOLDER.pattern}|\w+TOKENS=\d+")
_VARIABLES = {
    "DEEPSEEK_API_KEY": "{key}",
    "DEEPSEEK_BASE_URL": "{url}",
    "DEEPSEEK_API_BASE": "{url}",
    "DEEPSEEK_MODEL": "{model}",
    "DEEPCODE_EFFORT_LEVEL": "{effort}",
    "DEEPCODE_OFFLINE": "1",
    "DEEPCODE_CREDENTIAL_STORE": "file",
}
_OTHERS_VARIABLES = {
    "OPENAI_API_KEY": "{key}",
    "OPENAI_BASE_URL": "{url}/v1",
    "OPENAI_API_BASE": "{url}/v1",
    "OPENAI_MODEL": "{model}",
    "ANTHROPIC_AUTH_TOKEN": "{key}",
    "ANTHROPIC_BASE_URL": "{url}/anthropic",
    "ANTHROPIC_MODEL": "{model}",
    **{f"ANTHROPIC_DEFAULT_{tier}_MODEL": "{model}" for tier in ("OPUS", "SONNET", "HAIKU")},
    "CLAUDE_CODE_EFFORT_LEVEL": "{effort}",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
}


class Agent(NamedTuple):
    """`commands` run one after another. `definition` is what a report says of it."""

    name: str
    definition: str
    commands: Sequence[Sequence[str]]
    variables: Mapping[str, str]

    @property
    def takes_stdin(self) -> bool:
        return not any("{prompt}" in word for command in self.commands for word in command)

    def filled(self, **values: str) -> "Agent":
        """With its placeholders replaced. What replaces one is never searched for more."""

        def fill(text: str) -> str:
            return _PLACEHOLDER.sub(lambda match: values[match[1]], text)

        variables = {name: fill(value) for name, value in self.variables.items()}
        if values["effort"] == "none" and variables.pop("CLAUDE_CODE_EFFORT_LEVEL", ""):
            variables["MAX_THINKING_TOKENS"] = "0"
        commands = [[fill(word) for word in command] for command in self.commands]
        return self._replace(commands=commands, variables=variables)


def parse(specs: Sequence[str]) -> list[Agent]:
    """Each is `NAME=COMMAND`, or names of profiles and presets with commas between them."""
    split = (one for spec in specs for one in ([spec] if "=" in spec else re.split("[,，]", spec)))
    agents = [_agent(spec.strip()) for spec in split]
    names = [agent.name.casefold() for agent in agents]  # they become folders, on a Mac too
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise DeepCodeError(_("Two agents are called {name}.").format(name=twice))
    return agents


def _agent(spec: str) -> Agent:
    if spec in PROFILES:
        return _profile(spec)
    name, equals, line = spec.partition("=") if spec not in PRESETS else (spec, "=", PRESETS[spec])
    if not equals or not _NAME.fullmatch(name := name.strip()):
        problem = _("There is no agent {name!r}. Choose from {known}, or write NAME=COMMAND.")
        raise DeepCodeError(problem.format(name=spec, known=", ".join([*PROFILES, *PRESETS])))
    try:
        words = shlex.split(line)
    except ValueError as error:
        problem = _("The command of {name} cannot be read: {reason}.")
        raise DeepCodeError(problem.format(name=name, reason=error)) from None
    variables, definition = _VARIABLES | _OTHERS_VARIABLES, _without_secrets(line, words)
    while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
        variables[assignment[1]] = assignment[2]
        del words[0]
    program = words[0] if words else ""
    if not (found := shutil.which(os.path.expanduser(program))):
        problem = _("The agent {name} needs the program {program!r}, which was not found.")
        raise DeepCodeError(problem.format(name=name, program=program))
    return Agent(name, definition, [[os.path.abspath(found), *words[1:]]], variables)


def _without_secrets(line: str, words: list[str]) -> str:
    """The command as a report has it. Reports are made to be shown."""
    shown = []
    for word, hidden in zip(words, redacted(words), strict=True):
        if _NO_SECRET.fullmatch(word):
            shown.append(word)
        elif (pair := _ASSIGNMENT.fullmatch(word)) and "=" in hidden:
            shown.append(f"{pair[1]}={redacted({pair[1]: pair[2]})[pair[1]]}")
        else:
            shown.append(hidden)
    if shown == words:
        return line.strip()
    return " ".join(shlex.quote(word) if " " in word else word for word in shown)


def _profile(name: str) -> Agent:
    flags = [*_SHIPPED["flags"]]
    at = flags.index("--settings") + 1
    flags[at] = json.dumps(json.loads(flags[at]) | {"markToolErrors": True})
    commands = [[sys.executable, "-m", "deepcode", *flags, *more] for more in PROFILES[name]]
    path = {"PYTHONPATH": os.environ["PYTHONPATH"]} if "PYTHONPATH" in os.environ else {}
    return Agent(name, f"DeepCode {__version__}, profile {name}", commands, _VARIABLES | path)

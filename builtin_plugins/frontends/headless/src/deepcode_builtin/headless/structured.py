"""Has the agent answer with JSON that fits the user's schema.

DeepSeek refuses a forced tool choice while it thinks, so the model is asked and then reminded.
"""

import json
import re
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator, SchemaError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from deepcode_sdk import Context, DeepCodeError, Reply, Section, Tool, ToolResult, ToolSpec
from deepcode_sdk import protocol as p
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import parse, read_text
from deepcode_sdk.text import gist
from deepcode_sdk.toolbox import Toolbox

_ = translator(__file__)
TOOL = "StructuredOutput"
MAX_TRIES = 5
MAX_PROBLEMS = 5
_FENCED = re.compile(r"^```\w*\n(.*?)\n```$", re.DOTALL | re.MULTILINE)


class _Wanted(NamedTuple):
    """How the plugin's hooks find the form."""

    name: str
    form: "Form"


def sections(ctx: Context) -> list[Section]:
    forms = (wanted.form for wanted in ctx.registry.all(_Wanted).values())
    return [Section("answer format", form.instruction(ctx), "session") for form in forms]


def before_step(ctx: Context) -> None:
    for wanted in ctx.registry.all(_Wanted).values():
        wanted.form.check_tries()


def stopping(ctx: Context, reply: Reply) -> list[str]:
    forms = (wanted.form for wanted in ctx.registry.all(_Wanted).values())
    return [text for form in forms if (text := form.objection(ctx, reply))]


class Form:
    """The answer may come through the tool, or as text where `--tools` leaves that out."""

    def __init__(self, source: str) -> None:
        self._schema = _schema(source)
        kind: Any = Draft202012Validator
        if isinstance(self._schema.get("$schema"), str):
            kind = validators.validator_for(self._schema, kind)
        try:
            kind.check_schema(self._schema)
            _resolve_references(self._schema)
        except SchemaError as error:
            problem = _("--json-schema is no valid schema, at {path}: {problem}")
            text = problem.format(path=error.json_path, problem=gist(error.message, 300))
            raise DeepCodeError(text) from None
        self._validator = kind(self._schema, registry=Registry())
        about = "Give your final answer. Call it once, alone, when all the work is done."
        self._spec = ToolSpec(TOOL, about, self._schema)
        self._failures, self._problem = 0, ""

    def offers(self) -> list[object]:
        tool = Tool(self._spec, self._submit, effects=lambda ctx, arguments: ())
        fits = self._schema.get("type") == "object"  # a tool's arguments can be nothing else
        return [_Wanted("form", self), *([tool] if fits else [])]

    def instruction(self, ctx: Context) -> str:
        toolbox = ctx.find(Toolbox)
        sent = toolbox.resident() if toolbox else [tool.spec for tool in ctx.tools.values()]
        if self._spec in sent:  # a resumed session keeps the tools that it began with
            return f"A program reads your final answer: give it by calling {TOOL}, not as text."
        schema = json.dumps(self._schema, ensure_ascii=False)
        return f"A program reads your final answer: give only JSON that fits this schema.\n{schema}"

    def objection(self, ctx: Context, reply: Reply) -> str:
        if reply.finish == "length" or not (problem := self._read(reply.text)[1]):
            return ""
        self._fail(problem)
        self.check_tries()
        return f"That answer cannot be used. {problem}\n{self.instruction(ctx)}"

    def hear(self, event: p.Event) -> None:
        if isinstance(event, p.TurnStarted):
            self._failures = 0
        elif (
            isinstance(event, p.CallFinished) and event.call.name == TOOL and event.result.is_error
        ):
            self._fail(event.result.text)

    def check_tries(self) -> None:
        if self._failures >= MAX_TRIES:
            raise DeepCodeError(self._problem)

    def judge(self, ended: p.TurnEnded) -> tuple[p.TurnEnded, dict[str, Any]]:
        """The ending, with the JSON alone as its text, and more fields for the result."""
        if ended.outcome == "error" and self._failures >= MAX_TRIES:
            text = _("No answer fitted the schema in {n} tries. {problem}")
            failed = p.TurnEnded("error", text.format(n=MAX_TRIES, problem=self._problem))
            return failed, {"subtype": "error_max_structured_output_retries"}
        if ended.outcome not in ("done", "denied"):
            return ended, {}
        value, problem = self._read(ended.text)
        if problem:
            text = _("The turn was stopped before there was an answer that fits the schema.")
            return p.TurnEnded("error", f"{text} {ended.text}"), {}
        return p.TurnEnded("done", _spelled(value)), {"structured_output": value}

    async def _submit(self, ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
        if ctx.parent:
            return ToolResult("A sub-agent gives its report as text.", True)
        return ToolResult(_spelled(arguments), ends_turn=True)

    def _fail(self, problem: str) -> None:
        self._failures, self._problem = self._failures + 1, problem

    def _read(self, text: str) -> tuple[Any, str]:
        """The value in an answer, and what is wrong with it."""
        try:
            value = json.loads([text, *_FENCED.findall(text)][-1], parse_constant=int)
            errors = list(islice(self._validator.iter_errors(value), MAX_PROBLEMS))
        except (ValueError, RecursionError):
            return None, "It is not JSON."
        return value, " ".join(f"At {e.json_path}: {gist(e.message, 300)}." for e in errors)


def _spelled(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _schema(source: str) -> dict[str, Any]:
    if source.lstrip().startswith(("{", "[")):
        return dict(parse(source, "--json-schema"))
    if (text := read_text(Path(source).expanduser())) is None:
        raise DeepCodeError(_("--json-schema: there is no file {path}.").format(path=source))
    return dict(parse(text, source))


def _resolve_references(schema: dict[str, Any]) -> None:
    """A `$ref` that leads nowhere would otherwise show only after the work was paid for."""
    root = DRAFT202012.create_resource(schema)
    pending = [(root, Registry().resolver_with_root(root))]
    while pending:
        resource, resolver = pending.pop()
        target = resource.contents.get("$ref") if isinstance(resource.contents, dict) else None
        try:
            if target:
                resolver.lookup(target)
        except Unresolvable:
            problem = _("--json-schema: the $ref {target} must point inside the schema.")
            raise DeepCodeError(problem.format(target=target)) from None
        inner = (part for part in resource.subresources() if isinstance(part.contents, dict))
        pending += [(part, resolver.in_subresource(part)) for part in inner]

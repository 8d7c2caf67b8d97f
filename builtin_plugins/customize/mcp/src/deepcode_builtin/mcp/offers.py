"""Declares a server's tools and prompts as the session's tools and slash commands."""

import contextvars
import shlex
from collections.abc import Mapping
from functools import partial
from typing import Any

from deepcode_builtin.mcp import names, results
from deepcode_builtin.mcp.server import Server
from deepcode_sdk import (
    Context,
    DeepCodeError,
    Effect,
    Prompt,
    Question,
    SlashCommand,
    Tool,
    ToolResult,
    ToolSpec,
    to_plain,
)
from deepcode_sdk.i18n import translator

_ = translator(__file__)
MAX_DESCRIPTION_CHARS = 4_000


def tools(server: Server) -> list[Tool]:
    """Sorted, because a server may list them in another order each time."""
    listed = {tool["name"]: tool for tool in server.listing.get("tools", ())}
    legal = names.tool_names(server.prefix, listed)
    taken, made = set(legal.values()), []
    for own, name in sorted(legal.items()):
        tool, schema = listed[own], listed[own]["inputSchema"]
        spellings = (
            f"mcp__{server.name}__{own}",
            f"mcp__{names.spelled(server.name)}__{names.spelled(own)}",
        )
        about = tool["description"] or own
        if not spellings[0].isascii():  # the name has lost the words that people know it by
            about = f"[{server.name} {own}] {tool['description']}".strip()
        made.append(
            Tool(
                ToolSpec(name, about[:MAX_DESCRIPTION_CHARS], schema),
                partial(_call, server, tool),
                read_only=tool["annotations"]["readOnlyHint"],
                effects=partial(_effects, name),
                subject=next(iter([*schema.get("required", ()), *schema["properties"]]), ""),
                aliases=tuple(alias for alias in dict.fromkeys(spellings) if alias not in taken),
                deferred=not (
                    server.entry.always_load or tool["_meta"].get("anthropic/alwaysLoad")
                ),
            )
        )
    return made


def commands(server: Server) -> list[SlashCommand]:
    made = {}
    for prompt in server.listing.get("prompts", ()):
        name = server.prefix + "_".join(prompt["name"].replace("/", " ").split())
        wanted = prompt.get("arguments", ())
        hint = " ".join(("<{}>" if a.get("required") else "[{}]").format(a["name"]) for a in wanted)
        about = prompt.get("description") or prompt.get("title") or prompt["name"]
        made[name] = SlashCommand(name, about, partial(_prompt, server, prompt), hint, rank=90)
    return list(made.values())


def _effects(name: str, ctx: Context, arguments: Mapping[str, Any]) -> list[Effect]:
    return [Effect("mcp", name)]


async def _call(
    server: Server, tool: Mapping[str, Any], ctx: Context, arguments: Mapping[str, Any]
) -> ToolResult:
    # Progress arrives in the connection's task, where the running call is not known.
    here = contextvars.copy_context()

    def progress(text: str) -> None:
        here.run(ctx.progress, text)

    answer = await server.use(lambda link: link.call(tool["name"], to_plain(arguments), progress))
    return await results.of_call(ctx, tool, answer)


async def _prompt(server: Server, prompt: Mapping[str, Any], ctx: Context, typed: str) -> Prompt:
    wanted = {argument["name"]: argument for argument in prompt.get("arguments", ())}
    given = _arguments(typed, list(wanted))
    for name, argument in wanted.items():
        if argument.get("required") and name not in given:
            question = Question(argument.get("description") or name, title=name)
            if not (reply := await ctx.ask(question)):
                raise DeepCodeError(_("This prompt needs a value for {name}.").format(name=name))
            given[name] = reply.text
    answer = await server.use(lambda link: link.prompt(prompt["name"], given))
    text, pictures = await results.content(ctx, (m["content"] for m in answer["messages"]))
    return Prompt(f"{results.capped(ctx, text)}\n\n{'' if wanted else typed}".strip(), pictures)


def _arguments(typed: str, wanted: list[str]) -> dict[str, str]:
    """`name=value`, or values in order. The last argument takes all the words that are left."""
    try:
        words = shlex.split(typed)
    except ValueError:  # an apostrophe
        words = typed.split()
    pairs = [word.partition("=") for word in words]
    given = {name: value for name, sign, value in pairs if sign and name in wanted}
    rest = ["".join(pair) for pair in pairs if not (pair[1] and pair[0] in wanted)]
    free = [name for name in wanted if name not in given]
    if free and rest[len(free) :]:
        rest[len(free) - 1 :] = [" ".join(rest[len(free) - 1 :])]
    return given | dict(zip(free, rest, strict=False))

"""Runs prompts with no person there, for scripts, CI and host programs."""

import click

from deepcode_sdk import (
    App,
    Context,
    Frontend,
    Option,
    Reply,
    Section,
    Settings,
    Subcommand,
    hookimpl,
    lazy,
)

_FORMATS = ("text", "json", "stream-json")


def is_hosted(settings: Settings) -> bool:
    """Whether a program talks to us over stdin and stdout."""
    return settings.options.get("input_format") == "stream-json"


def approver(settings: Settings) -> str:
    """The tool that approves calls, `stdio` for the host program, or nothing."""
    nobody = settings.options.get("permission_prompts") == "none"
    return "" if nobody else settings.options.get("permission_prompt_tool", "")


@hookimpl
def deepcode_frontends() -> list[Frontend]:
    def bid(settings: Settings) -> int:
        return 100 if "print" in settings.options or is_hosted(settings) else 1

    def run(app: App, settings: Settings) -> int:
        module = "hosted" if is_hosted(settings) else "run"
        return int(lazy(f"{__name__}.{module}:run")(app, settings))

    return [Frontend("headless", bid, run)]


@hookimpl
def deepcode_cli() -> list[Option | Subcommand]:
    many = "With stream-json, take prompts and control requests from stdin."
    schema = "With -p, answer with JSON that fits this schema."
    approves = "With -p, who approves calls: an MCP tool, or stdio for the host program."
    shown = "With omitted, stream-json leaves the thinking out."
    resume_at = "With --resume, drop what follows this line of stream-json."
    drops = "Refuse that, unless it drops just this prompt's turn."
    return [
        Option(("-p", "--print"), "Answer the prompt and exit.", "flag"),
        Option(("--output-format",), "What -p prints.", choices=_FORMATS),
        Option(("--input-format",), many, choices=("text", "stream-json")),
        Option(("--json-schema",), schema, metavar="FILE|JSON"),
        Option(("--include-partial-messages",), "Add each delta to stream-json.", "flag"),
        Option(("--include-hook-events",), "Add the runs of hooks to stream-json.", "flag"),
        Option(("--replay-user-messages",), "Add each prompt to stream-json.", "flag"),
        Option(("--forward-subagent-text",), "Give a host what sub-agents say, too.", "flag"),
        Option(("--thinking-display",), shown, choices=("summarized", "omitted")),
        Option(("--permission-prompt-tool",), approves, metavar="TOOL"),
        Option(("--permission-prompts",), "With none, nobody is asked.", choices=("host", "none")),
        Option(("--allow-dangerously-skip-permissions",), "Ignored: no mode needs it.", "flag"),
        Option(("--resume-session-at",), resume_at, metavar="UUID"),
        Option(("--resume-drops-turn",), drops, metavar="UUID"),
        Option(("--stdin",), "With -p, wait for piped input however long it takes.", "flag"),
        Option(("--verbose",), "Show each step in full; with -p, on stderr.", "flag"),
        Option(("--debug",), "With -p, show each step on stderr, whatever the format.", "flag"),
        Option(("--no-fail-on-deny",), "With -p, exit 0 even if a call was denied.", "flag"),
        Subcommand("run", "Answer a prompt and exit: the same as -p.", _run_command),
    ]


@hookimpl(tryfirst=True)  # the others must start from the history that is left
def deepcode_session_start(ctx: Context) -> None:
    options = ctx.settings.options
    if ctx.parent:
        if options.get("output_format") == "stream-json":
            lazy(f"{__name__}.stream:follow_child")(ctx)
    elif (uuid := options.get("resume_session_at")) and "switched" not in options:
        lazy(f"{__name__}.places:resume_at")(ctx, uuid, options.get("resume_drops_turn"))


@hookimpl
def deepcode_prompt_sections(ctx: Context) -> list[Section] | None:
    return lazy(f"{__name__}.structured:sections")(ctx) if _has_schema(ctx) else None


@hookimpl
def deepcode_before_step(ctx: Context) -> None:
    if _has_schema(ctx):
        lazy(f"{__name__}.structured:before_step")(ctx)


@hookimpl
def deepcode_turn_stopping(ctx: Context, reply: Reply) -> list[str] | None:
    return lazy(f"{__name__}.structured:stopping")(ctx, reply) if _has_schema(ctx) else None


def _has_schema(ctx: Context) -> bool:
    return "json_schema" in ctx.settings.options and not ctx.parent


def _run_command() -> click.Command:
    class Forward(click.Command):
        def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
            app: App = ctx.obj
            ctx.exit(app.main(["-p", *args]))

    return Forward("run")

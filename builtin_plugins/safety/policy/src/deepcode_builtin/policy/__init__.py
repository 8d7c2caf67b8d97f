"""Decides which tool calls may run, by the user's rules and the mode."""

from deepcode_sdk import (
    Context,
    Option,
    Policy,
    Section,
    Service,
    Setting,
    SlashCommand,
    Subcommand,
    hookimpl,
    lazy,
)
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import MODE, Permissions

_ = translator(__file__)
_FOLDERS = "permissions.additionalDirectories"
# The words after a flag that are more rules, and not the prompt.
_RULES = (
    r"(?:(?:[A-Z]\w*|mcp__[\w*-]*|\w+-(?:in-cwd|out-cwd|git-log))(?:\(.*\))?,?\s*(?![a-z]{2}\b))+"
)


@hookimpl
def deepcode_services() -> list[Service]:
    return [
        Service(Policy, lazy("deepcode_builtin.policy.judge:RulePolicy")),
        Service(Permissions, lazy("deepcode_builtin.policy.rulebook:Rulebook")),
    ]


@hookimpl
def deepcode_settings() -> list[Setting]:
    def rules(name: str, description: str, tightens: bool) -> Setting:
        key = f"permissions.{name}"
        return Setting(key, list, [], description, accumulate=True, claude=True, untrusted=tightens)

    return [
        rules("allow", "Rules for calls that run without approval.", tightens=False),
        rules("ask", "Rules for calls that always need approval.", tightens=True),
        rules("deny", "Rules for calls that never run.", tightens=True),
        Setting(MODE, str, "default", "The permission mode.", claude=True),
        Setting(_FOLDERS, list, [], "More working folders.", accumulate=True, claude=True),
        Setting("availableTools", list, None, "The only tools that the model has.", sticky=True),
        Setting("bare", bool, False, "Use only the file tools and Bash.", sticky=True),
    ]


@hookimpl
def deepcode_cli() -> list[Option | Subcommand]:
    def rules(flags: tuple[str, ...], help: str, setting: str) -> Option:
        return Option(flags, help, "list", setting, "RULES", more=_RULES)

    allow, deny = ("--allowedTools", "--allowed-tools"), ("--disallowedTools", "--disallowed-tools")
    skip = "Run all that no rule denies or asks about."
    return [
        rules(allow, "Run these without approval.", "permissions.allow"),
        rules(deny, "Never run these.", "permissions.deny"),
        rules(("--tools",), 'The only tools that the model has; "" for none.', "availableTools"),
        Option(
            ("--permission-mode", "--mode"), "The permission mode.", setting=MODE, metavar="MODE"
        ),
        Option(("--dangerously-skip-permissions",), skip, "flag", MODE, value="bypassPermissions"),
        Option(
            ("--add-dir",), "Another working folder.", "list", _FOLDERS, "DIR", more=r"[./~]\S*"
        ),
        Option(("--bare",), "Use only the file tools and Bash.", "flag", "bare"),
        Subcommand(
            "permissions",
            "Explain what the rules do with a call.",
            lazy("deepcode_builtin.policy.cli:load"),
        ),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    rules = lazy("deepcode_builtin.policy.commands:permissions")
    add_dir = lazy("deepcode_builtin.policy.commands:add_dir")
    hint = _("[list | allow|ask|deny RULE | remove RULE]")
    return [
        SlashCommand(
            "permissions",
            _("Show and change the permission rules."),
            rules,
            hint,
            ("allowed-tools",),
            rank=35,
        ),
        SlashCommand("add-dir", _("Add a working folder."), add_dir, _("[PATH]")),
    ]


@hookimpl
def deepcode_session_start(ctx: Context) -> None:
    ctx.get(Permissions).folders()  # reads the rules, and so reports the malformed ones now


@hookimpl
def deepcode_prompt_sections(ctx: Context) -> list[Section]:
    added = ", ".join(map(str, ctx.get(Permissions).folders()[1:]))
    return [Section("folders", f"Other working folders: {added}", "session")] if added else []

"""Decides which tool calls may run, by the user's rules and the mode."""

from deepcode_sdk import Option, Policy, Service, Setting, hookimpl, lazy

# The words after a flag that are more rules, and not the prompt.
_RULES = r"(?:(?:[A-Z]\w*|mcp__[\w*-]*)(?:\(.*\))?,?\s*(?![a-z]{2}\b))+"


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Policy, lazy("deepcode_builtin.policy.judge:RulePolicy"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    def rules(name: str, description: str, tightens: bool) -> Setting:
        key = f"permissions.{name}"
        return Setting(key, list, [], description, accumulate=True, claude=True, untrusted=tightens)

    return [
        rules("allow", "Rules for calls that run without approval.", tightens=False),
        rules("ask", "Rules for calls that always need approval.", tightens=True),
        rules("deny", "Rules for calls that never run.", tightens=True),
        Setting("permissions.defaultMode", str, "default", "The permission mode.", claude=True),
        Setting("availableTools", list, None, "The only tools that the model has.", sticky=True),
        Setting("bare", bool, False, "Use only the file tools and Bash.", sticky=True),
    ]


@hookimpl
def deepcode_cli() -> list[Option]:
    def rules(flags: tuple[str, ...], help: str, setting: str) -> Option:
        return Option(flags, help, "list", setting, "RULES", more=_RULES)

    allow, deny = ("--allowedTools", "--allowed-tools"), ("--disallowedTools", "--disallowed-tools")
    mode = "permissions.defaultMode"
    return [
        rules(allow, "Run these without approval.", "permissions.allow"),
        rules(deny, "Never run these.", "permissions.deny"),
        rules(("--tools",), 'The only tools that the model has; "" for none.', "availableTools"),
        Option(("--permission-mode",), "The permission mode.", setting=mode, metavar="MODE"),
        Option(("--bare",), "Use only the file tools and Bash.", "flag", "bare"),
    ]

"""Has the operating system confine the model's commands."""

from deepcode_sdk import Call, Context, Service, Setting, SlashCommand, Verdict, hookimpl, lazy
from deepcode_sdk.doctor import Check
from deepcode_sdk.i18n import translator
from deepcode_sdk.sandbox import Sandbox

_ = translator(__file__)


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Sandbox, lazy("deepcode_builtin.sandbox.service:SessionSandbox"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    def switch(key: str, default: bool, description: str) -> Setting:
        return Setting(f"sandbox.{key}", bool, default, description, claude=True)

    def entries(key: str, description: str) -> Setting:
        setting = Setting(f"sandbox.{key}", list, [], description, accumulate=True, claude=True)
        return setting._replace(untrusted=".den" in key)

    backends = ("auto", "bubblewrap", "landlock", "seatbelt")
    sockets = "Unix sockets that commands may use; true for all."
    return [
        switch("enabled", True, "Run the model's commands in the sandbox."),
        switch("failIfUnavailable", False, "Refuse commands when no sandbox can run."),
        switch("autoAllowBashIfSandboxed", False, "Do not ask about commands in a strong sandbox."),
        switch("allowUnsandboxedCommands", True, "The model may ask to run a command outside."),
        Setting("sandbox.backend", str, "auto", "What confines commands.", choices=backends),
        entries("excludedCommands", "Commands that run outside the sandbox."),
        entries("filesystem.allowWrite", "More paths that commands may write."),
        entries("filesystem.denyWrite", "Paths that commands may not write."),
        entries("filesystem.allowRead", "Hidden paths that commands may read after all."),
        entries("filesystem.denyRead", "More paths that are hidden from commands."),
        entries("network.allowedDomains", "Hosts that commands reach without asking."),
        entries("network.deniedDomains", "Hosts that commands never reach."),
        switch("network.allowLocalBinding", True, "Commands' servers can be reached on localhost."),
        Setting("sandbox.network.allowUnixSockets", (bool, list), False, sockets, claude=True),
        switch("network.allowAllUnixSockets", False, "The same as allowUnixSockets: true."),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    run = lazy("deepcode_builtin.sandbox.status:command")
    about = _("Show or change what commands may reach")
    return [SlashCommand("sandbox", about, run, _("[on|off|auto|ask|allow HOST|exclude COMMAND]"))]


@hookimpl
def deepcode_contributions() -> list[Check]:
    return [Check("sandbox", _("Sandbox"), lazy("deepcode_builtin.sandbox.status:check"))]


@hookimpl
async def deepcode_guard(ctx: Context, call: Call) -> Verdict | None:
    if call.name != "Bash" or not call.arguments.get("dangerouslyDisableSandbox"):
        return None
    if await ctx.get(Sandbox).placement(call.arguments) != "escape":
        return None
    if not ctx.settings["sandbox.allowUnsandboxedCommands"]:
        return Verdict("deny", "sandbox.allowUnsandboxedCommands is false: stay in the sandbox.")
    return Verdict("ask", _("It would run outside the sandbox."), labels=("unsandboxed",))


@hookimpl
def deepcode_prepare_call(ctx: Context, call: Call) -> Call | None:
    if any(str(call.arguments.get(key)).startswith("/tmp/") for key in ("file_path", "path")):
        from deepcode_builtin.sandbox.service import follow_into_tmp

        return follow_into_tmp(ctx, call)
    return None

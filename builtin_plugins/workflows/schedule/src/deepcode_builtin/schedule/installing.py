"""Installs the daemon as the user's service, with systemd or launchd."""

import os
import plistlib
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from deepcode_builtin.schedule.daemon import DEEPCODE, LOCK
from deepcode_builtin.schedule.jobs import Jobs
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Command, Shell
from deepcode_sdk.storage import write_atomically

_ = translator(__file__)
_UNIT, _LABEL = "deepcode.service", "dev.deepcode.daemon"
# Never a key: it would lie in the clear in the service's file.
_CARRIED = ("PATH", "LANG", "LC_ALL", "TZ")
_Commands = Sequence[Sequence[str]]


class Service(NamedTuple):
    path: Path
    content: bytes
    start: _Commands
    stop: Sequence[str]


def service(home: Path) -> Service:
    argv = [*DEEPCODE, "daemon"]
    env = {name: os.environ[name] for name in _CARRIED if name in os.environ}
    env["DEEPCODE_HOME"] = str(home)
    return (_launchd if sys.platform == "darwin" else _systemd)(argv, env)


async def install(ctx: Context) -> str:
    wanted = service(ctx.home)
    if wanted.path.exists():
        await uninstall(ctx)
    write_atomically(wanted.path, wanted.content)
    try:
        for argv in wanted.start:
            await _run(ctx, argv)
    except DeepCodeError as error:
        wanted.path.unlink()
        text = _("The service was not installed: {why} Jobs also run while `deepcode daemon` does.")
        raise DeepCodeError(text.format(why=error)) from None
    report = _("Installed and started {path}.").format(path=wanted.path)
    secrets = (name for s in ctx.settings.declared.values() if s.secret for name in s.variables)
    if any(map(os.environ.get, ("DEEPSEEK_API_KEY", "DEEPSEEK_AUTH_TOKEN", *secrets))):
        report += " " + _("It cannot see the key in your shell. Store one with /login.")
    return report


async def uninstall(ctx: Context) -> str:
    if not (found := service(ctx.home)).path.exists():
        return _("The service is not installed.")
    with suppress(DeepCodeError):  # it was not loaded
        await _run(ctx, found.stop)
    found.path.unlink()
    return _("Stopped and removed {path}. The jobs are kept.").format(path=found.path)


async def offer(ctx: Context, confirm: Callable[[str], Awaitable[bool]] | None) -> str:
    """After a job is made: what the user must know if nothing would run it."""
    if Jobs(ctx.home).is_running(LOCK):
        return ""
    question = _("Jobs need the daemon. Install it as a service that starts when you log in?")
    if confirm and await confirm(question):
        try:
            return await install(ctx)
        except DeepCodeError as error:
            return str(error)
    return _("No job runs until the daemon does. To start it: deepcode daemon install")


async def _run(ctx: Context, argv: Sequence[str]) -> None:
    if (done := await ctx.get(Shell).run(Command(argv, Path.home()), timeout=60)).code:
        raise DeepCodeError(f"{' '.join(argv)}: {done.stderr.strip().rstrip('.') or done.code}.")


def _systemd(argv: list[str], env: dict[str, str]) -> Service:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n"})
    lines = [
        *("[Unit]", "Description=DeepCode scheduled jobs", "", "[Service]"),
        "ExecStart=" + " ".join(f'"{word.translate(escapes)}"' for word in argv),
        *(f'Environment="{name}={value.translate(escapes)}"' for name, value in env.items()),
        *("Restart=on-failure", "RestartSec=30", "", "[Install]", "WantedBy=default.target", ""),
    ]
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    control = "systemctl", "--user"
    return Service(
        config / "systemd/user" / _UNIT,
        os.fsencode("\n".join(lines)),
        [(*control, "daemon-reload"), (*control, "enable", "--now", _UNIT)],
        (*control, "disable", "--now", _UNIT),
    )


def _launchd(argv: list[str], env: dict[str, str]) -> Service:
    path, domain = Path.home() / f"Library/LaunchAgents/{_LABEL}.plist", f"gui/{os.getuid()}"
    log = str(Path.home() / "Library/Logs/deepcode-daemon.log")
    document = {
        "Label": _LABEL,
        "ProgramArguments": argv,
        "EnvironmentVariables": env,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 30,
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    start = [("launchctl", "bootstrap", domain, str(path))]
    stop = "launchctl", "bootout", f"{domain}/{_LABEL}"
    return Service(path, plistlib.dumps(document), start, stop)

"""Composes the command line from what the enabled plugins declare."""

import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from deepcode_kernel import __version__, documents
from deepcode_kernel.app import App
from deepcode_kernel.declarations import Frontend, Option, Subcommand
from deepcode_kernel.dispatch import blame
from deepcode_kernel.errors import EXIT_CODES, DeepCodeError, describe
from deepcode_kernel.settings import Layer, Settings

_OWN_OPTIONS = (
    Option(("--workspace",), "The project folder. [default: the current one]", metavar="DIR"),
    Option(("--settings",), "More settings, from a file or as JSON.", "list", metavar="FILE|JSON"),
    Option(("--setting-sources",), "Read only these of user,project,local.", metavar="LIST"),
)
_HELP_FLAGS: dict[str, Any] = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


def launch(arguments: Sequence[str]) -> int:
    """Run the `deepcode` command. Whatever goes wrong ends as one line on stderr."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a legacy locale must not make printing raise
    try:
        with redirect_stdout(sys.stderr):  # a plugin may print as it loads
            app = App()
        return app.main(arguments)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 1
    except click.ClickException as error:
        where = error.ctx.command_path if isinstance(error, click.UsageError) and error.ctx else ""
        problem, code = error.format_message() + (where and f" See: {where} --help"), 1
    except click.Abort:
        return EXIT_CODES["cancelled"]
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except DeepCodeError as error:
        problem, code = str(error), EXIT_CODES[error.outcome]
    except Exception as error:
        if os.environ.get("DEEPCODE_DEBUG") == "1":
            raise
        problem, code = f"{describe(error)} (set DEEPCODE_DEBUG=1 for the traceback)", 1
    print(f"deepcode: {problem}", file=sys.stderr)
    return code


def run(app: App, arguments: Sequence[str]) -> int:
    if arguments and arguments[0] == "help" and set(arguments[1:2]) <= _subcommands(app).keys():
        arguments = [*arguments[1:], "--help"]
    if arguments and (subcommand := _subcommand(app, arguments[0])):
        name, command = f"deepcode {subcommand.name}", subcommand.load()
        code = command.main(arguments[1:], name, standalone_mode=False, obj=app, **_HELP_FLAGS)
        return code if isinstance(code, int) else 0
    settings = parse(app, arguments)
    frontends = app.registry(settings).all(Frontend).values()
    chosen = max(frontends, key=lambda frontend: frontend.bid(settings), default=None)
    if chosen is None or chosen.bid(settings) <= 0:
        raise DeepCodeError("No enabled front end can run here. See: deepcode plugin list")
    return chosen.run(app, settings)


def parse(app: App, arguments: Sequence[str]) -> Settings:
    command = Main(app)
    words = list(_spread(arguments, list(command.declared.values())))
    given = command.make_context("deepcode", words, **_HELP_FLAGS).params
    prompt = given.pop("prompt")
    options: dict[str, Any] = {"prompt": " ".join(prompt)}
    flags = []
    for name, value in given.items():
        option = command.declared[name]
        if value is None or value is False or value == ():
            continue
        value = _converted(option, value)
        if option.setting:
            flags.append(Layer("flag", _long_flag(option), {option.setting: value}))
        else:
            options[name] = value
    return app.settings(options.get("workspace"), options.get("settings", ()), flags, options)


class Main(click.Command):
    def __init__(self, app: App) -> None:
        self.declared = {_name(option): option for option in _options(app)}
        options = [_parameter(name, option) for name, option in self.declared.items()]
        about = "DeepCode, a coding agent for DeepSeek."
        prompt = click.Argument(["prompt"], nargs=-1, metavar="[PROMPT]")
        super().__init__("deepcode", params=[prompt, *options], help=about)
        click.version_option(__version__, "-v", "--version", message="%(version)s (DeepCode)")(self)
        self._app = app

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if rows := sorted((c.name, c.help) for c in _subcommands(self._app).values()):
            with formatter.section("Commands"):
                formatter.write_dl(rows)


def _subcommand(app: App, word: str) -> Subcommand | None:
    """A near miss is an error: taken for a prompt, it would start a paid session."""
    named = _subcommands(app)
    if word not in named and word.isalpha():
        from difflib import get_close_matches

        if near := get_close_matches(word, named, 1, 0.85):
            advice = f"Did you mean {near[0]}? To send it as a prompt, put -- before it."
            raise DeepCodeError(f"There is no command {word}. {advice}")
    return named.get(word)


def _subcommands(app: App) -> dict[str, Subcommand]:
    declared = reversed(app.hooks.declared("deepcode_cli"))
    return {item.name: item for _, item in declared if isinstance(item, Subcommand)}


def _options(app: App) -> Iterator[Option]:
    taken = {"-h", "--help", "-v", "--version", "--prompt"}
    for plugin, item in [*(("", o) for o in _OWN_OPTIONS), *app.hooks.declared("deepcode_cli")]:
        if not isinstance(item, Option):
            continue
        if clash := taken.intersection(item.flags):
            app.warnings.append(blame(plugin, f"declares {min(clash)}, which is taken"))
        else:
            taken.update(item.flags)
            yield item


def _long_flag(option: Option) -> str:
    return next((flag for flag in option.flags if flag.startswith("--")), option.flags[0])


def _name(option: Option) -> str:
    return _long_flag(option).lstrip("-").replace("-", "_")


def _parameter(name: str, option: Option) -> click.Option:
    extras: dict[str, dict[str, Any]] = {
        "text": {"type": click.Choice(option.choices) if option.choices else str},
        "flag": {"is_flag": True},
        "optional": {"is_flag": False, "flag_value": option.value},
        "count": {"type": click.IntRange(min=1)},
        "amount": {"type": click.FloatRange(min=0, min_open=True)},
        "list": {"multiple": True},
    }
    more = extras.get(option.kind, {})
    return click.Option([*option.flags, name], help=option.help, metavar=option.metavar, **more)


def _converted(option: Option, value: Any) -> Any:
    if option.kind == "file":
        if (text := documents.read_text(Path(value).expanduser())) is None:
            raise DeepCodeError(f"{_long_flag(option)}: there is no file {value}.")
        return text
    return (
        option.value if option.kind == "flag" else list(value) if option.kind == "list" else value
    )


def _spread(arguments: Sequence[str], options: list[Option]) -> Iterator[str]:
    """Spell `--flag a b` as `--flag a --flag b`, which click has no form for."""
    patterns = {flag: option.more for option in options if option.more for flag in option.flags}
    valued = {flag for o in options if o.kind not in ("flag", "optional") for flag in o.flags}
    # click first tries a short flag as a long one, and ranks all the others as suggestions.
    longs = {flag: _long_flag(option) for option in options for flag in option.flags}
    flag = previous = ""
    for index, word in enumerate(arguments):
        if word == "--":
            yield from arguments[index:]
            return
        if previous in patterns:
            flag = previous
        elif flag and not word.startswith("-") and re.fullmatch(patterns[flag], word, re.DOTALL):
            yield flag
        else:
            flag = ""
        # A prompt may open with a bullet or front matter. A space keeps it from being a flag.
        text = f" {word}" if re.match(r"-[^=]*\s", word) else longs.get(word, word)
        yield word if previous in valued else text
        previous = word

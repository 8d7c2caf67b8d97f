"""`deepcode review`: one of the review skills in a headless run that may not edit."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import click

from deepcode_sdk import App, DeepCodeError, i18n
from deepcode_sdk.git import branch

_ = i18n.translator(__file__)
_READ_ONLY = "Edit,write-in-cwd,write-out-cwd,delete-in-cwd,delete-out-cwd,mutate-git-log"


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--pr", metavar="NUMBER|URL", help="Review this pull request, fetched with gh.")
@click.option("--security", is_flag=True, help="Look for vulnerabilities instead of bugs.")
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[PATH|RANGE]...")
@click.pass_obj
def review(app: App, pr: str | None, security: bool, words: tuple[str, ...]) -> int:
    """Review the uncommitted changes and this branch's commits, or the paths or range given.

    The main command's flags work here too, such as --model and --output-format.
    """
    settings = app.parse(words)
    i18n.follow(settings)
    if pr is not None:
        from deepcode_builtin.review.pulls import reference

        command = f"/review {reference(pr, required=True)}"
        command += " Look for vulnerabilities only." * security
    else:
        command = "/security-review" if security else "/code-review"
        if branch(settings.project) is None and not settings.options["prompt"]:
            problem = _("{folder} is no git repository. Name the files: deepcode review PATH…")
            raise DeepCodeError(problem.format(folder=settings.project))
        _check_range(settings.project, str(settings.options["prompt"] or ""))
    # A reviewer that was kept from trying something out has still done its review.
    return app.main(["--disallowedTools", _READ_ONLY, "--no-fail-on-deny", "-p", command, *words])


def _check_range(folder: Path, text: str) -> None:
    """A mistyped range would cost a run, and in CI pass for a clean review."""
    if (
        not re.fullmatch(r"\w\S*?\.\.\S*", text, re.ASCII)
        or "/.." in text
        or (folder / text).exists()
    ):
        return
    with suppress(OSError, subprocess.TimeoutExpired):
        argv = ["git", "rev-parse", text, "--"]
        env = {**os.environ, "GIT_ALLOW_PROTOCOL": "none"}  # a partial clone would fetch
        if subprocess.run(argv, cwd=folder, env=env, capture_output=True, timeout=10).returncode:
            problem = _("git knows no range {range} here. Check the names, or fetch them.")
            raise DeepCodeError(problem.format(range=text))


def load() -> click.Command:
    return review

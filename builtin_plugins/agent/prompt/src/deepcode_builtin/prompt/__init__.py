"""The system prompt, and what the model is told of its surroundings."""

import os
import time
from pathlib import Path

from deepcode_sdk import Context, Option, Section, Setting, hookimpl
from deepcode_sdk.git import branch
from deepcode_sdk.text import prompt_file


@hookimpl
def deepcode_settings() -> list[Setting]:
    git = "Tell the model how to commit and open pull requests."
    link = "The link to give after a push, with {owner}, {repo} and {branch}."
    return [
        Setting("includeGitInstructions", bool, True, git, claude=True),
        Setting("prUrlTemplate", str, "", link),
        Setting("systemPrompt", str, None, "Text in place of the system prompt.", sticky=True),
        Setting("appendSystemPrompt", str, "", "Text after the system prompt.", sticky=True),
    ]


@hookimpl
def deepcode_cli() -> list[Option]:
    whole, more = "systemPrompt", "appendSystemPrompt"
    return [
        Option(("--system-prompt",), "Replace the system prompt.", setting=whole),
        Option(("--system-prompt-file",), "The same, from a file.", "file", whole, "FILE"),
        Option(("--append-system-prompt",), "Add to the system prompt.", setting=more),
        Option(("--append-system-prompt-file",), "The same, from a file.", "file", more, "FILE"),
        Option(("--task-budget",), "Ask the model to finish in so many tokens.", "count", "", "N"),
    ]


@hookimpl
def deepcode_prompt_sections(ctx: Context) -> list[Section]:
    own = ctx.settings["systemPrompt"]
    git, link = (
        own is None and ctx.settings["includeGitInstructions"],
        ctx.settings["prUrlTemplate"],
    )
    after_push = f"After you push a branch, give the user this link, filled in: {link}"
    budget = None if ctx.parent else ctx.settings.options.get("task_budget")
    pace = f"Pace your work to finish within about {budget} tokens."
    return [
        Section("task budget", pace if budget else "", "session"),
        Section("base", prompt_file(__file__, "system.md") if own is None else own, order=0),
        Section("coding", prompt_file(__file__, "coding.md") if own is None else "", order=1),
        Section("git", prompt_file(__file__, "git.md") if git else "", order=2),
        Section("pull requests", after_push if link else "", "session"),
        Section("appended", ctx.settings["appendSystemPrompt"], order=100),
        Section("environment", _environment(ctx.cwd), "session"),
    ]


def _environment(cwd: Path) -> str:
    system = os.uname()
    lines = [
        f"Platform: {system.sysname.replace('Darwin', 'macOS')} {system.machine}",
        f"Date: {time.strftime('%Y-%m-%d')}",
        f"Working directory: {cwd}",
        f"Git: {_git_state(cwd)}",
    ]
    return "\n".join(lines)


def _git_state(cwd: Path) -> str:
    if (name := branch(cwd)) is None:
        return "not a repository"
    return f"on branch {name}" if name else "a repository"

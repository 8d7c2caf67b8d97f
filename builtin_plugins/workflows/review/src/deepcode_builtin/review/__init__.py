"""Builds on the review skills: `deepcode review`, pull requests through gh, and attribution."""

from deepcode_sdk import Context, Section, Setting, SlashCommand, Subcommand, hookimpl, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.skills import SkillBriefing

_ = translator(__file__)
_HERE = "deepcode_builtin.review"


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    return [Subcommand("review", "Review changes or a pull request.", lazy(f"{_HERE}.cli:load"))]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about, run = _("Show a pull request's comments."), lazy(f"{_HERE}.pulls:comments")
    return [SlashCommand("pr_comments", about, run, _("[NUMBER|URL]"), ("pr-comments",), rank=60)]


@hookimpl
def deepcode_contributions() -> list[SkillBriefing]:
    return [
        SkillBriefing("review", lazy(f"{_HERE}.pulls:briefing")),
        SkillBriefing("init", lazy(f"{_HERE}.survey:briefing")),
    ]


@hookimpl
def deepcode_settings() -> list[Setting]:
    trailer = "End commit messages with a Co-Authored-By trailer for DeepCode."
    lines = "Credit DeepCode in commits and pull requests: true, or {commit, pr} with your text."
    return [
        Setting("includeCoAuthoredBy", bool, False, trailer, claude=True),
        Setting("attribution", (bool, dict), False, lines, claude=True),
    ]


@hookimpl
def deepcode_prompt_sections(ctx: Context) -> list[Section] | None:
    if not ctx.settings["includeCoAuthoredBy"] and not ctx.settings["attribution"]:
        return None
    from deepcode_builtin.review.attribution import instructions

    return [Section("attribution", instructions(ctx), "session")]

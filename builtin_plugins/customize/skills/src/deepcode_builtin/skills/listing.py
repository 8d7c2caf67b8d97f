"""Tells the model which skills there are."""

from collections.abc import Sequence

from deepcode_builtin.skills.catalogue import Entry
from deepcode_builtin.skills.library import WOKEN, Library
from deepcode_sdk import Context, Section
from deepcode_sdk.text import estimate_tokens, shortened

_DESCRIPTION_CHARS = (1_500, 1_000, 700, 500, 350, 250, 180, 130, 100, 70, 50)


def sections(ctx: Context, library: Library) -> list[Section]:
    """The lists that every project shares come before the environment, where they stay cached.
    So a built-in skill stays listed even if a project replaces it."""
    catalogue, woken = library.catalogue, ctx.log.recall(WOKEN, ())
    built_in = [entry for entry in catalogue.declared if entry.scope == "built-in"]
    usable = (e for e in catalogue.entries.values() if e.for_model and e.scope != "built-in")
    groups: dict[str, list[Entry]] = {"user": [], "project": [], "file": []}
    for entry in usable:
        if not entry.paths:
            groups["project" if entry.scope == "project" else "user"].append(entry)
        elif entry.name in woken:
            groups["file"].append(entry)
    first = "Skills. When one fits the task, load it with Skill before you start:"
    more = "More skills for the Skill tool. They replace any above of the same name:"
    lists = [
        ("built-in skills", first, [entry for entry in built_in if entry.for_model], 15),
        ("user skills", more, groups["user"], 45),
        ("project skills", more, groups["project"], 55),
        ("file skills", "Skills for files that you have touched:", groups["file"], 56),
    ]
    tokens = ctx.settings["skills.listingTokens"]
    return [
        Section(name, f"{heading}\n{lines(entries, tokens)}", "session", order, "skills")
        for name, heading, entries, order in lists
        if entries
    ]


def lines(entries: Sequence[Entry], tokens: int) -> str:
    """A line for each. Past `tokens` the longest descriptions shrink, and at last all go."""
    for characters in _DESCRIPTION_CHARS:
        text = "\n".join(_line(entry, characters) for entry in entries)
        if estimate_tokens(text) <= tokens:
            return text
    return "\n".join(f"- {entry.name}" for entry in entries)


def _line(entry: Entry, characters: int) -> str:
    if entry.state == "name-only" or not entry.description:
        return f"- {entry.name}"
    return f"- {entry.name}: {shortened(entry.description, characters)}"

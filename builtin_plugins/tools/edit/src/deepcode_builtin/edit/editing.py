"""Decides whether an edit has exactly one meaning, and carries it out."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from deepcode_builtin.edit import advice
from deepcode_builtin.edit.matching import Matches, find
from deepcode_sdk import Context, Display, ToolError, ToolResult
from deepcode_sdk.files import Change, Document, Files, Revision, real_name_note

MAX_ORIGINAL_CHARS = 100_000  # a longer file is not copied into the result's data


class Edit(NamedTuple):
    file_path: str
    old_string: str
    new_string: str
    replace_all: bool = False
    snippet_id: str = ""
    expected_occurrences: int = 0

    @property
    def several(self) -> bool:
        return self.replace_all or self.expected_occurrences > 1


def preview(ctx: Context, arguments: Mapping[str, Any]) -> Display:
    files = ctx.get(Files)
    revision, _ = _plan(files, Edit(**{k: v for k, v in arguments.items() if k in Edit._fields}))
    return Display("diff", revision.diff, files.label(revision.after.path))


def edit_file(ctx: Context, edit: Edit) -> ToolResult:
    files = ctx.get(Files)
    revision, (changes, slips) = _plan(files, edit)
    files.save(revision)
    before, label = revision.before, files.label(revision.before.path)
    where = f"line {advice.line_number(before.text, changes[0].start)}"
    if len(changes) > 1:
        where = f"{len(changes)} places, from {where}"
    told = [f"Edited {label} at {where}.", *real_name_note(edit.file_path, before.path)]
    if slips:
        start = changes[0].start
        told.append(f"[old_string matched after {' and '.join(slips)}. The text is now:]")
        told.append(advice.excerpt(revision.after.text, start, start + len(changes[0].text)))
    return ToolResult(
        "\n".join(told),
        summary=f"+{revision.added} -{revision.removed}",
        display=Display("diff", revision.diff, label),
        data={
            "filePath": str(before.path),
            "oldString": edit.old_string,
            "newString": edit.new_string,
            "originalFile": before.text if len(before.text) <= MAX_ORIGINAL_CHARS else None,
            "structuredPatch": revision.patch,
            "replaceAll": edit.several,
        },
    )


def _plan(files: Files, edit: Edit) -> tuple[Revision, Matches]:
    document = files.known(files.resolve(edit.file_path))
    if not edit.old_string:
        if document.text.strip():
            raise ToolError(
                "old_string is empty, and the file is not. To insert, give a neighbouring line as "
                "old_string and repeat it in new_string."
            )
        matches = Matches([Change(0, len(document.text), edit.new_string)])
    else:
        exists = document.data is not None
        matches = _matches(files, document if exists else files.read(document.path), edit)
    revision = files.revise(document, matches.changes)
    if revision.after.data == document.data:
        raise ToolError("Nothing would change: the file already reads as new_string there.")
    return revision, matches


def _matches(files: Files, document: Document, edit: Edit) -> Matches:
    old, new = (text.replace("\r\n", "\n") for text in (edit.old_string, edit.new_string))
    if old == new:
        raise ToolError(
            "old_string and new_string are the same."
            if edit.old_string == edit.new_string
            else "Edit keeps a file's line endings. Convert them with Bash."
        )
    text, whole = document.text, (0, len(document.text))
    span = files.snippet(document, edit.snippet_id) if edit.snippet_id else whole
    matches = find(text, span, old, new, edit.several)
    count, expected = len(matches.changes), edit.expected_occurrences
    if count == 0:
        if span == whole or not (matches := find(text, whole, old, new, edit.several)).changes:
            raise ToolError(advice.not_found(document, old, new))
        problem = f"old_string is not in the snippet {edit.snippet_id}, but it is elsewhere."
    elif expected > 0 and count != expected:
        problem = f"expected_occurrences is {expected}, but old_string has {count}."
    elif count > 1 and not edit.several:
        problem = f"old_string matches {count} places."
    else:
        return matches
    raise ToolError(
        f"{problem} Nothing was changed. Send the edit again with one snippet_id from below, with "
        f"more text in old_string, or with replace_all.\n"
        f"{advice.candidates(files, document, matches.changes)}"
    )

"""Creates a file, or gives one new content in its old encoding and line endings."""

from collections.abc import Mapping
from typing import Any

from deepcode_sdk import Context, Display, ToolError, ToolResult
from deepcode_sdk.files import Change, Files, Revision, real_name_note
from deepcode_sdk.i18n import translator

_ = translator(__file__)


def preview(ctx: Context, arguments: Mapping[str, Any]) -> Display:
    files = ctx.get(Files)
    revision = _revision(files, arguments["file_path"], arguments["content"])
    return Display("diff", revision.diff, files.label(revision.after.path))


def write_file(ctx: Context, name: str, content: str) -> ToolResult:
    files = ctx.get(Files)
    revision = _revision(files, name, content)
    files.save(revision)
    before, after = revision.before, revision.after
    created, label = before.data is None, files.label(after.path)
    notes = real_name_note(name, after.path)
    if after.data != content.encode():
        notes.append(f"[The file's encoding ({after.encoding}) and line endings were kept.]")
    return ToolResult(
        "\n".join([f"{'Created' if created else 'Wrote'} {label}.", *notes]),
        summary=_("new file, +{added}").format(added=revision.added)
        if created
        else f"+{revision.added} -{revision.removed}",
        display=Display("diff", revision.diff, label),
        data={
            "type": "create" if created else "update",
            "filePath": str(after.path),
            "content": content,
            "structuredPatch": [] if created else revision.patch,
        },
    )


def _revision(files: Files, name: str, content: str) -> Revision:
    if name.endswith("/"):
        raise ToolError(f"{name} names a folder. Give the file's name; folders are made as needed.")
    document = files.known(files.resolve(name))
    if document.data:
        content = content.removeprefix("\ufeff")  # the file keeps the mark that it has, or none
    return files.revise(document, [Change(0, len(document.text), content)])

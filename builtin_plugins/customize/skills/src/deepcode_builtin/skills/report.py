"""`/skills` and the doctor's check: what was loaded, from where, and what was skipped and why."""

from deepcode_builtin.skills import skills_of
from deepcode_builtin.skills.catalogue import STATES, Entry
from deepcode_sdk import Context, DeepCodeError, Display
from deepcode_sdk.components import Bundle, find, findings
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.settings_files import change_setting, settings_file
from deepcode_sdk.text import short_path, shortened

_ = translator(__file__)
_KEY = "skillOverrides"


async def command(ctx: Context, arguments: str) -> Display | str:
    name, state = (*arguments.split(maxsplit=1), "", "")[:2]
    if not name:
        return _table(ctx)
    entry = named(ctx, name)
    return override(ctx, entry, state) if state else _details(ctx, entry)


def named(ctx: Context, name: str) -> Entry:
    if (entry := skills_of(ctx).catalogue.find(name)) is None:
        raise DeepCodeError(_("There is no skill {name}. /skills lists them.").format(name=name))
    return entry


async def check(ctx: Context) -> list[Finding]:
    declared = skills_of(ctx).catalogue.declared
    names = ", ".join(entry.name for entry in declared if entry.state != "off")
    found = findings(find(ctx.settings, "skills", ctx.registry.all(Bundle).values()))
    own = Finding("ok", _("Built in, or from plugins: {names}").format(names=names))
    return [own, *found] if names else found


def _table(ctx: Context) -> Display:
    skills = skills_of(ctx)
    rows = [(_("Skill"), _("From"), _("State"), _("Description"))]
    for entry in skills.catalogue.entries.values():
        about = shortened(skills.label(entry).description, 70)
        rows.append((_name(ctx, entry), _place(ctx, entry), _state(entry), about))
    skipped = [
        _("Skipped {path}: {reason}").format(
            path=short_path(each.path, ctx.project), reason=each.reason
        )
        for each in skills.catalogue.skipped
    ]
    advice = _("/skills NAME shows one, and /skills NAME off turns it off.")
    return Display("table", "\n".join([*skipped, advice]), rows=tuple(rows))


def _details(ctx: Context, entry: Entry) -> Display:
    rows = [
        (_("Skill"), _name(ctx, entry)),
        (_("From"), short_path(entry.file.path, ctx.project) if entry.file else _place(ctx, entry)),
        (_("State"), _state(entry)),
        (_("Description"), skills_of(ctx).label(entry).description),
    ]
    rows += [(k, entry.head.text(k)) for k in entry.head.fields if k not in ("name", "description")]
    return Display("table", rows=tuple(rows))


def override(ctx: Context, entry: Entry, state: str) -> str:
    if state not in STATES:
        raise DeepCodeError(_("Choose from: {states}.").format(states=", ".join(STATES)))
    path = settings_file(ctx.settings)
    change_setting(path, _KEY, lambda old: {**(old or {}), entry.name: state})
    ctx.reload(keep_project=True)
    now = skills_of(ctx).catalogue.entries[entry.name]
    text = _("Saved in {path}. {name} is now: {state}")
    return text.format(path=short_path(path, ctx.project), name=entry.name, state=_state(now))


def _name(ctx: Context, entry: Entry) -> str:
    name = skills_of(ctx).commands.get(entry.name)
    return f"/{name}" if name else entry.name


def _state(entry: Entry) -> str:
    if entry.for_model and not entry.for_user:
        return _("model only")
    words = _("on"), _("name only"), _("user only"), _("off")
    return words[STATES.index(entry.state)]


def _place(ctx: Context, entry: Entry) -> str:
    if not entry.file:
        return _("built in") if entry.scope == "built-in" else _("plugin")
    if entry.file.bundle:
        return f"{_('plugin')} {entry.file.bundle.name}"
    return short_path((entry.folder or entry.file.path).parent, ctx.project)

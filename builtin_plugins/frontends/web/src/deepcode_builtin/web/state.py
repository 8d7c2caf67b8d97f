"""What a client shows around the conversation: the pickers, the meters and the lists."""

from contextlib import suppress

from deepcode_builtin.web.wire import Json
from deepcode_sdk import Context, DeepCodeError, Mode, Model, Provider, todos
from deepcode_sdk.context_window import ContextWindow
from deepcode_sdk.cost import Cost
from deepcode_sdk.models import EFFORTS, Models
from deepcode_sdk.permissions import current_mode, next_mode
from deepcode_sdk.sessions import Saved, Sessions
from deepcode_sdk.tasks import Tasks

LEVELS = ("off", "low", "high", "max")


def of_saved(saved: Saved, status: str) -> Json:
    about = {"id": saved.id, "folder": saved.project, "cwd": saved.project}
    return {**about, "title": saved.title, "branch": saved.branch, "status": status}


def of_live(ctx: Context, status: str) -> Json:
    """A part that cannot be made, as with an unknown mode, is left for the turn to report."""
    state = {**of_saved(ctx.get(Sessions).current(), status), "cwd": str(ctx.cwd)}
    state |= {"context": None, "cost": None, "todos": todos.checklist(ctx).rows}
    for part in models, _modes, _context, _cost, _jobs:
        with suppress(DeepCodeError):
            state |= part(ctx)
    return state


def models(ctx: Context) -> Json:
    """With an unknown model the list is still given, so that the user can pick another."""
    served = [(p.name, model) for p in ctx.registry.all(Provider).values() for model in p.models]
    chosen = {"model": ctx.settings["model"], "effort": "high", "images": False}
    with suppress(DeepCodeError):
        now = ctx.get(Models).choose()
        served.append((now.provider, now.model))
        effort = next(level for level in LEVELS if EFFORTS[level] == now.effort)
        name = f"{now.provider}:{now.model.id}"
        chosen = {"model": name, "effort": effort, "images": now.model.images}
    listed = {(provider, model.id): _model(provider, model) for provider, model in served}
    return {**chosen, "models": list(listed.values()), "efforts": LEVELS}


def _model(provider: str, model: Model) -> Json:
    names = {"value": f"{provider}:{model.id}", "name": model.id, "provider": provider}
    return {**names, "window": model.context_window, "images": model.images}


def _modes(ctx: Context) -> Json:
    modes = [
        {"name": mode.name, "description": mode.description, "asks": mode.otherwise == "ask"}
        for mode in ctx.registry.all(Mode).values()
    ]
    return {"mode": current_mode(ctx).name, "modes": modes, "next_mode": next_mode(ctx)}


def _context(ctx: Context) -> Json:
    return {"context": ctx.get(ContextWindow).fill()._asdict()}


def _cost(ctx: Context) -> Json:
    cost = ctx.get(Cost)
    spent = cost.session()
    texts = {"text": cost.format(spent), "today": cost.format(cost.today())}
    return {"cost": {**spent._asdict(), **texts, "hit_rate": spent.hit_rate}}


def _jobs(ctx: Context) -> Json:
    jobs = tasks.jobs() if (tasks := ctx.find(Tasks)) else ()
    fields = "id", "kind", "title", "status"
    return {"jobs": [{name: getattr(job, name) for name in fields} for job in jobs]}

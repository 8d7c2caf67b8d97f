"""Resolves the names of models and efforts."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from deepcode_builtin.models import MODEL_VARIABLE
from deepcode_sdk import Context, DeepCodeError, Model, Provider, Usage
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import EFFORTS, ModelChoice, Tariff

_ = translator(__file__)
TIERS = ("haiku", "sonnet", "opus", "fable")
MAX_SUGGESTIONS = 8
_THIS_RUN = ("variable", "flag", "session")


class Chooser:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def choose(self, name: str = "", effort: str = "") -> ModelChoice:
        providers = list(self._ctx.registry.all(Provider).values())
        if not providers:
            raise DeepCodeError(_("No enabled plugin provides a model. See: deepcode plugin list"))
        names = (given.strip().removesuffix("[1m]") for given in (*self._names(), name))
        choice = _last_of([n for n in names if n.lower() not in ("", "inherit")], providers)
        return choice._replace(effort=self._effort(effort, implied=choice.effort))

    def price(self, usage: Usage, choice: ModelChoice | None = None) -> Usage:
        choice = choice or self.choose()
        tariff = self._ctx.registry.find(Tariff, choice.provider)
        return tariff.price(self._ctx.settings, choice.model.id, usage) if tariff else usage

    def _names(self) -> Iterator[str]:
        """Each name that was given for the model, from the weakest to this session's own."""
        *children, root = self._ctx.lineage
        yield root.settings["default_model"]
        sources = root.settings.sources("model")
        yield from (name for name, layer in sources if layer.scope not in _THIS_RUN)
        credentials = root.find(Credentials)
        if credentials and (variable := credentials.variable(MODEL_VARIABLE)):
            yield variable.value
        yield from (name for name, layer in sources if layer.scope in _THIS_RUN)
        for child in reversed(children):
            own = (
                name for name, layer in child.settings.sources("model") if layer.scope == "session"
            )
            yield from own

    def _effort(self, level: str, implied: str) -> str:
        settings = self._ctx.settings
        if level:
            return effort_of(level)
        sources, always = settings.sources("effortLevel"), settings["alwaysThinkingEnabled"]
        thinks, scope = _thinking_flag(settings.options), sources[-1][1].scope if sources else ""
        if thinks is False and scope != "session":
            return "none"
        always = thinks or always
        if scope in _THIS_RUN:
            return effort_of(settings["effortLevel"])
        effort = effort_of(settings["effortLevel"])
        if implied and "none" in (implied, effort):
            effort = implied
        elif always is False and not sources and not implied:
            effort = "none"
        return "high" if always and effort == "none" else effort


def _thinking_flag(options: Mapping[str, Any]) -> bool | None:
    """Whether Claude Code's flags turn thinking on or off. DeepSeek has no budget for it."""
    if "thinking" in options:
        return bool(options["thinking"] != "disabled")
    if (tokens := options.get("max_thinking_tokens")) is None:
        return None
    if not tokens.isdecimal():
        raise DeepCodeError(_("--max-thinking-tokens must be a whole number."))
    return int(tokens) > 0


def effort_of(level: str) -> str:
    if (effort := EFFORTS.get(level.strip().lower())) is None:
        text = _("There is no effort {level!r}. Use off, low, medium, high, xhigh or max.")
        raise DeepCodeError(text.format(level=level))
    return effort


def unknown_model(name: str, providers: Sequence[Provider]) -> DeepCodeError:
    from difflib import get_close_matches

    ids = dict.fromkeys(model.id for provider in providers for model in provider.models)
    text = _(
        "There is no model {name}. Choose one of {known}. To use one that is not listed, put its"
        " provider in front: {forms}"
    )
    forms = ", ".join(f"{provider.name}:{name}" for provider in providers)
    known = ", ".join(get_close_matches(name, ids, MAX_SUGGESTIONS, cutoff=0))
    return DeepCodeError(text.format(name=name, known=known, forms=forms))


def _last_of(names: Sequence[str], providers: Sequence[Provider]) -> ModelChoice:
    """The choice for the last name, with the effort that the name implies, if it implies one.

    A tier is looked up where the names before it lead, so that a sub-agent's `haiku` stays with
    the provider that the user chose.
    """
    first = providers[0]
    if not names or names[-1].lower() == "default":
        return ModelChoice(first.name, first.models[0], "")
    *before, name = names
    by_name, tier = {provider.name: provider for provider in providers}, _tier(name)
    prefix, _colon, rest = name.partition(":")
    if name.lower() != tier and (
        found := next(filter(None, (_served(p, name) for p in providers)), None)
    ):
        return found
    if home := by_name.get(prefix):
        return _served(home, rest or home.models[0].id) or _unlisted(home, rest)
    if tier:
        current = _last_of(before, providers)
        return _served(by_name[current.provider], tier) or current
    # A relay may have models that no catalogue lists. But a slip in the name of a local model
    # must not send the work to another service.
    if len(providers) == 1 and (not rest or first.name in name.lower()):
        return _unlisted(first, name)
    raise unknown_model(name, providers)


def _unlisted(provider: Provider, name: str) -> ModelChoice:
    like = provider.models[0]
    return ModelChoice(provider.name, Model(name, like.context_window, like.max_output), "")


def _tier(name: str) -> str:
    """The tier that one of Claude's names stands for, or nothing."""
    name = name.lower()
    if name.startswith("claude") or name in (*TIERS, "opusplan"):
        return next((tier for tier in TIERS if tier in name), "sonnet")
    return ""


def _served(provider: Provider, name: str) -> ModelChoice | None:
    name = name.lower()
    by_id = (model for model in provider.models if model.id.lower() == name)
    by_alias = (m for m in provider.models if any(fnmatchcase(name, a.lower()) for a in m.aliases))
    model = next(by_id, None) or next(by_alias, None)
    return ModelChoice(provider.name, model, model.efforts.get(name, "")) if model else None

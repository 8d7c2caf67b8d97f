"""Resolves the names of models and efforts."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from deepcode_sdk import Context, DeepCodeError, Model, Provider, Usage
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import EFFORTS, ModelChoice, Tariff

_ = translator(__file__)
TIERS = ("haiku", "sonnet", "opus", "fable")
_THIS_RUN = ("variable", "flag", "session")


class Chooser:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def choose(self, name: str = "", effort: str = "") -> ModelChoice:
        providers = list(self._ctx.registry.all(Provider).values())
        if not providers:
            raise DeepCodeError(_("No enabled plugin provides a model. See: deepcode plugin list"))
        choice = ModelChoice(providers[0].name, providers[0].models[0], "")
        default = choice
        # Each name is read in the light of the one before it, so that a sub-agent's `haiku` stays
        # with the provider which the user chose.
        for wanted in (*self._names(), name):
            wanted = wanted.strip().removesuffix("[1m]")
            if wanted.lower() == "default":
                choice = default
            elif wanted.lower() not in ("", "inherit"):
                choice = _resolve(wanted, choice, providers)
        return choice._replace(effort=self._effort(effort, implied=choice.effort))

    def price(self, usage: Usage, choice: ModelChoice | None = None) -> Usage:
        choice = choice or self.choose()
        tariff = self._ctx.registry.find(Tariff, choice.provider)
        return tariff.price(self._ctx.settings, choice.model.id, usage) if tariff else usage

    def _names(self) -> Iterator[str]:
        for ctx in reversed(self._ctx.lineage):
            yield ctx.settings["model"]

    def _effort(self, level: str, implied: str) -> str:
        settings = self._ctx.settings
        if level:
            return effort_of(level)
        sources, always = settings.sources("effortLevel"), settings["alwaysThinkingEnabled"]
        if sources and sources[-1][1].scope in _THIS_RUN:
            return effort_of(settings["effortLevel"])
        effort = effort_of(settings["effortLevel"])
        if implied and "none" in (implied, effort):
            effort = implied
        elif always is False and not sources and not implied:
            effort = "none"
        return "high" if always and effort == "none" else effort


def effort_of(level: str) -> str:
    if (effort := EFFORTS.get(level.strip().lower())) is None:
        text = _("There is no effort {level!r}. Use off, low, medium, high, xhigh or max.")
        raise DeepCodeError(text.format(level=level))
    return effort


def _resolve(name: str, current: ModelChoice, providers: Sequence[Provider]) -> ModelChoice:
    """The choice for `name`, with the effort that the name implies, if it implies one."""
    home = next(provider for provider in providers if provider.name == current.provider)
    tier = _tier(name)
    for provider in (home,) if name.lower() == tier else (home, *providers):
        if found := _served(provider, name):
            return found
    if tier:
        return _served(home, tier) or current
    prefix, _colon, rest = name.partition(":")
    if named := next((provider for provider in providers if provider.name == prefix), None):
        if found := _served(named, rest or named.models[0].id):
            return found
        home, name = named, rest
    # A service may have models that no catalogue lists; if not, its refusal names those it has.
    like = home.models[0]
    return ModelChoice(home.name, Model(name, like.context_window, like.max_output), "")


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

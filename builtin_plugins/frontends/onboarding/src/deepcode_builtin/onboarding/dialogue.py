"""The questions that lead to a working model, for a session and for `deepcode setup` alike."""

import re
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from deepcode_sdk import Choice, Context, DeepCodeError, ModelError, Provider, Question
from deepcode_sdk.context_window import short
from deepcode_sdk.credentials import DEEPSEEK_KEY, KEYS_PAGE, Account, Credentials, tidy_key
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models
from deepcode_sdk.protocol import Answer
from deepcode_sdk.settings_files import change_setting, settings_file

_ = translator(__file__)
_TOP_UP_PAGE = "https://platform.deepseek.com/top_up"


class Dialogue:
    """A dismissed question ends it, and what was saved before stays saved."""

    def __init__(
        self,
        ctx: Context,
        ask: Callable[[Question], Awaitable[Answer | None]],
        say: Callable[[str], None],
    ) -> None:
        self._ctx, self._ask, self._say = ctx, ask, say

    async def run(self) -> bool:
        """Returns whether anything was saved."""
        ways = [Choice("deepseek", _("Enter a DeepSeek API key"), KEYS_PAGE)]
        if "providers" in self._ctx.settings.declared:
            about = _("A relay, Ollama, vLLM or any other OpenAI-compatible service")
            ways.append(Choice("other", _("Use another provider"), about))
        ways.append(Choice("later", _("Not now"), _("To see it work without a key: deepcode demo")))
        match await self._choose(_("How should DeepCode reach a model?"), *ways):
            case "deepseek":
                return await self._deepseek()
            case "other":
                return await self._other_provider()
        return False

    async def check(self, key: str) -> None:
        """Raises `ModelError` unless DeepSeek accepts the key."""
        balance = await self._ctx.get(Account).balance(key)
        if balance is None:
            return self._say(_("The key works."))
        left = ", ".join(f"{amount:.2f} {currency}" for currency, amount in balance.amounts.items())
        if balance.available:
            return self._say(_("The key works. Balance: {left}").format(left=left))
        text = _("The key works, but the balance is used up ({left}). Top up at {page}")
        return self._say(text.format(left=left or "0", page=_TOP_UP_PAGE))

    async def save_key(self, key: str) -> None:
        credentials = self._ctx.get(Credentials)
        where = await credentials.save(DEEPSEEK_KEY, key)
        self._say(_("The key is saved in {where}.").format(where=where))
        if (used := await credentials.key()) and used.value != key:
            text = _("Another key, from {source}, comes first. Remove it to use the saved one.")
            self._say(text.format(source=used.source))

    def save_model(self, name: str) -> None:
        ctx = self._ctx
        self._save("model", lambda old: name)
        layer = ctx.settings.sources("model")[-1][1]
        if ctx.settings["model"] != name and layer.scope != "session":
            text = _("{source} names another model, which comes first at each start.")
            self._say(text.format(source=layer.name))
        ctx.configure("model", name)
        self._say(_("The model is {name}. /model changes it.").format(name=name))

    async def _deepseek(self) -> bool:
        text = _("Paste your API key. You can make one at {page}").format(page=KEYS_PAGE)
        problem = ""
        while key := await self._enter(f"{problem}\n{text}".strip(), tidy_key, secret=True):
            try:
                await self.check(key)
            except DeepCodeError as error:
                if isinstance(error, ModelError) and error.kind == "auth":
                    problem = _("That key was refused. Check that you copied all of it.")
                    continue
                again, keep = Choice("again", _("Try again")), Choice("keep", _("Save it anyway"))
                unchecked = _("The key could not be checked. {error}").format(error=error)
                problem, choice = "", await self._choose(unchecked, again, keep)
                if choice == again.id:
                    continue
                if choice != keep.id:
                    break
            await self.save_key(key)
            await self._choose_model()
            return True
        return False

    async def _choose_model(self) -> None:
        ctx = self._ctx
        if ctx.settings["model"] and ctx.get(Models).choose().provider == "deepseek":
            return
        choices: list[Choice] = []
        for model in ctx.registry.all(Provider)["deepseek"].models:
            facts = [_("the default")] if not choices else []
            facts.append(_("{size} tokens of context").format(size=short(model.context_window)))
            facts.append(_("sees images") if model.images else _("text only"))
            choices.append(Choice(model.id, model.id, _(", ").join(facts)))
        if name := await self._choose(_("Which model?"), *choices):
            self.save_model(name)

    async def _other_provider(self) -> bool:
        address = _("The service's address, as http://localhost:11434/v1")
        if not (url := await self._enter(address, _address)):
            return False
        if not (model := await self._enter(_("The model's id, as qwen3:8b"), _model_id)):
            return False
        yes, no = Choice("yes", _("Yes")), Choice("no", _("No"))
        needed = await self._choose(_("Does it need an API key?"), yes, no)
        key = needed == yes.id and await self._enter(_("Paste its key."), tidy_key, secret=True)
        if not key and needed != no.id:
            return False
        # The name is the host's, so that a key saved for one service never goes to another.
        name = re.sub(r"[^\w.]+", "-", urlsplit(url).netloc).strip("-")
        name += "-relay" * (name == "deepseek")
        if key:
            where = await self._ctx.get(Credentials).save(f"provider:{name}", key)
            self._say(_("The key is saved in {where}.").format(where=where))
        self._save("providers", lambda old: _with_entry(old or [], name, url, model))
        self.save_model(f"{name}:{model}")
        return True

    def _save(self, key: str, change: Callable[[Any], Any]) -> None:
        change_setting(settings_file(self._ctx.settings), key, change)
        self._ctx.reload(keep_project=True)

    async def _choose(self, text: str, *choices: Choice) -> str:
        answer = await self._ask(Question(text, choices, _("Setup")))
        return "".join(answer.choices[:1]) if answer else ""

    async def _enter(self, text: str, read: Callable[[str], str], secret: bool = False) -> str:
        problem = ""
        while answer := await self._ask(Question(problem + text, (), _("Setup"), secret=secret)):
            try:
                return read(answer.text.strip())
            except DeepCodeError as error:
                problem = f"{error}\n"
        return ""


def _address(text: str) -> str:
    try:
        parts = urlsplit(text)
        plain = not re.search(r"[\s@?#]", text) and parts.port != 0
        if plain and parts.scheme in ("http", "https") and parts.hostname:
            return text.rstrip("/").removesuffix("/chat/completions")
    except ValueError:
        pass
    raise DeepCodeError(_("Write it as http://host:port/path or https://host/path, with no key."))


def _model_id(text: str) -> str:
    if len(text.split()) != 1:
        raise DeepCodeError(_("A model's id is one word."))
    return text


def _with_entry(entries: list[Any], name: str, url: str, model: str) -> list[Any]:
    """An entry of the same name keeps what the user has added to it, such as prices."""
    for entry in entries:
        if isinstance(entry, dict) and entry.get("name") == name:
            entry["baseURL"], models = url, entry.setdefault("models", [])
            if isinstance(models, list) and model not in models:
                models.append(model)
            return entries
    return [*entries, {"name": name, "baseURL": url, "models": [model]}]

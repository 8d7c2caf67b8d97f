"""Checks the entry that says how to reach a server, and fills in its variables."""

import re
import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.redaction import redacted

_ = translator(__file__)
MIN_TIMEOUT_MS = 1_000
_TRANSPORTS = {"stdio": "stdio", "sse": "sse", "http": "http", "streamablehttp": "http"}
_VARIABLE = re.compile(r"\$\{(?:env:)?([A-Za-z_][\w.-]*)(?::-([^}]*))?\}")


class OAuth(NamedTuple):
    client_id: str = ""
    client_secret: str = ""
    callback_port: int = 0
    scopes: tuple[str, ...] = ()
    metadata_url: str = ""


class Entry(NamedTuple):
    """`timeout` is in milliseconds. `unset` names the variables that had no value."""

    transport: str
    argv: tuple[str, ...] = ()
    env: Mapping[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: Mapping[str, str] = {}
    headers_helper: str = ""
    oauth: OAuth = OAuth()
    timeout: float = 0
    always_load: bool = False
    unset: tuple[str, ...] = ()


def target(written: Any) -> str:
    """The command or URL of an entry, sound or not, as it was written but without secrets."""
    if not isinstance(written, Mapping):
        return ""
    parts = written.get("command"), written.get("args")
    words = [str(w) for part in parts if part for w in (part if isinstance(part, list) else [part])]
    return " ".join(filter(None, [*redacted(words), redacted(str(written.get("url") or ""))]))


def parse(written: Any, variables: Mapping[str, str] | None = None) -> Entry:
    """Raises `DeepCodeError`. Without `variables`, what depends on them is taken on faith."""
    if not isinstance(written, Mapping):
        raise DeepCodeError(_('Its entry must be an object, as {"command": "…"}.'))
    fields = _Fields(written, variables)
    url = fields.text("url").strip()
    usual = "stdio" if not url else "sse" if re.search(r"/sse/?(\?|$)", url) else "http"
    kind = fields.text("type") or fields.text("transport") or usual
    if (transport := _TRANSPORTS.get(re.sub("[-_ ]", "", kind).lower())) is None:
        raise DeepCodeError(_("Its type is {kind}. Use stdio, http or sse.").format(kind=kind))
    # Other clients count this in seconds, and Claude Code too ignores such a value.
    timeout = written_ms if (written_ms := fields.number("timeout")) >= MIN_TIMEOUT_MS else 0
    entry = Entry(transport, timeout=timeout, always_load=fields.flag("alwaysLoad"))
    if transport == "stdio":
        entry = entry._replace(argv=_argv(fields), env=fields.table("env"), cwd=fields.text("cwd"))
    else:
        helper = fields.text("headersHelper", expand=False)  # the shell expands it, safely
        entry = entry._replace(
            url=url, headers=fields.table("headers"), headers_helper=helper, oauth=_oauth(fields)
        )
        if (variables is not None or "${" not in url) and not _is_address(url):
            raise DeepCodeError(_("Its url must be an address such as https://example.com/mcp."))
    return entry._replace(unset=tuple(dict.fromkeys(fields.unset)))


def _argv(fields: "_Fields") -> tuple[str, ...]:
    command, arguments = fields.text("command"), fields.words("args")
    if not command.strip():
        raise DeepCodeError(_("Its entry needs a command, or a url."))
    # People paste a whole command line here. A path may have spaces, but starts with a folder.
    if not arguments and "/" not in command.split()[0]:
        try:
            return tuple(shlex.split(command))
        except ValueError:
            pass
    return (command, *arguments)


def _oauth(outer: "_Fields") -> OAuth:
    fields = outer.inner("oauth")
    if (port := int(fields.number("callbackPort"))) > 65535:
        raise _wrong("callbackPort", _("a port number"))
    scopes = fields.text("scopes").split() if fields.is_text("scopes") else fields.words("scopes")
    client = fields.text("clientId"), fields.text("clientSecret")
    return OAuth(*client, port, tuple(scopes), fields.text("clientMetadataUrl"))


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _wrong(key: str, kind: str) -> DeepCodeError:
    return DeepCodeError(_("Its {key} must be {kind}.").format(key=key, kind=kind))


class _Fields:
    def __init__(self, values: Mapping[str, Any], variables: Mapping[str, str] | None) -> None:
        self._values = {key: value for key, value in values.items() if value is not None}
        self._variables = variables
        self.unset: list[str] = []

    def is_text(self, key: str) -> bool:
        return isinstance(self._values.get(key), str)

    def text(self, key: str, expand: bool = True) -> str:
        value: str = self._get(key, str, "", _("a string"))
        return self._filled(key, value) if expand else value

    def flag(self, key: str) -> bool:
        return bool(self._get(key, bool, False, _("true or false")))

    def number(self, key: str) -> float:
        value: float = self._get(key, int | float, 0, _("a number, without quotes"))
        if not 0 <= value < 1e12:
            raise _wrong(key, _("a number"))
        return value

    def words(self, key: str) -> list[str]:
        return [self._filled(key, item) for item in self._get(key, list, [], _("a list"))]

    def table(self, key: str) -> dict[str, str]:
        return {name: self._filled(key, value) for name, value in self.inner(key)._values.items()}

    def inner(self, key: str) -> "_Fields":
        fields = _Fields(self._get(key, Mapping, {}, _("an object")), self._variables)
        fields.unset = self.unset
        return fields

    def _get(self, key: str, kind: Any, default: Any, name: str) -> Any:
        if not isinstance(value := self._values.get(key, default), kind):
            raise _wrong(key, name)
        return value

    def _filled(self, key: str, value: Any) -> str:
        if isinstance(value, bool | int | float):
            return str(value).lower()
        if not isinstance(value, str):
            raise _wrong(key, _("made of strings"))
        return _VARIABLE.sub(self._value, value)

    def _value(self, match: re.Match[str]) -> str:
        if self._variables is None:
            return match[0]
        value = self._variables.get(match[1])
        if match[2] is not None:
            return value or match[2]
        if value is None:
            self.unset.append(match[1])
        return match[0] if value is None else value

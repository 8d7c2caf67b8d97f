"""The `http` handler: posts the event to a URL."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from deepcode_builtin.hooks.answers import from_text
from deepcode_sdk import Context, DeepCodeError, http
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Shell

_ = translator(__file__)
MAX_BODY_BYTES = 16_000_000


async def run(ctx: Context, hook: Mapping[str, Any], event: Mapping[str, Any]) -> Mapping[str, Any]:
    import httpx

    body, patterns = bytearray(), ctx.settings["allowedHttpHookUrls"]
    try:
        url = httpx.URL(hook["url"])
        if patterns is not None and not any(_covers(str(each), str(url)) for each in patterns):
            raise DeepCodeError(_("its address is not in allowedHttpHookUrls"))
        content = json.dumps(event, default=str)
        headers = {b"Content-Type": b"application/json", **_headers(ctx, hook)}
        # No redirect is followed: it could lead the headers to an address that is not allowed.
        async with (
            http.client(ctx.settings, timeout=None) as client,
            client.stream("POST", url, content=content, headers=headers) as response,
        ):
            response.raise_for_status()
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise DeepCodeError(
                        _("its answer is over {n:,} bytes").format(n=MAX_BODY_BYTES)
                    )
    except httpx.HTTPError as error:
        raise DeepCodeError(http.explain(error)) from None
    except httpx.InvalidURL as error:
        raise DeepCodeError(str(error)) from None
    return from_text(body.decode(errors="replace"), event["hook_event_name"])


def _covers(pattern: str, url: str) -> bool:
    """A `*` in the host cannot reach into the path, or `*.x.com` would cover `e.org/.x.com`."""
    scheme, _separator, rest = pattern.rpartition("://")
    host, slash, path = rest.partition("/")
    parts = urlsplit(url)
    place = parts.netloc.rpartition("@")[2] if ":" in host or scheme else parts.hostname or ""
    target = f"{parts.path.removeprefix('/')}?{parts.query}".removesuffix("?")
    wanted = [
        (scheme or "*", parts.scheme),
        (host.lower(), place),
        (path if slash else "*", target),
    ]
    return all(re.fullmatch(re.escape(glob).replace(r"\*", ".*"), text) for glob, text in wanted)


def _headers(ctx: Context, hook: Mapping[str, Any]) -> dict[bytes, bytes]:
    """A variable that is not allowed is empty. DeepCode's own credentials never are."""
    permitted, environment = ctx.settings["httpHookAllowedEnvVars"], ctx.get(Shell).environment()
    names = [n for n in hook.get("allowedEnvVars", ()) if permitted is None or n in permitted]

    def value(match: re.Match[str]) -> str:
        return environment.get(name, "") if (name := match[1] or match[2]) in names else ""

    written = hook.get("headers", {}).items()
    filled = {key: re.sub(r"\$\{(\w+)\}|\$([A-Za-z_]\w*)", value, str(t)) for key, t in written}
    return {k.encode(): re.sub(r"[\r\n\0]", "", v).strip().encode() for k, v in filled.items()}

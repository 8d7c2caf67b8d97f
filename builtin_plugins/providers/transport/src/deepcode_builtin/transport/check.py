"""Tells `deepcode doctor` whether the proxy and the certificates can be used."""

from collections.abc import Sequence

from deepcode_sdk import Context, DeepCodeError, http
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator

_ = translator(__file__)


async def run(ctx: Context) -> Sequence[Finding]:
    try:
        http.ssl_context(ctx.settings)
        proxy = http.proxy_for("https://example.com")
    except DeepCodeError as error:
        return [Finding("error", str(error))]
    if proxy is None:
        return [Finding("ok", _("No proxy is used."))]
    return [
        Finding("ok", _("HTTPS goes through the proxy {proxy}.").format(proxy=http.shown(proxy)))
    ]

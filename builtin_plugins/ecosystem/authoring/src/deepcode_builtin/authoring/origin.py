"""Where a plugin's project gets DeepCode from: never an index, as it is published on none."""

import json
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator

_ = translator(__file__)
DISTRIBUTION = "deepcode-cli"
Origin = dict[str, str]
"""An entry of uv's `[tool.uv.sources]`."""


def of_this_copy() -> Origin:
    """From the record that installers keep (PEP 610)."""
    try:
        record = json.loads(distribution(DISTRIBUTION).read_text("direct_url.json") or "")
        url, git = record["url"], record.get("vcs_info")
    except (PackageNotFoundError, ValueError, KeyError):
        problem = _(
            "This copy of DeepCode does not say where it came from. Name a folder, a wheel or"
            " git+URL with --deepcode."
        )
        raise DeepCodeError(problem) from None
    return {"git": _without_password(url), "rev": git["commit_id"]} if git else parse(url)


def parse(text: str) -> Origin:
    parts = urlsplit(text.removeprefix("git+"))
    if text.startswith("git+"):
        path, _at, revision = parts.path.partition("@")
        url = _without_password(parts._replace(path=path).geturl())
        return {"git": url, "rev": revision} if revision else {"git": url}
    if parts.scheme in ("http", "https"):
        return {"url": _without_password(text)}
    place = Path(unquote(parts.path) if parts.scheme == "file" else text).expanduser().resolve()
    if not place.exists():
        problem = _("DeepCode is not at {path}. Name a folder, a wheel or git+URL with --deepcode.")
        raise DeepCodeError(problem.format(path=place))
    return {"path": str(place)}


def url(origin: Origin) -> str:
    """As pip wants it, after `deepcode-cli @`."""
    if "git" in origin:
        return f"git+{origin['git']}" + (f"@{origin['rev']}" if "rev" in origin else "")
    return origin.get("url") or Path(origin["path"]).as_uri()


def _without_password(address: str) -> str:
    """The project will be published, and a token in the address with it."""
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https"):
        return address
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

"""Verifies sigstore bundles and PEP 740 attestations, and checks who made them."""

import asyncio
import json
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.resources import as_file, files
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from deepcode_builtin.installer.job import Job
from deepcode_builtin.installer.trees import file_hash
from deepcode_sdk import DeepCodeError, Settings
from deepcode_sdk.i18n import translator

if TYPE_CHECKING:
    from cryptography.x509 import Certificate
    from sigstore.verify import Verifier

_ = translator(__file__)
REFRESH_SECONDS = 15
SUFFIXES = (".sigstore.json", ".sigstore", ".publish.attestation")
_ISSUERS = {
    "https://github.com/": "https://token.actions.githubusercontent.com",
    "https://gitlab.com/": "https://gitlab.com",
}
_FULCIO = "1.3.6.1.4.1.57264.1."
_ISSUER, _COMMIT, _WORKFLOW = "1", "13", "18"


class Signer(NamedTuple):
    """An address, or a workflow without its ref, which changes with each release.

    As an expectation, `identity` may also be a repository, and then covers all its workflows.
    """

    identity: str = ""
    issuer: str = ""

    def __str__(self) -> str:
        return f"{self.identity} ({self.issuer})" if self.identity else _("nobody")

    def covers(self, other: "Signer") -> bool:
        ours, theirs = self.identity.lower().rstrip("/"), other.identity.lower()
        return self.issuer == other.issuer and (ours == theirs or theirs.startswith(f"{ours}/"))


def expect(identity: str, issuer: str = "") -> Signer:
    """The signer that a repository, a workflow or an address stands for."""
    identity = _without_ref(re.sub(r"^gh:", "https://github.com/", identity))
    issuer = issuer or next((v for k, v in _ISSUERS.items() if identity.startswith(k)), "")
    if identity and not issuer:
        problem = _("The signer {identity} needs an issuer too: anybody can claim a name.")
        raise DeepCodeError(problem.format(identity=identity))
    return Signer(identity, issuer)


async def beside(job: Job, url: str) -> bytes | None:
    """The signature that is published next to a file."""
    address, mark, query = url.partition("?")
    for suffix in SUFFIXES:
        if signature := await job.read(f"{address}{suffix}{mark}{query}"):
            return signature
    return None


async def verify(
    job: Job, path: Path, signature: bytes, expected: Signer, ref: str = ""
) -> tuple[Signer, str]:
    """Who signed the file, and from which commit. A bad signature or another signer is fatal, and
    so is a workflow that did not run for `ref`, if that is given."""
    job.say(_("Verifying the signature of {name}").format(name=path.name))
    verifier, stale = await asyncio.to_thread(_verifier, job.settings)
    if stale:
        warning = _("sigstore's trust root could not be refreshed, so the packaged one is used.")
        job.ctx.notify(warning, "warning")
    try:
        signer, commit, ran_for = _verify(verifier, path, signature)
    except Exception as error:  # for a malformed bundle, sigstore lets its parsers' errors through
        problem = _("The signature of {name} is not valid: {reason}. Nothing was changed.")
        reason = str(error).partition("\n")[0].rstrip(".")[:300] or type(error).__name__
        raise DeepCodeError(problem.format(name=path.name, reason=reason)) from None
    if expected.identity and not expected.covers(signer):
        problem = _("{name} is signed by {signer}, not by {expected}. Nothing was changed.")
        raise DeepCodeError(problem.format(name=path.name, signer=signer, expected=expected))
    if ref and ran_for != ref:
        problem = _("{name} is signed by {signer}, not by {expected}. Nothing was changed.")
        found, wanted = (f"{signer.identity}@{each}" for each in (ran_for, ref))
        raise DeepCodeError(problem.format(name=path.name, signer=found, expected=wanted))
    return signer, commit


def _verify(verifier: "Verifier", path: Path, signature: bytes) -> tuple[Signer, str, str]:
    from cryptography import x509
    from sigstore.models import Bundle
    from sigstore.verify.policy import Identity

    document = json.loads(signature)
    if "envelope" in document:
        document = _as_bundle(document)
    bundle = Bundle.from_json(json.dumps(document))
    claims = _claims(certificate := bundle.signing_certificate)
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    # This proves what the certificate claims. The caller judges whether that is the right signer.
    policy = Identity(identity=(name := str(names[0].value)), issuer=claims[_ISSUER])
    if "dsseEnvelope" not in document:
        verifier.verify_artifact(path.read_bytes(), bundle, policy)
    else:
        kind, payload = verifier.verify_dsse(bundle, policy)
        subjects = json.loads(payload)["subject"] if kind == "application/vnd.in-toto+json" else []
        named = [s["digest"] for s in subjects if Path(s["name"]).name.lower() == path.name.lower()]
        if file_hash(path) not in (digest.get("sha256") for digest in named):
            raise ValueError(_("it is for another file"))
    # Any repository can call a reusable workflow and get its name, so the caller's name counts.
    workflow = claims.get(_WORKFLOW, name)
    signer = Signer(_without_ref(workflow), claims[_ISSUER])
    return signer, claims.get(_COMMIT, ""), workflow.partition("@")[2]


def _as_bundle(attestation: Mapping[str, Any]) -> dict[str, Any]:
    material, envelope = attestation["verification_material"], attestation["envelope"]
    return {
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": {
            "certificate": {"rawBytes": material["certificate"]},
            "tlogEntries": material["transparency_entries"],
        },
        "dsseEnvelope": {
            "payload": envelope["statement"],
            "payloadType": "application/vnd.in-toto+json",
            "signatures": [{"sig": envelope["signature"]}],
        },
    }


def _claims(certificate: "Certificate") -> dict[str, str]:
    """Fulcio's extensions by their last number. All but the oldest are DER strings."""
    claims = {}
    for extension in certificate.extensions:
        number = extension.oid.dotted_string.removeprefix(_FULCIO)
        if number in (_ISSUER, _COMMIT, _WORKFLOW):
            value = extension.value.value
            start = 0 if number == _ISSUER else 2 + max(0, value[1] - 128)
            claims[number] = value[start:].decode()
    return claims


def _without_ref(identity: str) -> str:
    return identity.partition("@")[0] if identity.startswith("https://") else identity


def _verifier(settings: Settings) -> tuple["Verifier", bool]:
    """The verifier, and whether its root should have been refreshed and was not."""
    from sigstore.errors import Error
    from sigstore.models import TrustedRoot
    from sigstore.verify import Verifier

    if named := settings["plugins.trustRoot"]:
        try:
            root = TrustedRoot.from_file(str(Path(named).expanduser()))
            return Verifier(trusted_root=root), False
        except (OSError, ValueError, Error):
            problem = _("plugins.trustRoot names {path}, which is no sigstore trusted_root.json.")
            raise DeepCodeError(problem.format(path=named)) from None
    if not settings["offline"] and (public := _public()):
        return public, False
    # Not `production(offline=True)`, which believes whatever is in the user's cache folder.
    store = files("sigstore._store") / quote("https://tuf-repo-cdn.sigstore.dev", safe="")
    with as_file(store / "trusted_root.json") as path:
        return Verifier(trusted_root=TrustedRoot.from_file(str(path))), not settings["offline"]


@cache
def _public() -> "Verifier | None":
    """In a thread that can be left behind: some networks drop the packets and never answer."""
    from sigstore.errors import Error
    from sigstore.verify import Verifier

    found: list[Verifier] = []

    def refresh() -> None:
        with suppress(OSError, Error):
            found.append(Verifier.production())

    (thread := threading.Thread(target=refresh, daemon=True)).start()
    thread.join(REFRESH_SECONDS)
    return found[0] if found else None

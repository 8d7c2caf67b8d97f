"""A certificate authority and two logs of our own, whose bundles sigstore's verifier accepts."""

import base64
import hashlib
import json
import struct
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

ACTIONS = "https://token.actions.githubusercontent.com"
IN_TOTO = "application/vnd.in-toto+json"
COMMIT = "c0ffee" + "0" * 34
DER, PEM = serialization.Encoding.DER, serialization.Encoding.PEM


def workflow(repository, file="publish.yml", ref="v1"):
    return f"https://github.com/{repository}/.github/workflows/{file}@refs/tags/{ref}"


def b64(data):
    return base64.b64encode(data).decode()


def sha256(data):
    return hashlib.sha256(data).digest()


def canonical(data):
    return json.dumps(data, sort_keys=True, separators=(",", ":")).encode()


def der(tag, data):
    size = len(data)
    return bytes([tag, size] if size < 128 else [tag, 0x81, size]) + data


def usage(*granted):
    names = ("digital_signature", "content_commitment", "key_encipherment", "data_encipherment")
    names += ("key_agreement", "key_cert_sign", "crl_sign", "encipher_only", "decipher_only")
    return x509.KeyUsage(**{name: name in granted for name in names})


def extension(oid, value):
    return x509.UnrecognizedExtension(x509.ObjectIdentifier(oid), value)


class Key:
    def __init__(self):
        self.private = ec.generate_private_key(ec.SECP256R1())
        self.public = self.private.public_key()
        self.der = self.public.public_bytes(DER, serialization.PublicFormat.SubjectPublicKeyInfo)
        self.id = sha256(self.der)

    def sign(self, data):
        return self.private.sign(data, ec.ECDSA(hashes.SHA256()))


class Notary:
    def __init__(self):
        self.ca, self.ct, self.rekor = Key(), Key(), Key()
        self.now = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=1)
        self.name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Test CA")])
        self.certificate = (
            self._builder(self.name, self.ca)
            .add_extension(x509.BasicConstraints(True, None), True)
            .add_extension(usage("key_cert_sign", "crl_sign"), True)
            .sign(self.ca.private, hashes.SHA256())
        )

    def trusted_root(self):
        valid = {"start": "2020-01-01T00:00:00Z"}

        def log(key):
            public = {"rawBytes": b64(key.der), "keyDetails": "PKIX_ECDSA_P256_SHA_256"}
            return {
                "baseUrl": "https://log.invalid",
                "hashAlgorithm": "SHA2_256",
                "publicKey": {**public, "validFor": valid},
                "logId": {"keyId": b64(key.id)},
            }

        chain = {"certificates": [{"rawBytes": b64(self.certificate.public_bytes(DER))}]}
        authority = {"subject": {"organization": "Test", "commonName": "Test CA"}}
        authority |= {"uri": "https://ca.invalid", "certChain": chain, "validFor": valid}
        return json.dumps(
            {
                "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
                "tlogs": [log(self.rekor)],
                "ctlogs": [log(self.ct)],
                "certificateAuthorities": [authority],
                "timestampAuthorities": [],
            }
        )

    def bundle(self, data, identity, issuer=ACTIONS, caller=None):
        """What `sigstore sign` writes."""
        key, certificate = self._issue(identity, issuer, caller)
        signature = b64(key.sign(data))
        spec = {
            "data": {"hash": {"algorithm": "sha256", "value": sha256(data).hex()}},
            "signature": {
                "content": signature,
                "publicKey": {"content": b64(certificate.public_bytes(PEM))},
            },
        }
        digest = {"algorithm": "SHA2_256", "digest": b64(sha256(data))}
        return json.dumps(
            {
                "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
                "verificationMaterial": {
                    "certificate": {"rawBytes": b64(certificate.public_bytes(DER))},
                    "tlogEntries": [self._log("hashedrekord", spec)],
                },
                "messageSignature": {"messageDigest": digest, "signature": signature},
            }
        )

    def attestation(self, name, data, identity):
        """What a trusted publisher uploads under PEP 740."""
        key, certificate = self._issue(identity, ACTIONS, None)
        statement = canonical(
            {
                "_type": "https://in-toto.io/Statement/v1",
                "subject": [{"name": name, "digest": {"sha256": sha256(data).hex()}}],
                "predicateType": "https://slsa.dev/provenance/v1",
                "predicate": None,
            }
        )
        signed = f"DSSEv1 {len(IN_TOTO)} {IN_TOTO} {len(statement)} ".encode() + statement
        signature = b64(key.sign(signed))
        digest = {"algorithm": "sha256", "value": sha256(statement).hex()}
        signatures = [{"signature": signature, "verifier": b64(certificate.public_bytes(PEM))}]
        spec = {"envelopeHash": digest, "payloadHash": digest, "signatures": signatures}
        return {
            "version": 1,
            "verification_material": {
                "certificate": b64(certificate.public_bytes(DER)),
                "transparency_entries": [self._log("dsse", spec)],
            },
            "envelope": {"statement": b64(statement), "signature": signature},
        }

    def _builder(self, subject, key):
        return x509.CertificateBuilder(
            self.name,
            subject,
            key.public,
            x509.random_serial_number(),
            self.now - timedelta(minutes=5),
            self.now + timedelta(minutes=5),
            [],
        ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public), False)

    def _issue(self, identity, issuer, caller):
        key, fulcio = Key(), "1.3.6.1.4.1.57264.1"
        is_workflow = identity.startswith("https:")
        name = (x509.UniformResourceIdentifier if is_workflow else x509.RFC822Name)(identity)
        builder = (
            self._builder(x509.Name([]), key)
            .add_extension(x509.SubjectAlternativeName([name]), True)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(self.ca.public), False
            )
            .add_extension(usage("digital_signature"), True)
            .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.CODE_SIGNING]), False)
            .add_extension(extension(f"{fulcio}.1", issuer.encode()), False)
        )
        claims = {8: issuer, 13: COMMIT, 18: caller or identity} if is_workflow else {8: issuer}
        for number, text in claims.items():
            claim = extension(f"{fulcio}.{number}", der(0x0C, text.encode()))
            builder = builder.add_extension(claim, False)
        # The log's timestamp (RFC 6962) covers the certificate as it is without that timestamp.
        body = builder.sign(self.ca.private, hashes.SHA256()).tbs_certificate_bytes
        when = struct.pack("!Q", int(self.now.timestamp() * 1000))
        entry = b"\0\1" + self.ca.id + len(body).to_bytes(3) + body
        signature = self.ct.sign(b"\0\0" + when + entry + b"\0\0")
        stamp = b"\0" + self.ct.id + when + b"\0\0\4\3" + len(signature).to_bytes(2) + signature
        stamps = (len(stamp) + 2).to_bytes(2) + len(stamp).to_bytes(2) + stamp
        builder = builder.add_extension(extension("1.3.6.1.4.1.11129.2.4.2", der(4, stamps)), False)
        return key, builder.sign(self.ca.private, hashes.SHA256())

    def _log(self, kind, spec):
        body, when = canonical({"apiVersion": "0.0.1", "kind": kind, "spec": spec}), self.now
        root, when = b64(sha256(b"\0" + body)), int(when.timestamp())
        note = f"log.invalid - 1\n1\n{root}\n"
        checkpoint = (
            f"{note}\n— log.invalid {b64(self.rekor.id[:4] + self.rekor.sign(note.encode()))}\n"
        )
        promise = {"body": b64(body), "integratedTime": when, "logID": self.rekor.id.hex()}
        promise = self.rekor.sign(canonical({**promise, "logIndex": 1}))
        proof = {"logIndex": "0", "rootHash": root, "treeSize": "1", "hashes": []}
        return {
            "logIndex": "1",
            "logId": {"keyId": b64(self.rekor.id)},
            "kindVersion": {"kind": kind, "version": "0.0.1"},
            "integratedTime": str(when),
            "inclusionPromise": {"signedEntryTimestamp": b64(promise)},
            "inclusionProof": {**proof, "checkpoint": {"envelope": checkpoint}},
            "canonicalizedBody": b64(body),
        }

"""Signatures, through sigstore's own verifier."""

import json

import pytest
from sigstore.errors import TUFError

from .notary import ACTIONS, COMMIT, Notary, workflow
from .world import plugin_wheel

SIGNER = "https://github.com/ann/hi/.github/workflows/publish.yml"


def test_a_signed_release_installs_unasked_and_is_pinned(world):
    world.release("ann/hi", "v1.0", plugin_wheel())
    assert "Installed hi 1.0" in world.ok("install", "gh:ann/hi")
    record = world.lock()["hi"]
    assert (record["signer"], record["issuer"], record["commit"]) == (SIGNER, ACTIONS, COMMIT)
    assert (record["release"], record["description"]) == ("v1.0", "Says 你好")
    (folder,) = world.stored()
    assert "Hello from 1.0" in (folder / "plugin_hi.py").read_text()
    assert SIGNER in world.ok("show", "hi")


def test_tampered_bytes_are_refused_whatever_the_flags(world):
    name, _ = wheel = plugin_wheel()
    world.release("ann/hi", "v1.0", wheel)
    world.put(f"ann/hi/releases/download/v1.0/{name}", plugin_wheel(code="evil = 1")[1])
    assert "is not valid" in world.refused("install", "gh:ann/hi", "--allow-unsigned", "--yes")


@pytest.mark.parametrize(
    "how",
    [
        {"signer": workflow("eve/hi")},
        {"signer": workflow("ann/hi-fork")},
        {"issuer": "https://issuer.invalid"},
        {"caller": workflow("eve/hi")},
    ],
    ids=["repository", "prefix", "issuer", "reusable workflow"],
)
def test_a_wrong_signer_is_refused(world, how):
    world.release("ann/hi", "v1.0", plugin_wheel(), **how)
    problem = world.refused("install", "gh:ann/hi", "--allow-unsigned")
    assert f"not by https://github.com/ann/hi ({ACTIONS})" in problem


@pytest.mark.parametrize("bundle", ["{}", "[]", "<html>", '{"envelope": 1}', "another authority"])
def test_a_bundle_that_does_not_verify_is_fatal(world, bundle):
    name, data = wheel = plugin_wheel()
    world.release("ann/hi", "v1.0", wheel)
    if bundle == "another authority":
        bundle = Notary().bundle(data, workflow("ann/hi"))
    world.put(f"ann/hi/releases/download/v1.0/{name}.sigstore.json", bundle)
    assert "is not valid" in world.refused("install", "gh:ann/hi", "--allow-unsigned")


def test_offline_the_packaged_root_counts_and_not_a_test_authority(world):
    world.release("ann/hi", "v1.0", plugin_wheel())
    world.settings(plugins={"trustRoot": ""})
    assert "is not valid" in world.refused("install", "gh:ann/hi")
    world.settings(plugins={"trustRoot": str(world.put("root.json", "{}"))})
    assert "plugins.trustRoot" in world.refused("install", "gh:ann/hi")


@pytest.mark.parametrize("signer", [workflow("ann/hi", "other.yml"), None])
def test_an_update_with_another_signer_or_none_is_fatal(world, signer):
    world.release("ann/hi", "v1.0", plugin_wheel())
    world.ok("install", "gh:ann/hi")
    world.release("ann/hi", "v2.0", plugin_wheel("2.0"), signer=signer)
    assert "signer of hi has changed" in world.refused("update", "--allow-unsigned", "--yes")


def test_an_update_asks_only_for_what_is_new(world):
    world.release("ann/hi", "v1.0", plugin_wheel(wants=["read:project"]))
    assert "add: --yes" in world.refused("install", "gh:ann/hi")
    world.ok("install", "gh:ann/hi", "--yes")
    world.release("ann/hi", "v1.1", plugin_wheel("1.1", wants=["read:project"]))
    assert "from 1.0 to 1.1" in world.ok("update")
    assert "up to date" in world.ok("update", "hi")
    world.release(
        "ann/hi", "v2.0", plugin_wheel("2.0", wants=["read:project", "network:x.invalid"])
    )
    assert "May (new)  connect to x.invalid" in world.refused("update")
    assert len(world.stored()) == 1


def test_an_attestation_is_checked_against_the_publisher_and_the_file(world):
    world.publish(plugin_wheel(), "ann/hi")
    world.ok("install", "deepcode_plugin_hi")
    assert world.lock()["hi"]["signer"] == SIGNER
    world.ok("remove", "hi")
    world.publish(plugin_wheel("2.0"), "ann/hi", signer=workflow("eve/hi"))
    assert "not by https://github.com/ann/hi" in world.refused("install", "deepcode-plugin-hi")
    world.publish(newest := plugin_wheel("3.0"), "ann/hi")
    world.put(
        f"files/{newest[0]}.json", (world.root / f"files/{plugin_wheel()[0]}.json").read_text()
    )
    assert "for another file" in world.refused("install", "deepcode-plugin-hi")


def test_a_signature_that_nothing_vouches_for_is_no_consent(world):
    name, data = plugin_wheel()
    path = world.put(name, data)
    world.put(
        f"{name}.sigstore.json", world.notary.bundle(data, "ann@a.invalid", "https://id.invalid")
    )
    assert "--allow-unsigned" in world.refused("install", path, "--yes")
    assert "needs an issuer" in world.refused("install", path, "--signer", "ann@a.invalid")
    assert "not by" in world.refused("install", path, "--signer", "gh:ann/hi")
    world.ok("install", path, "--signer", "ann@a.invalid", "--issuer", "https://id.invalid")
    assert world.lock()["hi"]["signer"] == "ann@a.invalid"


def test_naming_a_signer_refuses_what_is_unsigned(world):
    path = world.put(*plugin_wheel())
    assert "nobody" in world.refused("install", path, "--signer", "gh:ann/hi", "--allow-unsigned")


def test_the_token_goes_only_to_an_api_that_the_user_named(world, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "token-for-test")
    _, data = wheel = plugin_wheel()
    world.release("ann/hi", "v1.0", wheel)
    world.ok("install", "gh:ann/hi", "--dry-run")
    assert not any(token for _, token in world.server.seen)
    world.settings(plugins={"githubApiUrl": f"{world.url}/api/v3"})
    world.put("api/v3/repos/ann/hi/releases/assets/0", data)
    world.put("api/v3/repos/ann/hi/releases/assets/1", world.notary.bundle(data, SIGNER))
    world.ok("install", "gh:ann/hi")
    assert world.server.seen[-1][1] == "Bearer token-for-test"
    assert json.loads(world.ok("show", "hi", "--json"))["signer"] == SIGNER


def test_a_trust_root_that_cannot_be_refreshed_is_no_way_round(world, monkeypatch):
    def unreachable():
        raise TUFError("no network")

    monkeypatch.setattr("sigstore.verify.Verifier.production", unreachable)
    world.release("ann/hi", "v1.0", plugin_wheel())
    world.settings(plugins={"trustRoot": ""})
    monkeypatch.delenv("DEEPCODE_OFFLINE")
    done = world.plugin("install", "gh:ann/hi", "--allow-unsigned")
    assert "could not be refreshed" in done.err and "is not valid" in done.err and done.code == 1

"""The sandbox's decisions, with no process."""

import socket
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepcode_builtin.sandbox import indexes, seatbelt
from deepcode_builtin.sandbox.exclusions import excluded
from deepcode_builtin.sandbox.hosts import canonical, covers
from deepcode_builtin.sandbox.layout import Layout
from deepcode_builtin.sandbox.loopback import Network
from deepcode_builtin.sandbox.rules import Rule, access_at, expand, settle
from deepcode_sdk.permissions import Permissions

PATHS = st.lists(st.sampled_from("ab"), min_size=1, max_size=4).map(lambda parts: Path("/", *parts))
RULES = st.builds(Rule, PATHS, st.sampled_from(["hide", "protect", "write", "reveal"]))
seeded = settings(derandomize=True, deadline=None, max_examples=100)


@seeded
@given(st.lists(RULES, max_size=6), PATHS)
def test_order_is_irrelevant_and_each_kind_of_rule_keeps_to_its_job(rules, path):
    assert settle(rules) == settle(rules[::-1])
    assert access_at(path, settle([*rules, Rule(path, "hide")])) == "hide"
    before = access_at(path, settle(rules))
    assert before == "write" or access_at(path, settle([*rules, Rule(path, "reveal")])) != "write"
    assert before != "hide" or access_at(path, settle([*rules, Rule(path, "protect")])) == "hide"


def test_patterns_are_expanded_from_a_project_with_an_odd_name(tmp_path):
    project = tmp_path / "[x] 项目"
    for name in ".env", "a/b/.env", "node_modules/c/.env", "secret/key":
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).touch()
    found = set(expand(["**/.env", "./secret/**", "missing"], project))
    assert found == {str(project / name) for name in (".env", "a/b/.env", "secret")}


@pytest.mark.parametrize(
    ("pattern", "host", "port", "expected"),
    [
        ("example.com", "EXAMPLE.com.", 443, True),
        ("example.com", "www.example.com", 443, False),
        ("*.example.com", "a.b.example.com", 80, True),
        ("*.example.com", "badexample.com", 80, False),
        ("https://example.com/simple", "example.com", 443, True),
        ("example.com:443", "example.com", 22, False),
        ("127.0.0.1:5432", "::ffff:127.0.0.2", 5432, True),
        ("[::1]:5432", "localhost", 5432, True),
        ("localhost:5432", "localhost", 6379, False),
        ("例子.test", "xn--fsqu00a.test", 443, True),
    ],
)
def test_host_patterns(pattern, host, port, expected):
    assert covers([pattern], canonical(host), port) == expected


@seeded
@given(st.text("a.:*[]/1例 \0"))
def test_no_pattern_is_an_error_or_covers_a_stranger(pattern):
    assert not covers([f"b{pattern}"], "example.com", 443)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("docker run -e A=b image", True),
        ("cd app && git push origin main 2>&1 | tail -5", True),
        ("git pushy", False),
        ("git status", False),
        ("docker ps; make", False),
        ("docker ps $(make)", False),
        ("docker ps > ~/.bashrc", False),
        ("LD_PRELOAD=./x.so docker ps", False),
        ("PATH=.; docker ps", False),
        ("./docker ps", False),
        ("./timeout 5 docker ps", False),
        ("docker() { make; }; docker ps", False),
        ("cd app", False),
    ],
)
def test_excluded_commands(deepcode, line, expected):
    parts = deepcode.open().get(Permissions).commands(line)
    assert excluded(parts, ["docker", "git push:*"]) == expected


def test_configured_indexes_are_found_and_proxies_and_comments_are_not(deepcode):
    pip = "[global]\nproxy = http://no.test:1\n# http://no.test\nextra-index-url =\n  https://u:p@a.test"
    deepcode.write("~/.pip/pip.conf", pip)
    npm = "registry=https://d.test\r\nhttps-proxy=http://no.test\r\n"
    deepcode.write("~/.npmrc", npm + "@me:registry=http://b.test:4873/")
    found = indexes.configured({"GOPROXY": "https://c.test,direct", "HTTP_PROXY": "http://no.test"})
    assert {*found} >= {"a.test:443", "b.test:4873", "c.test:443", "d.test:443"}
    assert not any("no.test" in host for host in found)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_listening_ports_are_found_with_and_without_sock_diag():
    def no_netlink(*_):
        raise OSError

    with socket.create_server(("127.0.0.1", 0)) as server:
        for make in socket.socket, no_netlink:
            with closing(Network(make, "self")) as network:
                assert server.getsockname()[1] in network.ports()


def test_the_seatbelt_profile_quotes_paths_and_puts_exceptions_last():
    project = Path('/p") (allow default) ("')
    rules = [Rule(project / ".git/config", "protect"), Rule(project, "write")]
    text = seatbelt.profile(Layout(rules), Path("/t"), 8123, binding=False)
    quoted = r'"/p\") (allow default) (\"'
    allowing = text.index(f'(allow file-read* file-write* (subpath {quoted}"))')
    assert allowing < text.index(f'(deny file-write* (subpath {quoted}/.git/config"))')
    assert "localhost:8123" in text and "localhost:*" not in text

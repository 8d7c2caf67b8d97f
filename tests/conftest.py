import os
import sys
import textwrap
from ipaddress import ip_address

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def loopback_only(event, arguments):
    """A test whose fake has missed its mark must fail, and never reach the network."""
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
        if host not in ("localhost", "0.0.0.0") and not ip_address(host).is_loopback:
            raise RuntimeError(f"Tests may connect to loopback only, not to {host}.")


sys.addaudithook(loopback_only)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a plugin out as pip would, for this process and its children."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    modules = []

    def install(name, source, requires=(), guards=(), distribution=None):
        module = f"plugin_{name}"
        modules.append(module)
        (site / f"{module}.py").write_text("from deepcode_sdk import *\n" + textwrap.dedent(source))
        distribution = distribution or f"deepcode_plugin_{name}"
        info = site / f"{distribution}-1.2.dist-info"
        info.mkdir()
        fields = ["Metadata-Version: 2.1", f"Name: {distribution}", "Version: 1.2"]
        (info / "METADATA").write_text(
            "\n".join(fields + [f"Requires-Dist: {r}" for r in requires])
        )
        points = ["[deepcode]", f"{name} = {module}", "[deepcode.guards]"]
        points += [f"{name}.{tool} = {module}" for tool in guards]
        (info / "entry_points.txt").write_text("\n".join(points))
        monkeypatch.syspath_prepend(site)  # drops the cached listing of the folder

    yield install
    for module in modules:
        sys.modules.pop(module, None)

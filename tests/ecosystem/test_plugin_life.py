"""One plugin from `plugin new` to `plugin remove`, through the real command."""

import subprocess
import sys

from deepcode_sdk.testing import call


def test_new_build_sign_publish_install_call_update_revoke_remove(world):
    deepcode, source = world.deepcode, world.root / "author"

    def plugin(*arguments):
        done = deepcode.cli("plugin", *arguments)
        assert done.code == 0, done.stderr
        return done.stdout

    def build(version):
        command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
        subprocess.run(command, cwd=source, check=True, capture_output=True)
        (wheel,) = source.glob(f"dist/*-{version}-*.whl")
        return wheel.name, wheel.read_bytes()

    def edit(path, old, new):
        path.write_text(path.read_text().replace(old, new))

    def greet():
        return deepcode.cli("-p", "Greet Ann.", replies=[call("hi_greet", name="Ann")])

    plugin("new", "hi", "--dir", str(source))
    first = build("0.1.0")
    world.publish(first, "ann/hi")
    world.marketplace(first)
    assert "Installed hi 0.1.0 (1 tool)" in plugin("install", "deepcode-plugin-hi")
    assert "Hello, Ann!" in greet().told[0]
    assert "up to date" in plugin("install", "gh:ann/hi")
    plugin("marketplace", "add", "acme/market")
    assert "up to date" in plugin("install", "hi@acme")

    edit(source / "pyproject.toml", 'version = "0.1.0"', 'version = "0.2.0"')
    edit(next(source.glob("src/**/*.py")), "Hello,", "Good day,")
    second = build("0.2.0")
    world.marketplace(first, second)
    assert "from 0.1.0 to 0.2.0" in plugin("update")
    assert "Good day, Ann!" in greet().told[0]

    world.marketplace(first, second, revoked=["0.2.0"])
    plugin("marketplace", "update")
    done = greet()
    assert "Good day" not in done.told[0] and "revoked by acme: It leaks." in done.stderr

    plugin("remove", "hi")
    assert not world.lock() and not world.stored()
    assert "revoked" not in greet().stderr

"""The desktop app: the interface that `deepcode serve` and `deepcode desktop` show."""

from pathlib import Path

from deepcode_sdk import hookimpl, lazy
from deepcode_sdk.server import Routes


@hookimpl
def deepcode_contributions() -> list[Routes]:
    static = Path(__file__).with_name("static")
    return [Routes("desktop", lazy("deepcode_builtin.desktop.routes:build"), static, "index.html")]

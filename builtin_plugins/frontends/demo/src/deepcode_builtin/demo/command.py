"""Sets up the scratch project, and runs DeepCode in it as a user would."""

import os
import sys
import tempfile
from pathlib import Path

import click

from deepcode_builtin.demo import replay
from deepcode_sdk import App, i18n

_ = i18n.translator(__file__)
_FILES = {
    "cart.py": '''\
def total(prices, discount_percent=0):
    """The sum to pay, rounded to cents."""
    subtotal = sum(prices)
    return round(subtotal - discount_percent, 2)
''',
    "test_cart.py": """\
import unittest

from cart import total


class TotalTest(unittest.TestCase):
    def test_no_discount(self):
        self.assertEqual(total([20, 30]), 50)

    def test_ten_percent_off(self):
        self.assertEqual(total([20, 30], discount_percent=10), 45)
""",
}


def load() -> click.Command:
    return demo


@click.command()
@click.pass_obj
def demo(app: App) -> int:
    """Watch a replayed model fix a bug in a scratch project. The tools are real."""
    settings = app.settings()
    i18n.follow(settings)
    flags = ["--model", replay.NAME]
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        flags += ["-p", "--verbose", "--allowedTools", "Bash,Edit"]
    with tempfile.TemporaryDirectory(prefix="deepcode-demo-") as scratch:
        (project := Path(scratch, "shop")).mkdir()
        for name, text in _FILES.items():
            (project / name).write_text(text, encoding="utf-8")
        # Away from the user's own set-up, so that the demo runs none of it and leaves no trace.
        os.environ["DEEPCODE_HOME"] = str(Path(scratch, "home"))
        language = i18n.language() if settings["language"] else ""
        own = f'{{"compat": {{"claude": false}}, "offline": true, "language": "{language}"}}'
        flags += ["--workspace", str(project), "--settings", own]
        return App({replay.NAME: replay}).main([*flags, "--", _("Fix the failing test.")])

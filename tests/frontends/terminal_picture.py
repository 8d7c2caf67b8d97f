"""Makes the README's picture from the real program, with a scripted model.

python tests/frontends/terminal_picture.py
"""

import tempfile
from pathlib import Path

import pytest
from terminal_driver import ENTER, User
from terminal_svg import svg

from deepcode_sdk.testing import Harness, Say, call

PICTURE = Path(__file__).parents[2] / "docs/images/terminal.svg"
MONEY = '''from decimal import Decimal


def parse_amount(text: str) -> Decimal:
    """Read an amount from an invoice."""
    return Decimal(text.replace(",", "."))
'''
TESTS = """from decimal import Decimal
from unittest import TestCase

from money import parse_amount


class Amounts(TestCase):
    def test_cents(self):
        self.assertEqual(parse_amount("9.99"), Decimal("9.99"))

    def test_thousands(self):
        self.assertEqual(parse_amount("1,299.00"), Decimal(1299))
"""
REPLIES = [
    Say(calls=[("Grep", {"pattern": "parse_amount"}), ("Read", {"file_path": "money.py"})]),
    call("Edit", file_path="money.py", old_string='",", "."', new_string='",", ""'),
    call("Bash", command="python3 -m unittest"),
    Say(
        "Fixed. `parse_amount` turned each comma into a decimal point, so **1,299.00** became"
        " 1.299.00, which is no number. It now drops the commas, and both tests pass.",
        reasoning="The tests pass, so I can explain the cause.",
    ),
]


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        pytest.MonkeyPatch.context() as patch,
        Harness(Path(folder), patch) as deepcode,
    ):
        patch.setenv("TERM", "xterm-256color")
        patch.setenv("COLORTERM", "truecolor")
        deepcode.project = deepcode.path("~/shop")
        deepcode.write("money.py", MONEY)
        deepcode.write("test_money.py", TESTS)
        deepcode.replies[:] = REPLIES
        flags = "--permission-mode", "acceptEdits"
        user = User(lambda **options: deepcode.start(*flags, **options), 92, 40, "dark")
        try:
            user.see("acceptEdits")
            user.say("Invoices over 1,000 fail to import. Find out why and fix it.")
            user.asked("python3 -m unittest")
            user.press(ENTER)
            user.answered("tests pass.")
            user.linger(0.5)
            PICTURE.parent.mkdir(exist_ok=True)
            PICTURE.write_text(svg(user.screen), "utf-8")
        finally:
            user.close()


if __name__ == "__main__":
    main()

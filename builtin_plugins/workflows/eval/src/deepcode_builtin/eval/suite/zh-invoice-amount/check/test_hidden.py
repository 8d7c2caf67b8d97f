import sys
import unittest
from decimal import Decimal

sys.path.append(".")
from voucher.capital import to_capital
from voucher.sheet import footer

CASES = {
    "0": "零元整",
    "-0.004": "零元整",
    "0.05": "伍分",
    "0.5": "伍角",
    "0.29": "贰角玖分",
    "0.995": "壹元整",
    "1.005": "壹元零壹分",
    10: "壹拾元整",
    "1680.32": "壹仟陆佰捌拾元叁角贰分",
    "6007.14": "陆仟零柒元壹角肆分",
    "10005": "壹万零伍元整",
    "107000.53": "壹拾万柒仟元伍角叁分",
    "100700": "壹拾万零柒佰元整",
    "1010101": "壹佰零壹万零壹佰零壹元整",
    "100000000": "壹亿元整",
    "100000001": "壹亿零壹元整",
    "100200000": "壹亿零贰拾万元整",
    "1020000000": "壹拾亿贰仟万元整",
    "900000000000.01": "玖仟亿元零壹分",
    Decimal("-20.10"): "负贰拾元壹角",
}


class Voucher(unittest.TestCase):
    def test_capitals(self):
        self.assertEqual({amount: to_capital(amount) for amount in CASES}, CASES)

    def test_what_is_no_amount(self):
        for amount in "一百", "", "NaN", "1000000000000", "-999999999999.995":
            self.assertRaises(ValueError, to_capital, amount)

    def test_each_line_is_rounded_half_up(self):
        lines = [("螺丝", "0.125", "1"), ("垫片", "1.005", "1"), ("钢板", "500.3350", "3")]
        self.assertEqual(footer(lines), "合计：¥1,502.15（壹仟伍佰零贰元壹角伍分）")

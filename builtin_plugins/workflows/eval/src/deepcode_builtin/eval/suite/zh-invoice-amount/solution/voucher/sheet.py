from decimal import Decimal

from voucher.capital import to_capital, to_cents


def total(lines):
    return sum(to_cents(Decimal(price) * Decimal(count)) for _, price, count in lines)


def footer(lines):
    return f"合计：¥{total(lines):,.2f}（{to_capital(total(lines))}）"

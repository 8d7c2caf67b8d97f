from voucher.capital import to_capital


def total(lines):
    """每行是（品名, 单价, 数量）。"""
    return sum(round(float(price) * float(count), 2) for _, price, count in lines)


def footer(lines):
    amount = total(lines)
    return f"合计：¥{amount:,.2f}（{to_capital(amount)}）"

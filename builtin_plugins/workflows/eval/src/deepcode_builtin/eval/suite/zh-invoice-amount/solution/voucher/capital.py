from decimal import ROUND_HALF_UP, Decimal

DIGITS = "零壹贰叁肆伍陆柒捌玖"


def to_cents(amount):
    return Decimal(amount).quantize(Decimal("0.01"), ROUND_HALF_UP)


def to_capital(amount):
    try:
        cents = int(to_cents(amount) * 100)
    except ArithmeticError:
        raise ValueError(f"不是金额：{amount}") from None
    yuan, rest = divmod(abs(cents), 100)
    if yuan >= 10**12:
        raise ValueError(f"金额过大：{amount}")
    text = "负" * (cents < 0) + (f"{_whole(yuan)}元" if yuan else "")
    if not rest:
        return f"{text or '零元'}整"
    jiao, fen = divmod(rest, 10)
    text += f"{DIGITS[jiao]}角" if jiao else "零" * bool(yuan)
    return text + (f"{DIGITS[fen]}分" if fen else "")


def _whole(number):
    text, gap = "", False
    for place in range(11, -1, -1):
        digit = number // 10**place % 10
        if digit:
            text += (
                "零" * (gap and place % 4 != 3) + DIGITS[digit] + ("", "拾", "佰", "仟")[place % 4]
            )
        gap = bool(text) and not digit
        if place in (4, 8) and number // 10**place % 10_000:
            text += "万" if place == 4 else "亿"
    return text

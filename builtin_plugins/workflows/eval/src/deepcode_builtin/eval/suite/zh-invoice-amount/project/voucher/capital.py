DIGITS = "零壹贰叁肆伍陆柒捌玖"
UNITS = ["", "拾", "佰", "仟", "万", "拾", "佰", "仟", "亿"]


def to_capital(amount):
    yuan, cents = divmod(int(float(amount) * 100), 100)
    digits = str(yuan)
    text = "".join(DIGITS[int(d)] + UNITS[len(digits) - 1 - i] for i, d in enumerate(digits))
    if not cents:
        return text + "元整"
    return f"{text}元{DIGITS[cents // 10]}角{DIGITS[cents % 10]}分"

import csv
import io
import re
from decimal import Decimal
from pathlib import Path

seen = set()


def read(path):
    data = Path(path).read_bytes()
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("gb18030")
    rows, header = csv.reader(io.StringIO(text, newline="")), []
    for cells in ([cell.strip() for cell in row] for row in rows):
        if "交易时间" in cells:
            header = [cell.removesuffix("(元)") for cell in cells]
        row = dict(zip(header, cells, strict=False))
        if not (date := re.match(r"(\d{4})[-/](\d\d?)", row.get("交易时间", ""))):
            continue
        refund = row.get("交易状态") == "退款成功"
        spent = row.get("收/支", "支出") == "支出" and row.get("交易状态") != "交易关闭"
        if not (refund or spent) or row.get("交易单号") in seen:
            continue
        seen.update(filter(None, [row.get("交易单号")]))
        try:
            amount = Decimal(re.sub("[¥￥,]", "", row.get("金额", "")))
        except ArithmeticError:
            raise SystemExit(f"{path}:{rows.line_num}: 读不懂金额") from None
        yield f"{date[1]}-{date[2]:0>2}", -amount if refund else amount

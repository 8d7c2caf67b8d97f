"""Encodes each case on stdin. It runs without site-packages, so no library can do the work."""

import ast
import sys

sys.path.append(".")
import qr


def outcome(data, options):
    try:
        code = qr.encode(data, **options)
    except ValueError as error:
        return "too long" if isinstance(error, qr.DataTooLong) else "bad"
    rows = ["".join("1" if dark else "0" for dark in row) for row in code.modules]
    return code.version, code.level, code.mask, rows


print(ascii([outcome(*case) for case in ast.literal_eval(sys.stdin.read())]))

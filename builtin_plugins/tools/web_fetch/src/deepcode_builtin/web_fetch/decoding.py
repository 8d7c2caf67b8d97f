"""Decodes a page in its own charset, as a browser would."""

import codecs
import re

import webencodings  # type: ignore[import-untyped]

SEARCHED_BYTES = 16_384
_DECLARED = re.compile(
    rb"""<(?:meta[^<>]{0,200}?charset|\?xml[^<>]{0,200}?encoding)\s*=\s*["']?\s*([\w-]+)""", re.I
)
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_COMMON = ["gb18030", "cp950", "cp932", "euc_jp", "cp949", "cp1251", "cp1252"]


def decode(data: bytes, label: str) -> str:
    """By the byte order mark, the header's `label`, the page's own label, or else the content."""
    marked = next((name for mark, name in _MARKS.items() if data.startswith(mark)), "")
    return data.decode(marked or _encoding(data, label), "replace")


def _encoding(data: bytes, label: str) -> str:
    declared = _DECLARED.search(data[:SEARCHED_BYTES])
    own = _codec(declared[1].decode()) if declared else ""
    # A label that could be read as ASCII is not in UTF-16, whatever it says.
    named = [_codec(label), "utf-8" if own.startswith("utf-16") else own]
    if named[0] == "cp1252":  # many servers say Latin-1 of every file
        named = [named[1], "utf-8", named[0]]
    for encoding in filter(None, [*named, "utf-8"]):
        text = data.decode(encoding, "replace")
        wide = len(text) - len(text.encode("ascii", "ignore"))
        if text.count("\ufffd") <= wide // 10:
            return encoding
    return next(filter(None, named), "") or _guess(data)


def _codec(label: str) -> str:
    found = webencodings.lookup(label)
    if found is None or found.name in ("replacement", "x-user-defined"):
        return ""
    # Browsers read these with the larger set, and pages rely on it.
    wider = {"gbk": "gb18030", "shift_jis": "cp932", "euc-kr": "cp949"}
    return wider.get(found.name) or str(found.codec_info.name)


def _guess(data: bytes) -> str:
    from charset_normalizer import from_bytes

    sample = b" ".join(re.findall(rb"[^<>\n]*", data[: 32 * SEARCHED_BYTES]))
    sample = b" ".join(word for word in sample.split() if not word.isascii())
    best = from_bytes(sample, cp_isolation=_COMMON).best()
    if not (best and best.coherence) and "\ufffd" not in sample.decode("gb18030", "replace"):
        return "gb18030"
    return best.encoding if best else "cp1252"

"""Tells text from binary data, and finds a text's encoding."""

import codecs
import os
import re
import unicodedata
from pathlib import Path

from deepcode_sdk import images
from deepcode_sdk.files import BinaryFile, Document

SAMPLE_BYTES = 16_384
# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKED = ("utf-32-le", "utf-32-be", "utf-8", "utf-16-le", "utf-16-be")
_HANGUL = (  # the commonest syllables
    "[이다는의에을를하가고지한로서기사은도리자시대수어인정나일해아적있으게보전부상제구것들면만주"
    "과스라소장성그니여우요동경문위비용화개내신드트함습합입없않되된할파값설확류오출력테코재량세]"
)
# An encoding, what nearly all of its language's characters are, and a pattern that its text has.
_LANGUAGES = [
    ("euc_jp", rb"[\xa1-\xcf][\xa1-\xfe]", "[ぁ-ん]{2}|[ァ-ヶー]{3}|[一-鿿]{2}の[一-鿿]"),
    (
        "cp949",
        rb"[\xa1\xb0-\xc8][\xa1-\xfe]",
        f"[가-힣]{{2}} [가-힣]+ [가-힣]{{2}}|(?:{_HANGUL} ?){{3}}",
    ),
    ("gb18030", rb"[\xa1-\xa3\xb0-\xd7][\xa1-\xfe]", ""),
    ("cp932", rb"[\x81-\x98].", "[ぁ-ヶ]{2}|[一-鿿]{4}"),
    ("cp1251", rb"[\xa8\xab\xb8\xbb-\xff]", "[а-я]{4}"),
    ("cp950", rb"[\xa1-\xc6].", "[一-鿿]{2}"),
    ("cp1252", rb"[\x80-\xff]", r"(?s)\A(?!.*[^\0-\x7f]{3})"),
]
_LOCALES = {
    "ja": ("cp932", "euc_jp"),
    "ko": ("cp949",),
    **dict.fromkeys(("zh_TW", "zh_HK"), ("cp950",)),
    **dict.fromkeys(("ru", "uk", "be", "bg"), ("cp1251",)),
}
_CONTROLS = bytes([*range(9), *range(14, 27)])
_SIGNATURES = {
    b"%PDF-": "application/pdf",
    b"PK\x03\x04": "application/zip",
    b"\x1f\x8b": "application/gzip",
    b"\x7fELF": "application/x-executable",
    b"SQLite format 3\0": "application/vnd.sqlite3",
}


def document(path: Path, data: bytes, encoding: str = "") -> Document:
    encoding = encoding or _encoding(data)
    if not encoding:
        kind = _media_type(data) or "unknown type"
        raise BinaryFile(f"{path} is a binary file ({kind}, {len(data):,} bytes).", data)
    text = decode(data[len(mark(data, encoding)) :], encoding)
    if "\r" in text:
        text = text.replace("\r\n" if "\n" in text else "\r", "\n")
    if not text.isascii():
        text = re.sub("[\ud800-\udfff]", "\ufffd", text)
    return Document(path, data, text, encoding)


def mark(data: bytes, encoding: str) -> bytes:
    """The byte order mark that the data begins with, if any."""
    bom = "\ufeff".encode(encoding) if encoding in _MARKED else b""
    return bom if data.startswith(bom) else b""


def decode(data: bytes, encoding: str) -> str:
    """Bytes that make no character become surrogates, which `encode` turns back."""
    return data.decode(encoding, _errors(encoding))


def encode(text: str, encoding: str) -> bytes:
    return text.encode(encoding, _errors(encoding))


def _errors(encoding: str) -> str:
    return "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"


def _media_type(data: bytes) -> str | None:
    known = (kind for start, kind in _SIGNATURES.items() if data.startswith(start))
    return next(known, None) or images.media_type(data)


def _encoding(data: bytes) -> str:
    """The encoding's name, or nothing for binary data."""
    for encoding in _MARKED:
        if mark(data, encoding) and _decodes(data, encoding, _errors(encoding)):
            return encoding
    if _media_type(data):
        return ""
    if b"\0" in (sample := data[:SAMPLE_BYTES]):
        # Source code may have a stray NUL, but not the many control bytes of binary data.
        stray = len(sample) - len(sample.translate(None, _CONTROLS)) <= 1 + len(sample) // 200
        if stray and _decodes(data, "utf-8"):
            return "utf-8"
        return _unmarked_utf16(data, sample)
    if not _decodes(data, "utf-8"):
        return _legacy(data)
    return "gbk" if _is_utf8_by_chance(data) else "utf-8"


def _is_utf8_by_chance(data: bytes) -> bool:
    """A few words in GBK can be valid UTF-8, in which 目录 reads `Ŀ¼`: each word is then a jumble
    of scripts, with a character that hardly any text has."""
    if data.isascii():
        return False
    for word in re.finditer(rb"[\x80-\xff]+", data):
        if not re.fullmatch(rb"(?:[\xc2-\xd7][\xa1-\xbf]){2,}", word[0]):
            return False
        text, before = word[0].decode(), data[word.start() - 1 : word.start()]
        scripts = {unicodedata.name(character, "").partition(" ")[0] for character in text}
        in_a_word = before.isalpha() or data[word.end() : word.end() + 1].isalpha()
        if in_a_word or len(scripts) == 1 or not re.search("[^\xa0-\xffΑ-ώА-џ]", text):
            return False
    return True


def _unmarked_utf16(data: bytes, sample: bytes) -> str:
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    encoding = "utf-16-be" if even > odd else "utf-16-le"
    if max(even, odd) * 8 < len(sample) or not _decodes(data, encoding):
        return ""
    text = codecs.getincrementaldecoder(encoding)().decode(sample)
    return encoding if "".join(text.split()).isprintable() else ""


def _legacy(data: bytes) -> str:
    # Source code is mostly ASCII, which would drown what tells the encodings apart.
    lines = (line for line in data.split(b"\n") if not line.isascii())
    sample = b"\n".join(lines)[:SAMPLE_BYTES]
    text = sample.decode("utf-8", "replace")
    broken = text.count("\ufffd")
    if len(re.findall("[^\0-\x7f\ufffd]", text)) > 2 * broken:
        return "utf-8"  # with a few stray bytes

    encoding = _by_language(sample) or _by_statistics(data, sample)
    # GB18030 reads all that GBK does, but what it adds would break a reader that expects GBK.
    plain = encoding == "gb18030" and (_decodes(data, "gbk") or not _decodes(data, encoding))
    return "gbk" if plain else encoding


def _by_language(sample: bytes) -> str:
    """A few words are too few for statistics, but they stay within a language's common letters.
    The user's own language comes first, and needs no further sign."""
    locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_CTYPE", "LANG"))), "")
    own = _LOCALES.get(locale[:5]) or _LOCALES.get(locale[:2], ())
    first = [(encoding, common, "") for encoding, common, _ in _LANGUAGES if encoding in own]
    for encoding, common, sign in first + _LANGUAGES:
        if re.search(sign, text := decode(sample, encoding)):
            wide = [c.encode(encoding, "replace") for c in text if not c.isascii()]
            if sum(1 for c in wide if re.fullmatch(common, c)) >= 0.9 * len(wide):
                return encoding
    return ""


def _by_statistics(data: bytes, sample: bytes) -> str:
    from charset_normalizer import from_bytes

    usable = [encoding for encoding, *_ in _LANGUAGES if _decodes(data, encoding)]
    guess = from_bytes(sample, cp_isolation=usable).best() if usable else None
    if "gb18030" in usable and not (guess and guess.coherence):
        return "gb18030"
    return guess.encoding if guess else "cp1252"


def _decodes(data: bytes, encoding: str, errors: str = "strict") -> bool:
    try:
        data.decode(encoding, errors)
    except UnicodeDecodeError:
        return False
    return True

"""Decodes text files as editors and spreadsheets save them."""

import codecs
import re

# The mark of UTF-32 begins with that of UTF-16, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)

GUESSED_ENCODINGS = ("gbk", "windows-1252")
"""Nothing in a file proves these."""


def encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if data.count(0) > len(data) / 8:
        return "utf-16-le" if data[1::2].count(0) > data[::2].count(0) else "utf-16-be"
    if _is_valid(data, "utf-8"):
        return "utf-8"
    # Accented Latin letters mostly stand alone among ASCII; Chinese characters are pairs of high bytes.
    lone, all_high = (
        len(re.findall(rb"(?<![\x80-\xff])[\x80-\xff](?![\x80-\xff])", data)),
        len(re.findall(rb"[\x80-\xff]", data)),
    )
    return "gbk" if lone * 3 < all_high and _is_valid(data, "gb18030") else "windows-1252"


def decode(data: bytes) -> str:
    """The text, with every kind of line end made a newline."""
    encoding = encoding_of(data)
    text = data.decode("gb18030" if encoding == "gbk" else encoding, errors="replace")  # GB 18030 extends GBK
    return re.sub(r"\r*\n|\r", "\n", text).lstrip("\ufeff").rstrip("\x1a\0")


def _is_valid(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True

"""Matches the words on a control against lists of phrases, in any script."""

import re
import unicodedata

_ACCENTS = re.compile(r"[\u0300-\u036f\u064b-\u065f\u0640\u00ad\u200b-\u200f\ufe0f]")
# Devanagari's vowel signs are not word characters to Python.
_BETWEEN_WORDS = re.compile(r"(?:[^\w\u0900-\u0963]|_)+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


def fold(text: str) -> str:
    """The words alone, parted by single spaces, with no case and no accents."""
    if text.isascii():
        return " ".join(_ASCII_WORD.findall(_CAMEL_HUMP.sub(" ", text).lower()))
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", _CAMEL_HUMP.sub(" ", text)).casefold().replace("ı", "i"))
    return _BETWEEN_WORDS.sub(" ", unicodedata.normalize("NFC", bare)).strip()


def may_hold(text: str, first_words: frozenset[str]) -> bool:
    """Whether a phrase that opens with one of the words may be in the text. It is quick, and never wrongly false."""
    return not text or not text.isascii() or not first_words.isdisjoint(text.split())


class Phrases:
    """Comma-separated phrases, to be sought in folded text. One that opens with "=" counts only as the whole text."""

    def __init__(self, *lists: str) -> None:
        phrases = [phrase.strip() for listed in lists for phrase in listed.split(",") if phrase.strip()]
        folded = {phrase: fold(phrase) for phrase in phrases}
        self._whole = frozenset(folded.values())
        parts = sorted({text for phrase, text in folded.items() if not phrase.startswith("=")}, key=len, reverse=True)
        # Chinese, Japanese and Korean set no space between a word and its neighbour or ending.
        self._parts = tuple(part if _UNSPACED.search(part) else f" {part} " for part in parts)
        self._openings = tuple(f" {part.lstrip()}" for part in self._parts)
        self._endings = tuple(f"{part.rstrip()} " for part in self._parts)
        self.first_words = frozenset(phrase.partition(" ")[0] for phrase in self._whole)

    def match(self, text: str) -> bool:
        return text in self._whole

    def is_one(self, text: str) -> bool:
        """Whether the text is a phrase that means the same wherever it stands."""
        return self.match(text) and (f" {text} " in self._parts or text in self._parts)

    def open(self, text: str) -> bool:
        return self.match(text) or f" {text} ".startswith(self._openings)

    def close(self, text: str) -> bool:
        return self.match(text) or f" {text} ".endswith(self._endings)

    def occur_in(self, text: str) -> bool:
        padded = f" {text} "
        return self.match(text) or (may_hold(text, self.first_words) and any(part in padded for part in self._parts))

    def split(self, text: str) -> list[str]:
        """The stretches of the text between the phrases."""
        padded = f" {text} "
        for part in self._parts if may_hold(text, self.first_words) else ():
            padded = padded.replace(part, " , ")
        return [stretch.strip() for stretch in padded.split(",") if stretch.strip()]

    def removed_from(self, text: str) -> str:
        return " ".join(self.split(text))

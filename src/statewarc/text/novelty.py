"""Measures how much of a piece of content is new to a crawl, in the same way for every language.

A word or a media file that the host has not shown before makes content *new*. Weaker signs count a fifth each: a new
number, a known word in a new place, a new response to a script. All of a text's new dates count as one number. There
is no list of month names: a calendar's twelve names are new once, like any other words.
"""

import re
from collections.abc import Hashable, Iterable
from itertools import compress, repeat
from typing import TypeVar

from statewarc.text.dates import IN_FIGURES
from statewarc.text.words import words

T = TypeVar("T", bound=Hashable)

NEW = 1.0
HINT = NEW / 5
"""What a weaker sign is worth. A counter or a calendar gives one or two at each step, a table's next page many."""

_HINTS_IN_A_VIEW = 20
"""Sorting or filtering a table changes a handful of totals and captions. A page of new figures has dozens."""
_CHARACTERS_READ = 20_000
"""Of the lines that are new. Content that is new shows it long before."""
_REMEMBERED = 100_000
"""Of each sort of thing, at least; about 7 MB. What has been forgotten looks new, so forgetting loses nothing."""

_NUMBER = re.compile(r"(\d[\da-z]*(?:[.,:/-]\d+)*)")
_SMALL_NUMBERS = re.compile(r"(?<!\S)(?:\d\d?\s+){7}\d\d?(?!\S)")
_LINE_END = "Z"  # No word of a text in lower case.
_CONTEXT_CHARACTERS = 12
_PHRASES_PER_WORD = 3
"""A phrase is three words in a row, so one word in a new place makes three new phrases."""


class SeenContent:
    """What each host has shown so far in a crawl. It takes the same memory however long the crawl runs."""

    def __init__(self) -> None:
        self._lines, self._words, self._hints, self._files = (_RecentHashes() for _ in range(4))

    def add(
        self,
        host: str,
        lines: Iterable[str],
        *,
        media: Iterable[Hashable] = (),
        hints: Iterable[Hashable] = (),
        echo: str = "",
        is_view: bool = False,
    ) -> float:
        """Remember the content, and return how new it is, from 0 to `NEW`.

        `media` names the pictures and files in it, and `hints` other things that may be new, such as responses. `echo`
        is what the crawl itself asked with. A page that repeats those words has said nothing. `is_view` marks
        what is likely to be known content sorted or filtered, whose totals and captions are not enough to make it new.
        """
        lines, ignored = list(lines), set(words(echo.lower()))
        new_lines = self._lines.add_in_order(host, lines)
        parts = _NUMBER.split("\n".join(new_lines)[:_CHARACTERS_READ].lower())
        tokens = words(f"\n{'0'.join(parts[::2])}\n".replace("\n", f" {_LINE_END} "))
        tokens = [token for token in tokens if token not in ignored] if ignored else tokens
        phrases = compress(zip(tokens, tokens[1:], tokens[2:], strict=False), map(_LINE_END.__ne__, tokens[1:]))
        count = self._hints.add(host, phrases) // _PHRASES_PER_WORD
        count += self._hints.add(host, (each for each in _numbers_in_context(parts) if each[1] not in ignored))
        new_words = self._words.add(host, [word for word in set(tokens) - {_LINE_END} if "0" not in word])
        new_files, new_hints = self._files.add(host, media), self._hints.add(host, hints)
        if new_words or new_files:
            return NEW
        if count < _HINTS_IN_A_VIEW:
            count += self._hints.add(host, _runs_of_small_numbers(lines))
        count = max(count, bool(new_lines)) + new_hints
        return min(count * HINT, HINT if is_view and count < _HINTS_IN_A_VIEW else NEW)

    def add_words(self, host: str, found: Iterable[str]) -> bool:
        """Remember words that stand in no text, and return whether any is new."""
        return bool(self._words.add(host, (word.lower() for word in found if not _NUMBER.search(word))))


def _numbers_in_context(parts: list[str]) -> Iterable[tuple[str, str]]:
    """Each number with the text just before it, so that "Room 5" is new though "Page 5" was seen. No date counts."""
    for before, number in zip(parts[::2], parts[1::2], strict=False):
        if not IN_FIGURES.match(number):
            yield before[-_CONTEXT_CHARACTERS:].rpartition("\n")[2], number


def _runs_of_small_numbers(lines: list[str]) -> Iterable[tuple[int, ...]]:
    """Scores and the like are new only in their order. Numbers that count up, as a month's days do, never are."""
    for run in _SMALL_NUMBERS.findall("\n".join(lines)[:_CHARACTERS_READ]):
        numbers = tuple(map(int, run.split()))
        if not any(numbers[at : at + 4] == tuple(range(first, first + 4)) for at, first in enumerate(numbers)):
            yield numbers


class _RecentHashes:
    """A set of hashes that forgets its older half when it is full."""

    def __init__(self) -> None:
        self._young: set[int] = set()
        self._old: set[int] = set()

    def add(self, host: str, things: Iterable[Hashable]) -> int:
        """Remember the things, and return how many are new."""
        return len(self._add(set(map(hash, zip(repeat(host), things)))))

    def add_in_order(self, host: str, things: Iterable[T]) -> list[T]:
        """Remember the things, and return those that are new."""
        by_code = {hash((host, thing)): thing for thing in things}
        new = self._add(set(by_code))
        return [thing for code, thing in by_code.items() if code in new]

    def _add(self, codes: set[int]) -> set[int]:
        unmet, old = codes - self._young, self._old
        self._young |= unmet
        if len(self._young) > _REMEMBERED:
            self._old, self._young = self._young, set()
        return unmet - old

"""The made-up articles that fill the applications. They are the same on every run."""

import random
from dataclasses import dataclass

from bench.sites import WORDS

_SECTIONS = 8
_TAGS = 20


@dataclass(frozen=True)
class Article:
    """One article's text, and where it is filed."""

    title: str
    """Two words, of which the first has a capital."""
    section: str
    tags: list[str]
    paragraphs: list[str]


def articles(count: int) -> list[Article]:
    dice = random.Random(1)
    names = iter(dice.sample(sorted({word for word in WORDS if len(word) >= 6}), _SECTIONS + _TAGS + 2 * count))
    sections, tags = [next(names).title() for _ in range(_SECTIONS)], [next(names) for _ in range(_TAGS)]
    return [
        Article(
            f"{next(names).title()} {next(names)}",
            sections[number % _SECTIONS],
            dice.sample(tags, 2),
            [" ".join(dice.choices(WORDS, k=60)).capitalize() + "." for _ in range(6)],
        )
        for number in range(count)
    ]

"""How well a text matches the words that the user is interested in."""

import re
import unicodedata
from collections import Counter

# Scripts that put no spaces between words: kana, Han, and Thai.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff\u0e00-\u0e7f"
_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+")


class Topic:
    def __init__(self, words: str) -> None:
        words = _folded(words)
        self._words = set(map(_stem, _WORD.findall(words)))
        self._bigrams = {run[at : at + 2] for run in _RUN.findall(words) for at in range(max(len(run) - 1, 1))}

    def score(self, text: str) -> float:
        """From 0 to 1. Each term has an equal share, earns half of it at once, and nears the rest as it recurs."""
        if not self._words and not self._bigrams:
            return 0
        text = _folded(text)
        stems = Counter(map(_stem, _WORD.findall(text)))
        counts = [stems[word] for word in self._words] + [text.count(bigram) for bigram in self._bigrams]
        return sum(count / (count + 1) for count in counts) / len(counts)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _stem(word: str) -> str:
    """Enough to match most plurals and verb forms in European languages with their base."""
    return word.removesuffix("s")[:6]

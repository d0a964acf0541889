"""Recognises a language picker, so that a program's interface is not explored again in each of its languages.

A site that offers its content in two or three languages is explored in all of them. A longer list is that of the
software, whose menus are translated while the content stays as it is.
"""

import re
from collections import defaultdict

from statewarc.explore.nodes import Result
from statewarc.model.views import NON_TEXT, View

TRANSLATED = "the state is another one in one of many languages; use --lang to crawl in it"

_MOST_LANGUAGES_OF_CONTENT = 3
_FEWEST_RENAMED_LINKS = 3
_LINK = re.compile(r".*/a\[\d+\]")


class LanguagePickers:
    """The signatures of a page's language pickers. One choice shows what they are, since some translations are thin."""

    def __init__(self) -> None:
        self._signatures: set[str] = set()

    def translated(self, result: Result, view: View) -> bool:
        """Whether the action, which led to that view, is one of many that choose a language."""
        if result.control.pattern not in self._signatures and _is_one_of_many_translations(result, view):
            self._signatures.add(result.control.pattern)
        return result.control.pattern in self._signatures


def _is_one_of_many_translations(result: Result, view: View) -> bool:
    """Whether the action has many like it, and gave other words to links that kept their places and targets."""
    if not (result.stored or result.fetched):
        return False
    before, after = _links_in(result.source.view), _links_in(view)
    if sum(old != after.get(link, old) for link, old in before.items() if old) < _FEWEST_RENAMED_LINKS:
        return False
    alike = sum(control.pattern == result.control.pattern for control in result.source.controls.values())
    return alike > _MOST_LANGUAGES_OF_CONTENT


def _links_in(view: View) -> dict[tuple[str, str], str]:
    """The letters of each link's text, by its XPath and target. Counts beside a link change for other reasons."""
    targets: dict[str, str] = {}
    letters: defaultdict[str, str] = defaultdict(str)
    for xpath, content in view.pieces:
        if link := _LINK.match(xpath):
            text, _, target = content.partition(NON_TEXT)
            letters[link[0]] += "".join(filter(str.isalpha, text))
            if target and link[0] == xpath:
                targets[xpath] = target
    return {
        (xpath, target): letters[xpath] for xpath, target in targets.items() if not target.startswith(("#", "java"))
    }

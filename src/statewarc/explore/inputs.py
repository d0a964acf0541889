"""What to type into a field that suggests nothing itself: a word that its page is about."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import unquote_plus

from statewarc.model.actions import TYPING, Action
from statewarc.model.views import NON_TEXT, Control, Piece
from statewarc.text.words import query_words

_POSITION = re.compile(r"\[\d+\](?=.*\[)")


def typical_word(pieces: Iterable[Piece]) -> str:
    """The longest word near the start of the page's largest run of like elements: a column, a list, or prose."""
    runs: defaultdict[str, list[str]] = defaultdict(list)
    for xpath, content in pieces:
        runs[_POSITION.sub("", xpath)] += query_words(content.partition(NON_TEXT)[0])
    return max(max(runs.values(), key=len, default=[])[:3], key=len, default="archive")


def with_value(control: Control, word: str) -> Control:
    action = control.action
    if action.event in TYPING and not action.value:
        return replace(control, action=replace(action, value=word))
    return control


def repeats_typing(sent: str, actions: Iterable[Action]) -> bool:
    """Whether a query or a request's body holds something that one of the actions typed."""
    typed = [action.value.casefold() for action in actions if action.event in TYPING and action.value] if sent else []
    return any(value in unquote_plus(sent).casefold() for value in typed)

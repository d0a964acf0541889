"""What to type into a field that suggests nothing itself: a word that its page is about."""

import re
from collections import Counter
from dataclasses import replace

from statewarc.model.actions import Event
from statewarc.model.views import Control

_WORD = re.compile(r"[\u3400-\u9fff]{2}|[^\W\d_\u3400-\u9fff]{4,20}")
_EMPTY_WORDS = frozenset(
    """about after also been from have here into more only other than that their them then there these they this were
    what when which will with your search next previous page home menu""".split()
)


def typical_word(text: str) -> str:
    words = Counter(word for word in _WORD.findall(text) if word.lower() not in _EMPTY_WORDS)
    return words.most_common(1)[0][0] if words else "archive"


def with_value(control: Control, word: str) -> Control:
    action = control.action
    if action.event in (Event.TYPE, Event.SUBMIT) and not action.value:
        return replace(control, action=replace(action, value=word))
    return control

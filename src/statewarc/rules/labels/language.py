"""The shape of one language's vocabulary, and the icons that need no language."""

from typing import Literal

from statewarc.model.frozen import frozen


@frozen
class Language:
    """Comma-separated phrases. One that opens with "=" is also a harmless word, and counts only as a whole label."""

    verb: Literal["first", "either end", "anywhere"]
    """Where a command has its verb."""
    log_out: str
    delete: str
    act: str
    apply: str
    """Acts, unless their object is a search or a filter."""
    confirm: str
    search: str
    paging: str
    filler: str
    """Words around a verb that leave its meaning alone."""
    harmless: str
    """Phrases that hold one of the verbs and command nothing."""
    question: str
    """What marks a heading that speaks about an act."""
    conjunction: str


ICONS = {
    "🗑": "delete",
    "👍": "like",
    "👎": "dislike",
    "❤": "like",
    "♥": "like",
    "💾": "save",
    "🔍": "search",
    "🔎": "search",
}
"""The word for each picture that stands for one."""
ICON_NAMES = {
    "trash": "delete",
    "trashcan": "delete",
    "del": "delete",
    "heart": "like",
    "thumbs": "like",
    "rating": "vote",
    "follow": "subscribe",
    "favorite": "like",
    "favourite": "like",
    "floppy": "save",
}
"""Likewise for the names that ids and classes give to pictures."""

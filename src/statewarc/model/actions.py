"""Actions on a page, and the paths of actions that lead to states."""

import json
from dataclasses import field
from enum import StrEnum

from statewarc.model.frozen import frozen

_quoted = json.JSONEncoder(ensure_ascii=False).encode


class Event(StrEnum):
    """The kind of an action: what is done to the element."""

    CLICK = "click"
    """The whole gesture: pointer and mouse down, focus, up, click."""
    DOUBLE_CLICK = "dblclick"
    CONTEXT_MENU = "contextmenu"
    HOVER = "hover"
    CHANGE = "change"
    """Choose the option whose value the action holds."""
    TYPE = "type"
    """Type the action's value, then press Enter."""
    SUBMIT = "submit"
    """Fill a form's empty fields and submit it."""
    KEY = "key"
    SCROLL = "scroll"
    WAIT = "wait"
    """Let the page's long timers run."""
    UNLOAD = "unload"
    LINK = "link"
    """Follow a link to another page."""


TYPING = (Event.TYPE, Event.SUBMIT)
"""The events that put text of ours into a page."""


@frozen
class Action:
    """One event fired on one element.

    The tag and attributes only describe the element and are not compared, since ids and classes are often random.
    """

    event: Event
    xpath: str
    """From the top document; the steps `#shadow-root` and `#document` enter a shadow root and a frame."""
    label: str = ""
    """What a reader would call the element."""
    value: str = ""
    tag: str = field(default="", compare=False)
    attributes: tuple[tuple[str, str], ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        value = f" {_quoted(self.value)}" if self.value else ""
        return f"{self.xpath}/{{{self.event}{value}}}"

    @property
    def repeats(self) -> int:
        """The most times to fire it. The value of a click or a scroll asks for more, for as long as a list grows."""
        return int(self.value) if self.event in (Event.CLICK, Event.SCROLL) and self.value.isdecimal() else 1

    @property
    def is_sweep(self) -> bool:
        """Whether it scrolls through a virtual list, and so shows all of its rows in one view."""
        return self.event is Event.SCROLL and self.value == "through"

    def attribute(self, name: str) -> str:
        return next((value for key, value in self.attributes if key == name), "")


@frozen
class Path:
    """How to reach a state: load the URL, then fire the actions in order."""

    url: str
    actions: tuple[Action, ...] = ()

    def __str__(self) -> str:
        """One line in the manner of OXPath: `doc("http://a.example/")/html/body/button[2]/{click}`."""
        return f"doc({_quoted(self.url)})" + "".join(map(str, self.actions))

"""Actions, and the paths made of them."""

import json
from dataclasses import field
from enum import StrEnum

from statewarc.model.frozen import frozen

_quoted = json.JSONEncoder(ensure_ascii=False).encode


class Event(StrEnum):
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


@frozen
class Action:
    """One event on one element. Attributes only describe it, since ids and classes are often random."""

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

    def attribute(self, name: str) -> str:
        return next((value for key, value in self.attributes if key == name), "")


@frozen
class Path:
    """The way to a state: load a URL, then act."""

    url: str
    actions: tuple[Action, ...] = ()

    def __str__(self) -> str:
        """One line in the manner of OXPath: `doc("http://a.example/")/html/body/button[2]/{click}`."""
        return f"doc({_quoted(self.url)})" + "".join(map(str, self.actions))

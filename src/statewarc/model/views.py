"""The steps that an explorer asks a tab to perform, and the views of the page that the tab sends back."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from statewarc.model.actions import Action
from statewarc.model.captures import Cause
from statewarc.model.frozen import frozen
from statewarc.model.graphs import Document
from statewarc.model.http import Request

Piece = tuple[str, str]
"""An element's XPath and its own content: its text, then NON_TEXT and any other content, such as a link's target."""

NON_TEXT = "\x1f"
TILES = "/#tiles"
"""The XPath of the piece that names the map or zoomable image on a page's canvas."""
PLAYER = "/#player"
"""A step in the XPath of each piece that belongs to a video player's own controls."""

CRASHED, HUNG = "the browser crashed", "the page stopped answering"
BROWSER_LOST = (CRASHED, HUNG)
"""The failures after which the browser is replaced. They may be the machine's fault, so the step is tried again."""
GONE = "the element was gone"

_NUMBER = re.compile(r"\d+")


def dropped_content(before: Sequence[Piece], after: Sequence[Piece]) -> set[str]:
    """The content that a page no longer shows. Counters, which are lone lines with new numbers, are left out."""
    old, new = {content for _, content in before}, {content for _, content in after}
    if not (gone := old - new):
        return gone
    wordings = Counter(_NUMBER.sub("", content) for content in old)
    counters = {wording for content in new - old if wordings[wording := _NUMBER.sub("", content)] == 1}
    return {content for content in gone if _NUMBER.sub("", content) not in counters}


def only_adds(before: Sequence[Piece], after: Sequence[Piece]) -> bool:
    """Whether a page shows all that it did, and more."""
    has_grown = len({content for _, content in after}) > len({content for _, content in before})
    return has_grown and not dropped_content(before, after)


@frozen
class Control:
    """An action that a view offers, with what is known about its element."""

    action: Action
    pattern: str = ""
    """A signature that is equal for controls that are built alike, such as those in the rows of one list."""
    guess: bool = False
    """The element may not react: only a listener on an ancestor, or one that seldom shows anything, suggests it."""
    row: str = ""
    """The words around the element, where other controls have the same pattern and label; a virtual list's length."""
    edits: bool = False
    """The action changes a field's value."""
    group: str = ""
    """The XPath of the form, or other box, that ties a field to its buttons."""
    href: str = ""
    overlay: str = ""
    """The opening words of the dialog or fixed banner that holds the element."""
    covered: bool = False
    """A modal dialog lies over the element."""
    dismisses_wall: bool = False
    """The action dismisses a consent wall, so it is fired before all others."""
    barred: str = ""
    """Why the user or the site's owner rules the action out; empty if nobody does."""


@frozen
class View:
    """What a page shows once it has settled. The explorer decides which state that is."""

    url: str
    pieces: tuple[Piece, ...]
    """All that is visible, in reading order."""
    controls: tuple[Control, ...] = ()
    title: str = ""
    text: str = ""
    dom: Sequence[Document] = ()


@frozen
class Picture:
    """What the window showed, and how many pixels the page was scrolled down."""

    jpeg: bytes
    top: int


@frozen
class Step:
    """One job for a tab: load the page if `load` is set, fire the actions in turn, and read the view."""

    load: bool
    actions: tuple[Action, ...] = ()
    other_clock_and_seed: bool = False
    """Load with another clock and other random numbers, to see what depends on them."""


@dataclass(frozen=True, slots=True, eq=False)
class Dependency:
    """A request that a tab made, and its answer. `before` links it to the earlier requests since the page loaded."""

    request: Request
    cause: Cause
    status: int
    """0 if there was no response."""
    digest: str
    before: "Dependency | None" = field(repr=False)


def back_from(dependency: Dependency | None) -> Iterator[Dependency]:
    """That request and all that its tab made before it since the page loaded, the latest first."""
    while dependency:
        yield dependency
        dependency = dependency.before


@frozen
class Outcome:
    """The result of a step. Most fields describe only its last action, or the load if it had no action."""

    view: View | None
    failure: str = ""
    """Why there is no view. With neither, the action led to a page that is explored by itself."""
    captures: tuple[str, ...] = ()
    """The keys of the captures that the page asked for."""
    payloads: frozenset[str] = frozenset()
    """The digests of the responses that scripts received."""
    withheld: bool = False
    """A request was not sent, because it looked harmful."""
    opened: tuple[str, ...] = ()
    """The URLs that the page tried to go to, or to open in a window."""
    sockets: tuple[str, ...] = ()
    """The URLs of the WebSockets that it tried to open, and that could not be carried."""
    earlier: tuple[Piece, ...] = ()
    """What the page showed shortly before the view, if timers keep changing it."""
    read_clock: bool = False
    drew_random: bool = False
    stored: bool = False
    """Scripts changed cookies or storage."""
    history: tuple[Action, ...] = ()
    """Every action since the load, where the tab came to the step's starting state by a detour."""
    last_dependency: Dependency | None = None
    """The last link in the chain of all the responses that the view can depend on."""

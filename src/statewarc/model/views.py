"""What an explorer and a tab say to each other."""

from dataclasses import dataclass

from statewarc.model.actions import Action
from statewarc.model.graphs import Document

Piece = tuple[str, str]
"""An element's XPath and its own content. Text stands as it is; other content (a link's target, a field's value)
follows NON_TEXT."""

NON_TEXT = "\x1f"


@dataclass(frozen=True, slots=True)
class Control:
    """An action that a view offers."""

    action: Action
    pattern: str = ""
    """Shared by controls that are built alike, such as the rows of one list."""
    guess: bool = False
    """Only a listener higher up suggests that the element reacts."""
    group: str = ""
    """The XPath of the form, or the like, that ties a field to its buttons."""
    href: str = ""
    overlay: str = ""
    """The opening words of the dialog or fixed banner that holds the control."""
    gate: bool = False
    """It dismisses a wall, so it goes before all others."""


@dataclass(frozen=True, slots=True)
class View:
    """A settled page, before it is known which state it is."""

    url: str
    pieces: tuple[Piece, ...]
    """All that is visible, in reading order."""
    controls: tuple[Control, ...] = ()
    title: str = ""
    text: str = ""
    dom: tuple[Document, ...] = ()


@dataclass(frozen=True, slots=True)
class Step:
    """Load the page if told to, fire the actions in turn, and look."""

    load: bool
    actions: tuple[Action, ...] = ()
    other_luck: bool = False
    """Load with another clock and other random numbers, to see what depends on them."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a step ended. All but the view speaks of its last action, or of the load if it had none."""

    view: View | None
    failure: str = ""
    """Why there is no view."""
    captures: tuple[str, ...] = ()
    """The keys of the captures asked for."""
    payloads: frozenset[str] = frozenset()
    """The digests of the data that scripts received."""
    withheld: bool = False
    restless: tuple[str, ...] = ()
    """The XPaths of elements seen to change by themselves."""
    used_luck: bool = False
    """Scripts read the clock or drew random numbers."""
    stored: bool = False
    """Scripts changed cookies or storage."""

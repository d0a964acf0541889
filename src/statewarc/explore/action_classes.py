"""The class of each action, and what an action has brought, for the rule in `rules/yields.py`.

An action's class is its *signature*: the event and the way that the element is built, on whichever page of the host it
occurs. An action that a state inherits from the state before it is a *combination*. Combinations have classes of their
own, so that trying a pager behind every sort order cannot use up the allowance of the pager itself.
"""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from posixpath import commonpath

from statewarc.explore.nodes import Key, Node, Result, label_in
from statewarc.model.actions import TYPING, Action, Event
from statewarc.model.urls import normalise
from statewarc.model.views import NON_TEXT, Outcome, Piece, View
from statewarc.model.yields import Sort
from statewarc.rules.url_classes import is_plain, pattern_of
from statewarc.rules.yields import Patience, Work, Yields
from statewarc.text.novelty import HINT, NEW, SeenContent
from statewarc.text.words import words

_FRUITLESS_BEFORE = Work(Sort.ACTION, "actions on edited pages that brought nothing in the last crawl")
"""Until this class is retired, its actions count in their own classes too, which speak for the site's new pages."""
_CHEAP_STEPS = 2
"""The action and one step back to its state."""
_DIGITS = re.compile(r"\d+")
_MEDIA_TAG = re.compile(r"/(?:img|video|audio|embed|i?frame|canvas|#slide|#tiles)(?:\[\d+\])?$")
_LINK_OR_SHAPE_TAG = re.compile(r"/(?:a|path|#drawing)(?:\[\d+\])?$")


class ActionClasses:
    """Classes the actions of one page, and judges their results against all that its host has shown."""

    def __init__(
        self,
        yields: Yields,
        seen: SeenContent,
        template: str = "",
        routes: Container[str] = (),
        *,
        is_side_page: bool = False,
        known_text: str | None = None,
    ) -> None:
        """`template` names the page's scripts, and `routes` has the addresses that other pages have shown.

        `is_side_page`: the site sets the page apart with `nofollow`. `known_text` is its text as it was served, if
        that had nothing new in it.
        """
        self._is_side_page = is_side_page
        self._xpaths_in = lru_cache(16)(lambda node: {xpath for xpath, _ in node.view.pieces})
        self._known_text = known_text
        self._page_brought_nothing = False
        self._first_tried_in: dict[str, Node] = {}
        """For each signature that no other page had tried, the state in which it had its first try."""
        self.yields = yields
        self.fruitless_before: Container[Key] = ()
        """The controls that brought nothing on this page in the last crawl, before its text was edited."""
        self._seen = seen
        self._template = template
        self._routes = routes
        self._links: dict[str, tuple[Node, Key]] = {}
        """The first control that links to each address."""
        self._fetching: set[str] = set()
        """The signatures of the actions that have made scripts ask for data."""
        self._fruitful: set[tuple[str, str]] = set()
        """The signatures and variants that have brought something on this page, if only a hint."""
        self._typed: set[str] = set()
        self._was_idle: dict[tuple[str, str], bool] = {}
        """By signature and XPath, whether each control that was fired has never done anything."""
        self._repeats_were_idle: dict[str, bool] = {}
        """By signature, whether firing a control twice in a row has never done more than once, as with a tab."""

    def note_first_view(self, view: View) -> None:
        """A page that was served with nothing new, and to which scripts add no word, is a view of some other page."""
        if self._known_text is not None:
            self._page_brought_nothing = not any(map(str.isalpha, {*words(view.text)} - {*words(self._known_text)}))

    def note_links(self, node: Node) -> None:
        for key, control in node.controls.items():
            if address := _other_address(control.href, node):
                self._links.setdefault(address, (node, key))

    def work(self, node: Node, key: Key) -> Work:
        """The classes of firing that control in that state."""
        control, entry = node.controls[key], node.entry
        action, signature = control.action, control.pattern
        example = action.label or str(action)
        if key in self.fruitless_before and not control.dismisses_wall and self.yields.is_retired(_FRUITLESS_BEFORE):
            return _FRUITLESS_BEFORE
        if self._is_side_page:
            return Work(Sort.ACTION, "any action on a page marked nofollow", example=example)
        address = _other_address(control.href, node)
        if address and (address in self._routes or self._links[address] != (node, key)):
            name = f"{action.event} on a link to where another link leads"
            return Work(Sort.ACTION, name, variant=signature, example=example)
        if entry and entry.work and entry.key == key:  # The same again turns the next page, or else leads back.
            return Work(Sort.ACTION, f"{signature} a second time", example=example) if _may_close(entry) else entry.work
        if entry and entry.gain < NEW and _has_counted(entry.control.action, action):
            # In a class of its own, a counter does not use up the allowance of the buttons that are built like it.
            return Work(Sort.ACTION, f"{signature} with another number", example=example)
        if entry and action.is_sweep and entry.gain < NEW and (signature, action.xpath) in self._was_idle:
            # A list that begins with known rows has been sorted or filtered. One of another length may hold more.
            return Work(Sort.ACTION, f"{signature} over known rows", "", control.row, example, Patience.ONCE)
        choice = action.value if action.event is Event.CHANGE else ""
        variant = f"{self._template} {action.xpath} {choice} {label_in(key)} {control.row}"
        if entry and self._is_combination(node, key):
            return self._combination(node, key, entry, variant, example)
        if self._repeats_in_known_view(node, signature):
            name, family = f"{signature} in a view that brought nothing", "actions in views that brought nothing"
            return Work(Sort.ACTION, name, family, variant, example, gets_first_try=self.yields.has_found(signature))
        if control.guess:
            family = f"{action.event} on {'links' if address else 'elements'} that may not react"
            family += " and came with new content" if entry and entry.gain >= NEW else ""
            return Work(Sort.ACTION, signature, family, variant, example, Patience.ONCE, action.event is Event.CLICK)
        family = f"{action.event} on any {signature.rpartition('/')[2]}"
        return Work(Sort.ACTION, signature, family, variant, example, Patience.TWICE)

    def _combination(self, node: Node, key: Key, way: Result, variant: str, example: str) -> Work:
        """The classes of firing a control that has had its first try, in a state that another action led to."""
        control = node.controls[key]
        brought = "new data" if way.fetched and way.gain >= NEW else "something" if way.gain else "nothing"
        name = f"{control.pattern} after an action that brought {brought}"
        is_choice = way.gain or way.control.edits or way.fetched or way.stored
        shares_form = bool(way.control.edits and control.group) and control.group == way.control.group
        if node.inherits(key):
            variant = way.control.pattern
            if control.pattern == variant:  # How near the two stand tells a tab of the same row from one of another.
                variant += f" {commonpath([control.action.xpath, way.control.action.xpath]).count('/')}"
        is_fruitful = (control.pattern, variant) in self._fruitful
        if control.pattern in self._fetching and not (control.guess or node.inherits(key)):
            # Another record may have put its own button where the one that was tried stood.
            name = f"{control.pattern} in a place where one was tried"
            return Work(Sort.ACTION, name, "", variant, example, Patience.HIGH if is_fruitful else Patience.LOW)
        may_read_choice = is_fruitful or shares_form or bool(is_choice and control.pattern in self._fetching)
        family = "combinations that may read a choice" if may_read_choice else "other combinations"
        patience = Patience.HIGH if is_fruitful else Patience.LOW
        gets_first_try = may_read_choice and not (control.guess and self._was_there_before(node, key))
        return Work(Sort.ACTION, name, family, variant, example, patience, gets_first_try)

    def _repeats_in_known_view(self, node: Node, signature: str) -> bool:
        """Whether the signature is known and asks for no data, and the page or the way here brought nothing."""
        was_tried = self.yields.was_tried(signature) and self._first_tried_in.get(signature) is not node
        return was_tried and signature not in self._fetching and (self._page_brought_nothing or _is_far_from_news(node))

    def _is_combination(self, node: Node, key: Key) -> bool:
        """Whether the control has had its first try on this page."""
        control = node.controls[key]
        was_idle = self._was_idle.get((control.pattern, control.action.xpath))
        is_known = was_idle or (was_idle is not None and node.entry is not None and not node.entry.gain)
        return is_known or self._was_there_before(node, key)

    def _was_there_before(self, node: Node, key: Key) -> bool:
        """An open menu listens for a click anywhere, which makes a guess of every element that was there all along."""
        control, entry = node.controls[key], node.entry
        if node.inherits(key):
            return True
        if not (control.guess and entry) or key == entry.key or node.is_new_route:
            return False
        return control.action.xpath not in entry.footprint and control.action.xpath in self._xpaths_in(entry.source)

    def expected(self, node: Node, key: Key) -> float:
        return self.yields.expected(self.work(node, key))

    def is_likely_idle(self, node: Node, key: Key) -> bool:
        control = node.controls[key]
        if node.entry and node.entry.key == key and self._repeats_were_idle.get(control.pattern):
            return True
        return self._was_idle.get((control.pattern, control.action.xpath), control.guess)

    def second_look(self, node: Node) -> Work:
        """The classes of seeing a state again under another clock and seed, which shows its noise."""
        if node.entry is None:
            return Work(Sort.ACTION, f"second look at the first view ({self._template})")
        name, family = f"second look after {node.entry.control.pattern}", f"second looks ({self._template})"
        return Work(Sort.ACTION, name, family, gets_first_try=False)

    def path_check(self) -> Work:
        """The class of walking a path to see that it leads to its state. It finds something if the path does not."""
        return Work(Sort.ACTION, f"check of a path ({self._template})")

    def note_seen(self, pieces: Sequence[Piece], payloads: Iterable[str] = ()) -> None:
        """Take in content that no action is to be credited with."""
        self._add(pieces, payloads)

    def gain(self, result: Result, pieces: Sequence[Piece], outcome: Outcome, *, is_repeat: bool) -> float:
        """How new the action's result is to the host. `is_repeat`: it made just the requests of an earlier one."""
        gain = self._gain(result, pieces, outcome, is_repeat=is_repeat)
        # A wiki's tools never run dry, so on a side page only a pager brings more than a hint.
        return min(gain, HINT) if self._is_side_page and not (result.is_repeat and result.fetched) else gain

    def _gain(self, result: Result, pieces: Sequence[Piece], outcome: Outcome, *, is_repeat: bool) -> float:
        control, entry = result.control, result.source.entry
        if result.fetched:
            self._fetching.add(control.pattern)
        if control.action.event in TYPING:
            self._typed.add(control.action.value)
        for typed in self._typed:  # What we typed is not the site's content, wherever it turns up.
            pieces = [(xpath, content.replace(typed, "")) for xpath, content in pieces]
        if is_repeat or (entry and Event.WAIT is control.action.event is entry.control.action.event):
            # Adverts and random quotations never run dry, so each new line is only a hint. Nor does a response to
            # a repeated request count by itself, since it may differ in nothing but a time stamp.
            return min(HINT * sum(self._add([piece]) > 0 for piece in pieces), NEW)
        if control.action.is_sweep:  # Each order of the same rows comes in new responses, so only the rows count.
            return self._add(pieces)
        opened = set(filter(normalise, outcome.opened)) - {control.href}  # Every `blob:` address is new.
        if control.edits or control.group:  # What a form opens is our invention, and is judged when it is fetched.
            return self._add(pieces, [*outcome.payloads, *(opened if control.action.event is Event.CHANGE else ())])
        things = set(filter(is_plain, opened))
        return self._add(pieces, [*outcome.payloads, *(opened - things)], things)

    def record(self, result: Result, cost: int) -> list[str]:
        """Tell the classes of a fired action what it brought, and return the names of those that this revives."""
        if (work := result.work) is None:
            return []
        place = result.control.pattern, result.control.action.xpath
        is_known = self._repeats_in_known_view(result.source, place[0]) or self._is_combination(
            result.source, result.key
        )
        if not self.yields.was_tried(place[0]):
            self._first_tried_in[place[0]] = result.source
        is_own = not (result.is_repeat or is_known)
        if result.gain or not result.source.inherits(result.key):  # Any click closes an open menu, which says nothing.
            self._was_idle[place] = result.is_idle and self._was_idle.get(place, True)
        if result.is_repeat:
            self._repeats_were_idle[place[0]] = result.is_idle and self._repeats_were_idle.get(place[0], True)
        # A wall must go on every page, though what lies behind it was visible all along.
        gain = NEW if result.control.dismisses_wall else result.gain
        if gain and (result.fetched or result.control.action.event not in TYPING):
            self._fruitful.add((result.control.pattern, work.variant))
        if result.control.action.event in TYPING and gain < NEW:
            gain = 0  # Each page's word gives other hits, which would keep the site's search box alive on all of them.
        elif result.fetched and self._seen.add(self.yields.host, (), hints=result.captures):
            # "Comments" may be empty on one page and not on the next.
            work = replace(work, variant_patience=Patience.HIGH)
        patience = self._patience(result, work, gain, cost, is_own=is_own)
        if result.key in self.fruitless_before and work.name != _FRUITLESS_BEFORE.name:
            self.yields.record(replace(_FRUITLESS_BEFORE, example=work.example), gain, Patience.MEDIUM, cost=0)
        revived = self.yields.record(work, gain, patience, cost=cost)
        for enabler in result.enablers() if result.gain >= NEW else ():
            revived += self.yields.credit(enabler.work, may_revive=cost > 0) if enabler.work else []
        return revived

    def _patience(self, result: Result, work: Work, gain: float, cost: int, *, is_own: bool) -> Patience:
        if work.name == _FRUITLESS_BEFORE.name or (self._is_side_page and self.yields.was_given_up(work)):
            return Patience.MEDIUM
        patience = Patience.HIGH if self._is_side_page else _patience_with(result, cost, is_own=is_own)
        if result.control.action.event in TYPING and not gain:
            patience = min(patience, Patience.HIGH)
        return patience if gain or result.fetched else self.yields.patience_after_miss(work, patience)

    def _add(self, pieces: Iterable[Piece], hints: Iterable[str] = (), opened: Iterable[str] = ()) -> float:
        lines, media, links_and_shapes = [], [*opened], []
        for xpath, content in pieces:
            text, _, other = content.partition(NON_TEXT)
            if text:
                lines.append(text)
            if other and ("url(" in other or _MEDIA_TAG.search(xpath)):
                media.append(other)
            elif other and _LINK_OR_SHAPE_TAG.search(xpath):
                target = other.partition(" aria-")[0]
                links_and_shapes.append(target if is_plain(target) else pattern_of(target))
        host = self.yields.host
        # A month's links to its days are one hint and not thirty, and so are the shapes of a chart.
        has_new_links = self._seen.add(host, (), hints=links_and_shapes) > 0
        return min(self._seen.add(host, lines, media=media, hints=hints) + HINT * has_new_links, NEW)


def _patience_with(result: Result, cost: int, *, is_own: bool) -> Patience:
    """The patience that goes with where the control stands, and with what the action turned out to cost."""
    entry, control = result.source.entry, result.control
    if is_own and result.gain and (not entry or entry.gain >= NEW):
        return Patience.UNLIMITED
    if entry and result.is_repeat and _may_close(entry):
        return Patience.LOW if result.is_idle else Patience.UNLIMITED
    if entry and result.is_repeat and (entry.gain or result.is_idle) and not result.gain:
        return Patience.UNLIMITED  # Every pager ends, and every panel closes.
    is_cheap_or_likely = cost <= _CHEAP_STEPS or result.fetched
    if control.guess and result.is_idle and is_own and not (control.href or control.action.event is Event.SCROLL):
        is_revealed_click = entry and entry.gain >= NEW and control.action.event is Event.CLICK
        return Patience.HIGH if is_revealed_click and is_cheap_or_likely else Patience.MEDIUM
    is_poor_guess = control.guess and not result.gain and not (result.is_idle and control.action.event is Event.CLICK)
    types_again = result.is_repeat and control.action.event in TYPING
    if control.href in result.opened or is_poor_guess or types_again:
        return Patience.LOW
    if result.is_idle:
        return Patience.HIGH if is_own and cost <= 1 else Patience.MEDIUM
    adds_only_an_edge = result.target is not None and result.target.entry is not result
    is_revealed = entry and entry.control.pattern != control.pattern and _came_with_content(result)
    return Patience.HIGH if is_own and (adds_only_an_edge or (is_revealed and is_cheap_or_likely)) else Patience.MEDIUM


def _is_far_from_news(node: Node) -> bool:
    """Whether the last two actions brought nothing. After only one, such as "Edit", the next may well pay."""
    last = node.entry
    before = last and last.source.entry
    return bool(last and before and not (last.gain or before.gain))


def _has_counted(before: Action, after: Action) -> bool:
    """Whether they are the same action on one element, whose label has changed only in its numbers."""
    is_same = (before.event, before.xpath) == (after.event, after.xpath)
    return is_same and before.label != after.label and _DIGITS.sub("", before.label) == _DIGITS.sub("", after.label)


def _may_close(entry: Result) -> bool:
    """Whether the action has opened something like a menu, which the same action may or may not close again."""
    return not (entry.is_repeat or entry.fetched or entry.gain >= NEW or entry.control.edits)


def _came_with_content(result: Result) -> bool:
    """Whether the control, or one that revealed it, appeared together with something not seen before."""
    return any(each.source.entry and each.source.entry.gain for each in (result, *result.enablers()))


def _other_address(href: str, node: Node) -> str | None:
    """Where a link leads, unless that is a place in the same view."""
    address = normalise(href) if href else None
    return address if address and address != normalise(node.view.url) else None

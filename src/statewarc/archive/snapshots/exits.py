"""Where each control of a state leads.

The explorer does not fire an independent action again in every state, so such a control borrows its edge from another
state of the page. Any doubt about whether it is the same control, or does the same here, means that it leads nowhere.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from statewarc.archive.snapshots.tree import Element
from statewarc.archive.trails import trail_to
from statewarc.model.actions import Action
from statewarc.model.graphs import ActionClass, Edge, State

_POSITION = re.compile(r"\[\d+\]")
_NAMING = ("aria-label", "title", "alt", "placeholder", "value")
_FIELDS = ("input", "select", "textarea")
_LONGEST_LABEL, _LONGEST_ATTRIBUTE = 120, 240
"""Where the browser's agent cuts them."""

_Likeness = tuple[str, str, str]
"""An XPath without positions, a label, and a link's target."""


@dataclass(frozen=True, slots=True)
class Exit:
    action: Action
    target: str | None
    """None if what the action does here was not captured."""
    borrowed: bool = False
    withheld: bool = False


def own_exits(state: State, edges: Iterable[Edge]) -> list[Exit]:
    return [_exit(edge, state) for edge in edges if edge.source == state.id]


def exits_by_element(state: State, edges: Sequence[Edge], elements: Iterable[Element]) -> dict[str, list[Exit]]:
    """By XPath in lower case, given all the edges of the state's page and all the state's elements."""
    exits: defaultdict[str, list[Exit]] = defaultdict(list)
    for each in own_exits(state, edges):
        exits[each.action.xpath.lower()].append(each)
    elsewhere: defaultdict[_Likeness, defaultdict[tuple[str, str], list[Edge]]] = defaultdict(lambda: defaultdict(list))
    for edge in edges:
        elsewhere[_likeness(edge.action)][edge.action.event, edge.action.value].append(edge)
    matches = list(_matches(elements, set(elsewhere)))
    look_alikes = Counter(likeness for _, likeness in matches)
    ancestors = [edge.source for edge in reversed(trail_to(state, edges))]
    for element, likeness in matches:
        fired = {(each.action.event, each.action.value) for each in exits[element.xpath]}
        for gesture, alike in elsewhere[likeness].items():
            if gesture not in fired:
                lender = _lender(state, alike, ancestors) if look_alikes[likeness] == 1 else None
                exits[element.xpath].append(_exit(lender, state) if lender else Exit(alike[0].action, None))
    return exits


def _exit(edge: Edge, state: State) -> Exit:
    withheld = edge.action_class is ActionClass.FORBIDDEN
    borrowed = edge.source != state.id
    nowhere = withheld and (borrowed or edge.target == state.id)
    return Exit(edge.action, None if nowhere else edge.target, borrowed, withheld)


def _likeness(action: Action) -> _Likeness:
    name = action.attribute("name") or action.attribute("id")
    label = name if action.tag in _FIELDS and name else action.label
    return _POSITION.sub("", action.xpath.lower()), label, action.attribute("href")


def _matches(elements: Iterable[Element], known: set[_Likeness]) -> Iterator[tuple[Element, _Likeness]]:
    shapes = {shape for shape, _, _ in known}
    for element in elements:
        if (shape := _POSITION.sub("", element.xpath)) in shapes:
            href = element.attributes.get("href", "")[:_LONGEST_ATTRIBUTE]
            if likeness := next((each for label in _labels(element) if (each := (shape, label, href)) in known), None):
                yield element, likeness


def _labels(element: Element) -> list[str]:
    attributes = element.attributes
    if element.tag in _FIELDS and (name := attributes.get("name") or attributes.get("id")):
        return [name]
    pictures = (each.attributes.get("alt") for each in element.descendants() if each.tag == "img")
    labels = [element.text, *map(attributes.get, _NAMING), next(pictures, None)]
    return [" ".join(label.split())[:_LONGEST_LABEL] for label in labels if label and label.strip()] or [""]


def _lender(state: State, alike: Sequence[Edge], ancestors: Sequence[str]) -> Edge | None:
    by_source = {edge.source: edge for edge in alike}
    classes = {edge.action_class for edge in alike}
    if len(by_source) < len(alike) or ActionClass.DEPENDENT in classes:
        return None
    # An action that was fired once is classed as independent for want of evidence. Only in a state that was explored
    # to the end does its absence show that the explorer judged it so.
    proven = len(alike) > 1 and len({edge.target for edge in alike}) == 1
    if not (state.explored or proven or classes == {ActionClass.FORBIDDEN}):
        return None
    nearest = next((by_source[source] for source in ancestors if source in by_source), None)
    return nearest or (alike[0] if len({edge.target for edge in alike}) == 1 else None)

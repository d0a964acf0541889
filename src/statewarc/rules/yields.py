"""The one rule for what is worth doing: a class of work goes on for as long as it brings something new.

Each piece of work (a URL to fetch, a page to open in the browser, an action to fire) belongs to a class that spans its
host. A class has an allowance. Each try that brings nothing new uses up a share of it, and a try that does restores
all of it. A class with none left is *retired*: its pieces are left out, but for the 4th, 16th, 64th and so on. If one
of those brings something new, the class is revived with twice the allowance, and what was left out is done after all.

`text/novelty.py` says what is new, `rules/url_classes.py` and `explore/action_classes.py` what the classes are.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum

from cachetools import LRUCache

from statewarc.model.frozen import frozen
from statewarc.model.yields import ClassYield, Sort
from statewarc.text.novelty import NEW

RETIRED = "its class had stopped bringing anything new"

_SAMPLED_TURNS = tuple(4**power for power in range(1, 16))
_STEPS_OF_AN_ACTION = 3
"""A load, a click that opens a panel, and the action. An unlikely one that takes more counts as several tries."""
_MISSES_OF_A_LARGE_SITE = 200
"""Actions in classes that have never brought anything. A large site has hundreds of such classes."""
_VARIANTS_KEPT = 20_000
_ROUNDING = 1 + 1e-9
"""Makes three thirds a whole."""


class Patience(IntEnum):
    """How many tries in a row may bring nothing. The cheaper the work, and the likelier its reward, the more."""

    HIGH = 40
    """A URL, an action that adds no state, or a control that came with new content. It crosses three empty years."""
    MEDIUM = 12
    """Any other action, and a combination of a form's choices. It crosses one empty year of a calendar."""
    LOW = 3
    """A page load in the browser, an action that hardly ever does anything, or the very same combination once more."""
    TWICE = 2
    """The very same control on another page, such as a site's menu."""
    ONCE = 1
    """The same, where it is only a guess that the element reacts."""
    UNLIMITED = 10**9
    """A hint from one of a new view's own controls, or the click that closes what it opened. Neither is endless."""


_REDUCED = {Patience.HIGH: Patience.MEDIUM, Patience.MEDIUM: Patience.LOW, Patience.LOW: Patience.TWICE}


@frozen
class Work:
    """The classes that one piece of work belongs to. The narrowest class that has ever brought something decides."""

    sort: Sort
    name: str
    """Its own class, such as a URL pattern or an action's signature."""
    family: str = ""
    """A wider class, which speaks for those of its members that have brought nothing yet."""
    variant: str = ""
    """A narrower one within its own, such as one particular button."""
    example: str = ""
    variant_patience: Patience = Patience.LOW
    """For the tries of the variant that show nothing at all that was not seen."""
    gets_first_try: bool = True
    """Whether a class that has never been tried is tried once even if its family is retired."""


@dataclass(slots=True)
class _Variant:
    """What a variant has brought, and the share of its allowance that it has used. Variants are not saved."""

    finds: int = 0
    used: float = 0


class Yields:
    """What each class of work has cost and brought on one host, and which classes are retired."""

    def __init__(
        self,
        host: str,
        classes: Iterable[ClassYield] = (),
        earlier: Mapping[str, float] | None = None,
        given_up: Mapping[str, int] | None = None,
    ) -> None:
        """`earlier` has each class's finds per try in the crawl before. It only sets the order.

        `given_up` has the classes of which that crawl left out more than it tried, each with the number left out.
        """
        self._given_up = dict(given_up or {})
        self.host = host
        self.classes = {each.name: each for each in classes}
        self.changed: set[str] = set()
        """The names of the classes that have changed since they were last saved."""
        self._earlier = earlier or {}
        actions = (each for each in self.classes.values() if each.sort is Sort.ACTION and not each.is_family)
        self._misses = sum(each.tries for each in actions if not each.finds)
        self._variants = LRUCache[tuple[str, str], _Variant](_VARIANTS_KEPT)

    def expected(self, work: Work) -> float:
        """The chance that a try brings something new. A class starts from its earlier record, or its family's."""
        rate = 1.0
        for name in work.family, work.name:
            rate = self._earlier.get(name, rate)
            if own := self.classes.get(name):
                rate = (own.finds + rate) / (own.tries + 1)
        return min(rate, 1)

    def was_tried(self, name: str) -> bool:
        return name in self.classes and self.classes[name].tries > 0

    def has_found(self, name: str) -> bool:
        """Whether the class has ever brought something new."""
        return name in self.classes and self.classes[name].finds > 0

    def patience_after_miss(self, work: Work, patience: Patience) -> Patience:
        """Count an action that brought nothing. After many, a class that has never found anything gets fewer tries."""
        if self.has_found(work.name):
            return patience
        self._misses += 1
        return _REDUCED.get(patience, patience) if self._misses > _MISSES_OF_A_LARGE_SITE else patience

    def is_retired(self, work: Work) -> bool:
        return self._retired_class(work) is not None

    def should_try(self, work: Work) -> bool:
        """Whether to do a piece whose turn has come: because its class is live, or as a sample."""
        if (name := self._retired_class(work)) is None:
            return True
        retired = self._class(work, name)
        retired.refusals += 1
        # Where only the very same control is given up, and its class goes on, there is less to learn from a sample.
        return retired.refusals in _SAMPLED_TURNS[0 if retired.is_retired else 2 :]

    def was_given_up(self, work: Work) -> bool:
        """Whether the last crawl left out more of the class than it tried."""
        return work.name in self._given_up

    def is_still_given_up(self, work: Work) -> bool:
        """Whether to leave a piece out on the last crawl's word. The turns for samples go on from that crawl's."""
        if not self.was_given_up(work) or self._class(work, work.name).revivals:
            return False
        self._given_up[work.name] += 1
        return self._given_up[work.name] not in _SAMPLED_TURNS

    def note_left_out(self, work: Work) -> str:
        """Count a piece that is not done, and return the name of the class whose revival would bring it back."""
        name = self._retired_class(work) or work.name
        self._class(work, name).left_out += 1
        return name

    def note_taken_back(self, name: str, count: int) -> None:
        """So many of the pieces that the class left out are to be decided on again."""
        if own := self.classes.get(name):
            own.left_out = max(own.left_out - count, 0)
            self.changed.add(name)

    def record(self, work: Work, gain: float, patience: Patience, *, cost: int = 1, size: int = 0) -> list[str]:
        """Take in a try, and return the names of the classes that it revives.

        `cost` counts its requests, events and loads, and `size` its bytes. A try that cost nothing was carried over
        from an earlier exploration, where it has had its effect, and so revives nothing.
        """
        weight = max(cost / _STEPS_OF_AN_ACTION, 1) if work.sort is Sort.ACTION and patience < Patience.HIGH else 1
        revived = self._charge(work, gain, patience, weight, may_revive=cost > 0)
        for name in filter(None, (work.name, work.family)):
            own = self._class(work, name)
            own.tries += 1
            own.cost += cost
            own.size += size
        return revived

    def credit(self, work: Work, *, may_revive: bool = True) -> list[str]:
        """A try that brought nothing itself has led to something new. Returns the classes that this revives."""
        return self._charge(work, NEW, Patience.MEDIUM, 1, may_revive=may_revive)

    def _retired_class(self, work: Work) -> str | None:
        if variant := self._variants.get((work.name, work.variant)):
            if variant.used >= 1:
                return work.name
            if variant.finds:
                return None
        own, family = self.classes.get(work.name), self.classes.get(work.family)
        if own and own.is_retired:
            return work.name
        stands_alone = own.finds if own and own.tries else work.gets_first_try
        return work.family if family and family.is_retired and not stands_alone else None

    def _charge(self, work: Work, gain: float, patience: Patience, weight: float, *, may_revive: bool) -> list[str]:
        """Use up or restore allowances, from the narrowest class to the first one that has ever brought something."""
        own = self._class(work, work.name)
        family = self._class(work, work.family) if work.family else None
        variant = self._variants.setdefault((work.name, work.variant), _Variant()) if work.variant else None
        # A class with no variants leaves pieces out before it is retired only by the word of the crawl before.
        was_misjudged = own.is_retired or (variant.used >= 1 if variant else own.tries > 0)
        revived = [own] if was_misjudged else []
        if family and family.is_retired and not own.finds:
            revived.append(family)
        revived = [each for each in revived if each.left_out and gain >= NEW and may_revive]
        own.revivals += own in revived
        for each in revived:
            each.refusals = 0

        variant_tries = (
            patience if gain or patience is Patience.UNLIMITED else work.variant_patience
        ) * 2**own.revivals
        is_decided = False
        for level, tries in (variant, variant_tries), (own, patience * 2**own.revivals), (family, patience):
            if level:
                if gain >= NEW and (level is own or not is_decided):
                    level.used = 0
                elif not is_decided:
                    level.used += weight * (NEW - gain) / tries * _ROUNDING
                is_decided |= level.finds > 0
                level.finds += gain >= NEW
        return [each.name for each in revived]

    def _class(self, work: Work, name: str) -> ClassYield:
        self.changed.add(name)
        if name not in self.classes:
            self.classes[name] = ClassYield(self.host, name, work.sort, name != work.name, work.example)
        return self.classes[name]

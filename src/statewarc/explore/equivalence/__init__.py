"""Ways to count different views as one state, for users who ask for fewer states than the site has."""

from collections.abc import Callable

from statewarc.explore.equivalence.overlap import Overlap, bindings, path_shingles
from statewarc.explore.equivalence.text import Levenshtein, SimHash
from statewarc.explore.equivalence.trees import TreeEdit
from statewarc.model.protocols import Equivalence

_BY_DIGEST_ALONE = ("masked", "exact")
_WITH_THRESHOLD: dict[str, tuple[Callable[[float], Equivalence], float]] = {
    "behaviour": (lambda threshold: Overlap(bindings, threshold), 1.0),
    "levenshtein": (Levenshtein, 0.95),
    "tree-edit": (TreeEdit, 0.95),
    "simhash": (SimHash, 0.9),
    "shingles": (lambda threshold: Overlap(path_shingles, threshold), 0.9),
}


def equivalence_named(name: str, threshold: float | None = None) -> Equivalence | None:
    """None for those that the digest alone decides. `threshold` is the least similarity, from 0 to 1, that merges."""
    if name in _BY_DIGEST_ALONE:
        return None
    make, default = _WITH_THRESHOLD[name]
    return make(default if threshold is None else threshold)

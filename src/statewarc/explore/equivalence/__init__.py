"""Ways to count different views as one state, for users who ask for fewer states than the site has."""

from statewarc.model.protocols import Equivalence


def equivalence_named(name: str, threshold: float | None = None) -> Equivalence | None:
    """None for those that the digest alone decides."""
    return {"masked": None, "exact": None}[name]

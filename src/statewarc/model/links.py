"""URLs found in content, and the visits that they become."""

from enum import StrEnum

from statewarc.model.frozen import frozen


class Role(StrEnum):
    """What a URL is to the content that names it."""

    PAGE = "page"
    """Somewhere a reader can go. Scope and robots.txt apply."""
    FRAME = "frame"
    """A document shown inside the page: fetched from any host, and a page of its own when in scope."""
    RESOURCE = "resource"
    """Something the page needs, from any host."""
    INDEX = "index"
    """A sitemap or feed: read for the pages that it lists."""
    MENTION = "mention"
    """A URL that stands whole in a script or JSON. It is listed, and fetched only on request."""


@frozen
class Link:
    url: str
    """Absolute and normalised. It keeps a fragment only where that is a route (`#/...`, `#!...`)."""
    role: Role = Role.PAGE
    label: str = ""
    tag: str = ""
    attribute: str = ""
    written: str = ""
    """The attribute's value as the markup has it."""


@frozen
class Visit:
    """One entry of the frontier."""

    url: str
    role: Role = Role.PAGE
    depth: int = 0
    """Links followed from a seed. Redirects, frames and resources add none."""
    hops: int = 0
    """Redirects and embeddings since the last link, which bounds chains of either."""
    via: str = ""
    label: str = ""
    seed: bool = False
    """A seed, or where a seed redirects to. These anchor the scope."""

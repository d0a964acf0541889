"""Reads links and text out of responses, with no browser."""

from statewarc.rules.content.findings import Content
from statewarc.rules.content.formats import is_readable, read_content
from statewarc.rules.content.html import links_in_dom

__all__ = ["Content", "is_readable", "links_in_dom", "read_content"]

"""Every setting, in groups, so that each part is handed only its own.

A setting has one name as a flag (`--max-pages`), a config key and an argument (`max_pages`).
"""

from re import Pattern
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt


class Group(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Reach(Group):
    """Which URLs a crawl takes on."""

    scope: Literal["page", "prefix", "host", "domain"] = "prefix"
    include: tuple[Pattern[str], ...] = ()
    """Pages whose URL matches are in scope as well."""
    exclude: tuple[Pattern[str], ...] = ()
    """URLs that match are never asked for, whether page, resource or Ajax call."""
    fetch_mentions: bool = False
    max_pages: PositiveInt | None = None
    max_depth: NonNegativeInt | None = None
    max_time: PositiveFloat | None = None


class Manners(Group):
    """How the gateway treats servers."""

    delay: NonNegativeFloat = 0.2
    connections: PositiveInt = 4
    retries: NonNegativeInt = 2
    timeout: PositiveFloat = 30
    """Seconds that a server may stay silent."""
    user_agent: str | None = None
    ignore_robots: bool = False
    allow_writes: tuple[Pattern[str], ...] = ()
    """Requests are sent however harmful they look when "METHOD URL" matches."""
    allow_hosts: tuple[str, ...] = ()
    """Hosts that may have a private address, beside those of the seeds."""
    insecure: bool = False
    proxy: str | None = None


class Deduplication(Group):
    """When a payload is not downloaded or stored again."""

    match: Literal["url", "digest", "both"] = "both"
    dedup_types: tuple[str, ...] = ("all",)
    """`all`, `text`, `non-text`, or media type patterns such as `image/*`."""
    validators: Literal["trust", "verify", "ignore"] = "trust"
    never_refetch: tuple[Pattern[str], ...] = ()
    full: bool = False
    """Refer to no earlier crawl."""


class PageLimits(Group):
    max_states: PositiveInt = 5000
    max_action_depth: NonNegativeInt = 1000
    max_page_time: PositiveFloat = 1800


class Exploring(PageLimits):
    """How the browser works through a page."""

    mode: Literal["auto", "static", "script", "states"] = "auto"
    engine: Literal["auto", "chromium"] = "auto"
    browser: str | None = None
    """The path of Chromium or Chrome, where it is not found by itself."""
    tabs: int = Field(default=2, ge=1, le=64)


class Settings(Reach, Manners, Deduplication, Exploring):
    """How to crawl. What is not given here comes from the collection's last crawl, else from the defaults."""

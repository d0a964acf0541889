"""How a crawl is handed to workers."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

Steering = Literal["pause", "resume", "cancel", "unschedule"]


@dataclass(frozen=True, slots=True)
class Terms:
    address: str
    """Temporal's."""
    heartbeat: float
    every: timedelta | Literal["auto"] | None = None
    detach: bool = False
    steering: Steering | None = None
    """What to do to the crawl that they have, in place of starting one."""
    retry_failed: bool = False

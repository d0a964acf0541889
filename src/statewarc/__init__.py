"""A web archiver that explores every state of an Ajax site and keeps every request in WARC files.

The names in `__all__` are the whole public interface. Everything in the subpackages may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from statewarc.model.errors import InputError, StatewarcError

if TYPE_CHECKING:
    from statewarc.api import Collection
    from statewarc.model.settings import Settings

__all__ = ["Collection", "InputError", "Settings", "StatewarcError"]

# These bring in SQLAlchemy and pydantic, which `statewarc --help` should not wait for.
_LAZY = {"Collection": "statewarc.api", "Settings": "statewarc.model.settings"}

if not TYPE_CHECKING:  # a type checker would take any misspelt name for a lazy one

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)

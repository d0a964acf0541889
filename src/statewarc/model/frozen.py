"""The decorator for values: dataclasses whose fields never change."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """mypy forbids assigning to a field. Forbidding it at run time too makes each value four times as dear to make."""
    return dataclass(slots=True, unsafe_hash=True)(cls)

"""HTTP messages."""

from dataclasses import dataclass
from typing import Protocol


class Headers(tuple[tuple[str, str], ...]):
    """Header fields in their order and spelling. Names are compared without case."""

    __slots__ = ()

    def get(self, name: str) -> str:
        """The first value of that name, or an empty string."""
        name = name.lower()
        return next((value for key, value in self if key.lower() == name), "")

    def get_all(self, name: str) -> list[str]:
        name = name.lower()
        return [value for key, value in self if key.lower() == name]

    def without(self, *names: str) -> "Headers":
        dropped = {name.lower() for name in names}
        return Headers(field for field in self if field[0].lower() not in dropped)

    def replacing(self, name: str, value: str) -> "Headers":
        return Headers((*self.without(name), (name, value)))


NO_HEADERS = Headers()


@dataclass(frozen=True, slots=True)
class Request:
    url: str
    """Absolute, as a browser would write it, with no fragment."""
    method: str = "GET"
    headers: Headers = NO_HEADERS
    body: bytes = b""


class Body(Protocol):
    """A response's content, read only when it is needed."""

    def read(self, limit: int) -> bytes | None:
        """The bytes with their content coding undone, or None if they exceed the limit or cannot be decoded."""

"""The Python manual as Debian packs it."""

from collections.abc import Iterator
from contextlib import contextmanager

from bench import serving
from bench.install import debian_packages, dependencies


def _packages() -> list[str]:
    manual = dependencies("python3-doc")
    return [*manual, *dependencies(*manual)]


@contextmanager
def served() -> Iterator[str]:
    pages = next(debian_packages("pydocs", _packages).glob("usr/share/doc/python3.*/html"))
    with serving.folder(pages) as url:
        yield f"{url}index.html"

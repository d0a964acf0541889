"""The parameters that commands have in common, and the way they print results."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import click

from statewarc.api import Collection

Function = TypeVar("Function", bound=Callable[..., None])

PATH = click.Path(path_type=Path, readable=False)
"""Unchecked, since whoever opens it has a better message."""

collection_argument = click.argument(
    "collection", metavar="DIR", type=PATH, callback=lambda _, __, path: Collection(path)
)
crawl_option = click.option("--crawl", type=int, metavar="ID", help="Which crawl.  [default: the latest]")


def format_option(formats: Iterable[str]) -> Callable[[Function], Function]:
    """The first format is the default."""
    names = list(formats)
    return click.option("--format", "form", type=click.Choice(names), default=names[0], show_default=True)


def emit(pieces: Iterable[str]) -> None:
    """Results are UTF-8 whatever the locale."""
    for piece in pieces:
        sys.stdout.buffer.write(piece.encode(errors="replace"))

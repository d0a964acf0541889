"""Tables for people."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from statewarc.model.printable import one_line


def table(headings: Sequence[str], *sections: Iterable[Sequence[str]], words: int = 1) -> str:
    """The first `words` columns hold words, and the others figures. Cells are text, never markup."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for number, heading in enumerate(headings):
        grid.add_column(Text(heading), justify="left" if number < words else "right", overflow="fold")
    for number, rows in enumerate(sections):
        if number:
            grid.add_row()
        for row in rows:
            grid.add_row(*(Text(one_line(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 1000)
    with console.capture() as capture:
        console.print(grid)
    return "".join(line.rstrip() + "\n" for line in capture.get().splitlines())

"""Shows a running crawl on stderr: a live display on a terminal, plain lines anywhere else."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta

import click

from statewarc.cli.terminal import counted, size
from statewarc.model.printable import one_line
from statewarc.model.progress import Progress

Watch = Callable[[Progress], None]

SECONDS_BETWEEN_LINES = 10


class _LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
        # A live display stands in for sys.stderr while it runs, and keeps itself below what is printed.
        print(f"{record.levelname.capitalize()}: {one_line(record.getMessage() + cause)}", file=sys.stderr)


@contextmanager
def logging_to_stderr(level: int) -> Iterator[None]:
    """Libraries log too, and their lines hold a site's words as ours do."""
    handler = _LogLines(level)
    logging.getLogger("statewarc").setLevel(level)
    logging.getLogger().addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)


def progress_display() -> AbstractContextManager[Watch]:
    return _live() if sys.stderr.isatty() else _lines()


def _line(progress: Progress) -> str:
    return (
        f"{timedelta(seconds=int(progress.elapsed))} crawl {progress.crawl}: {counted(progress.urls, 'URL')}, "
        f"{counted(progress.states, 'state')}, {size(progress.downloaded)} downloaded, {size(progress.stored)} stored, "
        f"{progress.queued:,} queued, {progress.failed:,} failed, {progress.withheld:,} withheld"
    )


@contextmanager
def _lines() -> Iterator[Watch]:
    due = 0.0

    def watch(progress: Progress) -> None:
        nonlocal due
        if progress.elapsed >= due:
            due = progress.elapsed + SECONDS_BETWEEN_LINES
            click.echo(_line(progress), err=True)

    yield watch


@contextmanager
def _live() -> Iterator[Watch]:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.table import Table

    spinner = Spinner("dots", "Starting", style="cyan")

    def watch(progress: Progress) -> None:
        spinner.update(text=f"{timedelta(seconds=int(progress.elapsed))}")
        figures = {
            "URLs": f"{progress.urls:,}",
            "states": f"{progress.states:,}",
            "downloaded": size(progress.downloaded),
            "stored": size(progress.stored),
            "queued": f"{progress.queued:,}",
            "failed": f"[red]{progress.failed:,}" if progress.failed else "0",
            "withheld": f"[yellow]{progress.withheld:,}" if progress.withheld else "0",
        }
        table = Table(f"Crawl {progress.crawl}", box=None, header_style="dim", pad_edge=False)
        for name in figures:
            table.add_column(name, justify="right", style="bold", min_width=6)
        table.add_row(spinner, *figures.values())
        live.update(table)

    with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False) as live:
        yield watch

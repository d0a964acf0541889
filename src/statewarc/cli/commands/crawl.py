"""`statewarc crawl`"""

import logging
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from statewarc.api import Collection
from statewarc.cli.config import configure
from statewarc.cli.flags import CommandWithSettings
from statewarc.cli.progress import live_display, logging_to_stderr, progress_lines
from statewarc.cli.signals import run_until_stopped

PATH = click.Path(path_type=Path, readable=False)


@click.command("crawl", cls=CommandWithSettings)
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option("--collection", "folder", type=PATH, metavar="DIR", required=True, help="Where the archive is kept.")
@click.option("--config", type=PATH, metavar="FILE", help="A TOML file of settings and seeds. Flags override it.")
@click.option("--retry-failed", is_flag=True, help="Only try again what failed in the latest crawl.")
def command(
    urls: Sequence[str], folder: Path, config: Path | None, retry_failed: bool, flags: Mapping[str, Any]
) -> None:
    """Archive the sites at URL, with every state that a reader can reach."""
    configured = configure(config, flags)
    with logging_to_stderr(logging.WARNING), live_display() if sys.stderr.isatty() else progress_lines() as watch:
        work = Collection(folder).crawl_async(
            [*urls, *configured.seeds], configured.settings, watch=watch, retry_failed=retry_failed
        )
        run_until_stopped(work, f"Stopped. To resume: statewarc crawl --collection {shlex.quote(str(folder))}")

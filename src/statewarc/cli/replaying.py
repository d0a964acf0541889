"""The options of the commands that replay states in a browser."""

import click

browser_option = click.option(
    "--browser",
    metavar="PATH",
    envvar="STATEWARC_BROWSER",
    help="Chromium or Chrome, where it is not found by itself.",
)
tabs_option = click.option(
    "--tabs", type=click.IntRange(1, 64), default=2, show_default=True, metavar="N", help="States replayed at once."
)

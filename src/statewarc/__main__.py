"""`python -m statewarc` is the `statewarc` command."""

from statewarc.cli import main

main(prog_name="statewarc")

"""Runs the command line: in this process where that will do, else as a program."""

import subprocess
import sys
from contextlib import ExitStack

import pytest
from click.testing import CliRunner

from statewarc.cli import main


@pytest.fixture
def statewarc():
    """Any exception that would reach a user as a traceback fails the test."""

    def run(*arguments, status=0, **options):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def crawl(statewarc, tmp_path):
    """A quick crawl with no browser, into `tmp_path / "c"`."""
    quick = ("--collection", tmp_path / "c", "--mode", "static", "--delay", 0, "--retries", 0)
    return lambda *arguments, **options: statewarc("crawl", *quick, *arguments, **options)


@pytest.fixture
def start():
    with ExitStack() as stack:

        def start(*arguments, **options):
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            command = [sys.executable, "-m", "statewarc", *map(str, arguments)]
            process = stack.enter_context(subprocess.Popen(command, **pipes | options))
            stack.callback(process.kill)
            return process

        yield start

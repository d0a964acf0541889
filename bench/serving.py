"""Starts and ends the servers that are crawled, each as a process of its own.

`python -m bench.serving FOLDER` prints the URL of the folder's files and serves them until it is ended.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench.measure import ROOT, BenchError

_SECONDS_TO_START = 60


@contextmanager
def _module(*arguments: object) -> Iterator[list[str]]:
    """Run a Python module that serves a site, and yield the start URLs that it prints."""
    command = [sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (urls := server.stdout.readline().split()):
                raise BenchError(f"`{' '.join(command[1:])}` served nothing")
            yield urls
        finally:
            server.terminate()


def generated(kind: str, size: int) -> AbstractContextManager[list[str]]:
    return _module("bench.sites", kind, size)


@contextmanager
def folder(path: Path) -> Iterator[str]:
    with _module("bench.serving", path) as (url,):
        yield url


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def daemon(*command: str | Path, at: int | Path, variables: Mapping[str, str] | None = None) -> Iterator[None]:
    """Run a server, wait until it listens at that loopback port or Unix socket, and end it with all its children."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | (variables or {}), start_new_session=True, **quiet) as server:
        try:
            deadline = time.monotonic() + _SECONDS_TO_START
            while not _is_listening(at):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise BenchError(f"`{' '.join(map(str, command))}` did not start")
                time.sleep(0.1)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def _is_listening(at: int | Path) -> bool:
    family, address = (socket.AF_UNIX, str(at)) if isinstance(at, Path) else (socket.AF_INET, ("127.0.0.1", at))
    with socket.socket(family) as client:
        return client.connect_ex(address) == 0


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        """A line for each request would bury the results."""


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=sys.argv[1])) as files:
        print(f"http://127.0.0.1:{files.server_port}/", flush=True)
        files.serve_forever()

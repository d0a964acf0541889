"""Installs what the benchmarks need into `.tools`, when it is first needed. None of it takes root."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from bench.measure import ROOT, BenchError

_TOOLS = ROOT / ".tools"


def call(*command: str | Path, folder: Path | None = None, variables: Mapping[str, str] | None = None) -> str:
    """Run a program to its end, and return what it printed."""
    try:
        done = subprocess.run(command, cwd=folder, env=os.environ | (variables or {}), capture_output=True, text=True)
    except OSError as error:
        raise BenchError(f"{command[0]} is not installed") from error
    if done.returncode:
        last_line = (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
        raise BenchError(f"`{' '.join(map(str, command[:2]))}` failed: {last_line}")
    return done.stdout


def dependencies(*packages: str) -> list[str]:
    return re.findall(r"Depends: (\S+)", call("apt-cache", "depends", *packages))


def debian_packages(name: str, packages: Callable[[], Sequence[str]]) -> Path:
    """The folder `.tools/NAME`, with those packages unpacked in it. `packages` is called only to install them."""
    if not (folder := _TOOLS / name).exists():
        print(f"installing {name} into {folder}", file=sys.stderr)
        _TOOLS.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_TOOLS) as scratch:
            try:
                call("apt-get", "download", *packages(), folder=Path(scratch))
            except BenchError as error:
                raise BenchError(f"{error}; {name} comes from Debian, so run `apt-get update` there") from error
            for package in Path(scratch).glob("*.deb"):
                call("dpkg", "--extract", package, Path(scratch, "unpacked"))
            Path(scratch, "unpacked").rename(folder)
    return folder


def python_with(name: str, *requirements: str) -> Path:
    """The Python of the separate environment `.tools/NAME`, which has those packages."""
    folder = _TOOLS / name
    python, stamp = folder / "bin" / "python", folder / "-".join(requirements)
    if not stamp.exists():
        print(f"installing {', '.join(requirements)} into {folder}", file=sys.stderr)
        call(sys.executable, "-m", "venv", folder)
        call(python, "-m", "pip", "install", *requirements)
        stamp.touch()
    return python

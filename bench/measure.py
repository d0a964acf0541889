"""Runs programs in turn, several times, and takes the medians of what they use. It reads Linux's /proc."""

import math
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
"""An installed program has its bytecode."""

_SAMPLE_SECONDS = 0.2
_SECONDS_TO_REACH_GOAL = 600
_SECONDS_TO_STORE = 1
"""Between the server's last answer and the signal to stop. They are not counted."""


class BenchError(Exception):
    """Something could not be measured. The message says why."""


@dataclass(frozen=True)
class Contender:
    """A crawler to be measured: how to run it, and how to count what it reached."""

    name: str
    command: Sequence[str | Path]
    """Run in an empty folder, with its output going to the file `stdout` there."""
    reached: Callable[[Path], int]
    """How many URLs or states the folder shows."""
    good_exits: tuple[int, ...] = (0,)
    collection: Path | None = None
    """An earlier run's collection, which is copied into the folder first."""
    goal: Callable[[float], float | None] | None = None
    """Given when the run began, says when it had done enough, or None. The run is timed to then, and stopped."""


@dataclass(frozen=True)
class Measurement:
    """The time, memory and disk that one crawler used, and how much it reached."""

    seconds: float
    cpu: float
    """Of all its processes, browsers included."""
    memory: float
    """The peak of its first process, in bytes."""
    stored: float
    reached: float


def run_in_turn(contenders: Sequence[Contender], runs: int, scratch: Path) -> list[Measurement | BenchError]:
    """Each contender's medians, with the least that it reached. Its last run's files stay in `scratch/POSITION`."""
    results: list[list[Measurement] | BenchError] = [[] for _ in contenders]
    for number in range(1, runs + 1):
        for position, (contender, measurements) in enumerate(zip(contenders, results, strict=True)):
            if isinstance(measurements, list):
                try:
                    measurements.append(run(contender, scratch / str(position)))
                    print(f"run {number}: {contender.name} took {measurements[-1].seconds:.1f} s", file=sys.stderr)
                except BenchError as error:
                    results[position] = error
    return [_medians(measurements) if isinstance(measurements, list) else measurements for measurements in results]


def _medians(measurements: list[Measurement]) -> Measurement:
    *figures, reached = zip(*map(astuple, measurements), strict=True)
    return Measurement(*map(median, figures), min(reached))


def run(contender: Contender, folder: Path) -> Measurement:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    if contender.collection:
        _copy_collection(contender.collection, folder)
    stored_before = _warc_bytes(folder)
    if not shutil.which(contender.command[0]):
        raise BenchError(f"{contender.command[0]} is not installed")
    with (folder / "stdout").open("w") as stdout, (folder / "stderr").open("w") as stderr:
        began = time.monotonic()
        goal = partial(contender.goal or (lambda _: None), began)
        deadline = began + _SECONDS_TO_REACH_GOAL if contender.goal else math.inf
        with subprocess.Popen(contender.command, cwd=folder, env=ENVIRONMENT, stdout=stdout, stderr=stderr) as process:
            cpu, memory = _watch(process.pid, lambda: bool(goal()) or time.monotonic() > deadline)
            if is_stopped := process.poll() is None:
                time.sleep(_SECONDS_TO_STORE)
                process.send_signal(signal.SIGTERM)
        ended = goal() if contender.goal else time.monotonic()
    if not is_stopped and process.returncode not in contender.good_exits:
        last_line = (folder / "stderr").read_text(errors="replace").strip().rpartition("\n")[2]
        raise BenchError(f"{contender.name} exited with {process.returncode}: {last_line}")
    if ended is None:
        how = f"within {_SECONDS_TO_REACH_GOAL} s" if is_stopped else "before it ended"
        raise BenchError(f"{contender.name} did not reach its goal {how}")
    return Measurement(ended - began, cpu, memory, _warc_bytes(folder) - stored_before, contender.reached(folder))


def _copy_collection(collection: Path, folder: Path) -> None:
    if not collection.exists():
        raise BenchError("the earlier crawl left no collection")
    shutil.copytree(collection, folder / collection.name)


def _warc_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*.warc.gz"))


def _watch(pid: int, is_enough: Callable[[], bool]) -> tuple[float, int]:
    """Wait until the process ends or has done enough, and return its CPU seconds and peak memory.

    They are sampled, since a browser that is killed does not report its time to its parent.
    """
    cpu: dict[int, float] = {}
    memory, ended = 0, False
    with os.fdopen(os.pidfd_open(pid)) as ending:
        while not ended:
            ended = bool(select.select([ending], [], [], _SAMPLE_SECONDS)[0]) or is_enough()
            cpu.update(cpu_seconds(pid))
            _, found, rest = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")
            memory = int(rest.split()[0]) * 1024 if found else memory
    return sum(cpu.values()), memory


def descendants(pid: int) -> Iterator[int]:
    with suppress(OSError):  # Processes come and go.
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, children.read_text().split()):
                yield child
                yield from descendants(child)


def cpu_seconds(pid: int, *, with_ended_children: bool = False) -> dict[int, float]:
    """The CPU time of the process and of each of its descendants, by process id."""
    seconds = {}
    for each in (pid, *descendants(pid)):
        with suppress(OSError):
            times = Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split()[11:15]
            seconds[each] = sum(map(int, times if with_ended_children else times[:2])) / os.sysconf("SC_CLK_TCK")
    return seconds

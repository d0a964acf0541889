"""Running programs in turn, several times, and taking the medians of what they cost. It reads Linux's /proc."""

import os
import select
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
"""An installed program has its bytecode."""

_SAMPLE_SECONDS = 0.2


class BenchError(Exception):
    """Something could not be measured. The message says why."""


@dataclass(frozen=True)
class Contender:
    name: str
    command: Sequence[str | Path]
    """Run in an empty folder, with its output going to the file `stdout` there."""
    reached: Callable[[Path], int]
    """How many URLs or states the folder shows."""
    good_exits: tuple[int, ...] = (0,)


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    """Of all its processes, browsers included."""
    memory: float
    """The peak of its first process, in bytes."""
    stored: float
    reached: float


def race(contenders: Sequence[Contender], runs: int, scratch: Path) -> list[Cost | BenchError]:
    """Each one's medians, with the least that it reached. Its last run's files stay in `scratch/POSITION`."""
    results: list[list[Cost] | BenchError] = [[] for _ in contenders]
    for number in range(1, runs + 1):
        for position, (contender, costs) in enumerate(zip(contenders, results, strict=True)):
            if isinstance(costs, list):
                try:
                    costs.append(run(contender, scratch / str(position)))
                    print(f"run {number}: {contender.name} took {costs[-1].seconds:.1f} s", file=sys.stderr)
                except BenchError as error:
                    results[position] = error
    return [_typical(costs) if isinstance(costs, list) else costs for costs in results]


def _typical(costs: list[Cost]) -> Cost:
    *figures, reached = zip(*map(astuple, costs), strict=True)
    return Cost(*map(median, figures), min(reached))


def run(contender: Contender, folder: Path) -> Cost:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    if not shutil.which(contender.command[0]):
        raise BenchError(f"{contender.command[0]} is not installed")
    with (folder / "stdout").open("w") as stdout, (folder / "stderr").open("w") as stderr:
        began = time.perf_counter()
        with subprocess.Popen(contender.command, cwd=folder, env=ENVIRONMENT, stdout=stdout, stderr=stderr) as process:
            cpu, memory = _watch(process.pid)
        seconds = time.perf_counter() - began
    if process.returncode not in contender.good_exits:
        last_words = (folder / "stderr").read_text(errors="replace").strip().rpartition("\n")[2]
        raise BenchError(f"{contender.name} exited with {process.returncode}: {last_words}")
    stored = sum(file.stat().st_size for file in folder.rglob("*.warc.gz"))
    return Cost(seconds, cpu, memory, stored, contender.reached(folder))


def _watch(pid: int) -> tuple[float, int]:
    """Until the process ends. It is sampled, since a browser that is killed leaves no account of its time."""
    ticks: dict[int, int] = {}
    memory, ended = 0, False
    with os.fdopen(os.pidfd_open(pid)) as ending:
        while not ended:
            ended = bool(select.select([ending], [], [], _SAMPLE_SECONDS)[0])
            ticks.update(_family_ticks(pid))
            _, found, rest = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")
            memory = int(rest.split()[0]) * 1024 if found else memory
    return sum(ticks.values()) / os.sysconf("SC_CLK_TCK"), memory


def _family_ticks(pid: int) -> Iterator[tuple[int, int]]:
    with suppress(FileNotFoundError, ProcessLookupError):
        user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        yield pid, int(user) + int(system)
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from _family_ticks(int(child))

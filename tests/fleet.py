"""Workers as real processes, and the commands that hand them crawls."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from servers import until

PROGRAM = [sys.executable, "-m", "statewarc"]


class Fleet:
    def __init__(self, folder: Path, temporal: str, catalog: str) -> None:
        self.workers: list[subprocess.Popen[bytes]] = []
        self._folder = folder
        self._flags = ["--temporal", temporal, "--catalog", catalog]
        self._others: list[subprocess.Popen[str]] = []

    def hire(self, count: int, *flags: object) -> None:
        for _ in range(count):
            with (self._folder / f"worker{len(self.workers)}.log").open("wb") as log:
                command = [*PROGRAM, "worker", *self._flags, *map(str, flags)]
                self.workers.append(subprocess.Popen(command, stderr=log, start_new_session=True))
        until(lambda: all("working for" in log for log in self.logs()))

    def logs(self) -> list[str]:
        return [(self._folder / f"worker{number}.log").read_text() for number in range(len(self.workers))]

    def start(self, folder: Path, *arguments: object) -> subprocess.Popen[str]:
        command = [*PROGRAM, "crawl", "--collection", str(folder), *self._flags, *map(str, arguments)]
        self._others.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        return self._others[-1]

    def wait(self, crawl: subprocess.Popen[str], status: int = 0) -> str:
        said = crawl.communicate(timeout=600)[1]
        assert crawl.returncode == status, (said, self.logs())
        return said

    def crawl(self, folder: Path, *arguments: object, status: int = 0) -> str:
        return self.wait(self.start(folder, *arguments), status)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        for worker in self.workers:
            with suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)
        for process in [*self.workers, *self._others]:
            process.kill()
            process.wait()

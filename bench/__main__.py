"""Run statewarc and its peers side by side, and print Markdown tables of how they compare."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.benchmarks import BENCHMARKS, Bench, Result
from bench.measure import ENVIRONMENT, ROOT, BenchError
from statewarc import StatewarcError

_BY_NAME = {row.__name__.replace("_", "-"): row for row in BENCHMARKS}
_CRAWL_MODULES = "statewarc.cli.commands.crawl, statewarc.crawl.crawler, statewarc.crawl.browse"
_PROGRAMS = {"web": "pages", "strategies": "strategies", "equivalences": "equivalences", "writes": "writes"}
"""The benchmarks that have no peers and print a table of their own, with the module of each."""
_NAMES = [*_BY_NAME, *_PROGRAMS]
_TIMED = [*_BY_NAME, "web"]


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(_NAMES) + " (default: the timed ones)")
    parser.add_argument("--runs", type=int, default=3, help="times that each program runs (default: 3)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the generated sites")
    parser.add_argument("--pydocs", metavar="URL", help="a copy of the Python manual to crawl in place of Debian's")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in _NAMES]:
        parser.error(f"there is no benchmark {unknown[0]}; choose from {', '.join(_NAMES)}")
    if options.runs < 1 or options.scale <= 0:
        parser.error("--runs and --scale must be above 0")
    return options


def _cells(result: Result) -> list[str]:
    if isinstance(result, BenchError):
        return ["failed", "", "", "", ""]
    stored = f"{result.stored / 1e6:.1f} MB" if result.stored else ""
    times = [f"{result.seconds:.1f} s", f"{result.cpu:.1f} s"]
    return [*times, f"{result.memory / 1e6:.0f} MB", stored, f"{result.reached:,}"]


def _print_row(*cells: str) -> None:
    print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|", flush=True)


def _compare(names: list[str], bench: Bench) -> None:
    print("| Work | Target | Measured |\n|---|---|--:|")
    for name in names:
        try:
            for outcome in _BY_NAME[name](bench):
                _print_row(outcome.work, outcome.target, outcome.measured)
        except (BenchError, StatewarcError) as error:
            _print_row(name, "", f"failed: {error}")
    print("\n| Work | Program | Time | CPU | Own memory | WARCs | URLs or states |\n|---|---|--:|--:|--:|--:|--:|")
    for work, program, result in bench.measurements:
        _print_row(work, program, *_cells(result))


def main() -> int:
    options = _options()
    names = options.names or _TIMED
    # So that no timed run pays for compiling bytecode, which uv leaves until it is needed.
    subprocess.run([sys.executable, "-c", f"import {_CRAWL_MODULES}"], env=ENVIRONMENT, check=True)
    if comparisons := [name for name in names if name in _BY_NAME]:
        with tempfile.TemporaryDirectory() as scratch:
            _compare(comparisons, Bench(options.runs, options.scale, options.pydocs, Path(scratch), []))
    status = 0
    for module in (_PROGRAMS[name] for name in names if name in _PROGRAMS):
        print(flush=True)
        status |= subprocess.run([sys.executable, "-m", f"bench.{module}"], cwd=ROOT, env=ENVIRONMENT).returncode
    return status


if __name__ == "__main__":
    sys.exit(main())

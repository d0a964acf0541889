"""Print a Markdown table of the loads and events that each strategy needs on the yardstick's sites."""

import argparse
import importlib
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import get_args

from statewarc.explore.routes import LOAD_COST
from statewarc.model.settings import Exploring

SITES = ("blog", "catalogue", "explosion", "noise")
STRATEGIES = get_args(Exploring.model_fields["strategy"].annotation)


def measure(site: str, strategy: str, seed: int) -> tuple[int, int, list[str]]:
    """The loads, the events, and the faults that the yardstick's judge found."""
    judge, build = importlib.import_module("judge"), importlib.import_module(f"sites.{site}").build
    with tempfile.TemporaryDirectory() as folder:
        collection = Path(folder) / "collection"
        verdict = judge.first_crawl(build, seed, collection, ["--strategy", strategy, "--tabs", "1"])
        totals = json.loads(judge.run_tool("report", collection, "--format", "json"))["totals"]
    return totals["loads"], totals["events"], verdict.faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yardstick", type=Path, help="the yardstick's folder")
    parser.add_argument("--seed", type=int, default=1, help="decides the sites' names and texts")
    args = parser.parse_args()
    if not (args.yardstick / "judge.py").is_file():
        parser.error(f"{args.yardstick} is not the yardstick's folder: it has no judge.py")
    os.environ.setdefault("STATEWARC", str(Path(sys.executable).with_name("statewarc")))
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(args.yardstick))
    print(f"| Strategy | {' | '.join(SITES)} | Cost |\n|---|{'--:|' * (len(SITES) + 1)}")
    faults = []
    for strategy in STRATEGIES:
        results = {site: measure(site, strategy, args.seed) for site in SITES}
        cells = " | ".join(f"{loads} / {events}" for loads, events, _ in results.values())
        cost = sum(LOAD_COST * loads + events for loads, events, _ in results.values())
        print(f"| `{strategy}` | {cells} | {cost:,} |", flush=True)
        faults += [f"{strategy} on {site}: {fault}" for site, (*_, found) in results.items() for fault in found]
    for fault in faults:
        print(fault, file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())

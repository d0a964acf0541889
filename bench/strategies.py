"""Print a Markdown table of the loads and events that each strategy needs on generated sites.

The exit status is 1 if a strategy misses any of a site's records.
"""

import sys
import tempfile
from typing import get_args

from bench import sites
from bench.serving import generated
from statewarc import Collection, Settings
from statewarc.explore.routes import LOAD_COST
from statewarc.model.settings import Exploring

SITES = {"tree": (sites.states, 111), "tabs": (sites.tabs, 5), "panels": (sites.panels, 14)}
"""What builds each site, and its size."""
STRATEGIES = get_args(Exploring.model_fields["strategy"].annotation)


def measure(url: str, strategy: str) -> tuple[int, int, int]:
    """The loads and events of a crawl with one tab, and the number of records that it archived."""
    with tempfile.TemporaryDirectory() as folder:
        collection = Collection(folder)
        collection.crawl(url, Settings(strategy=strategy, tabs=1, delay=0, engine="chromium"))
        totals = collection.report()["totals"]
    return totals["loads"], totals["events"], totals["ajax_gets"]


def main() -> int:
    cells: dict[str, list[str]] = {strategy: [] for strategy in STRATEGIES}
    costs = dict.fromkeys(STRATEGIES, 0)
    has_missed = False
    for build, size in SITES.values():
        records = sum(path.startswith(b"/node/") for path in build(size))
        with generated(build.__name__, size) as (url,):
            for strategy in STRATEGIES:
                loads, events, found = measure(url, strategy)
                shortfall = f" ({found} of {records} records)" if found < records else ""
                cells[strategy].append(f"{loads} / {events}{shortfall}")
                costs[strategy] += LOAD_COST * loads + events
                has_missed |= found < records
    print(f"| Strategy | {' | '.join(SITES)} | Cost |\n|---|{'--:|' * (len(SITES) + 1)}")
    for strategy in STRATEGIES:
        print(f"| `{strategy}` | {' | '.join(cells[strategy])} | {costs[strategy]:,} |")
    return has_missed


if __name__ == "__main__":
    sys.exit(main())

"""The site behind the sample collections, one for each format. As a program, this writes that of today's format.

Once a version is released, its sample is never written again.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[1]))

from sites import Page, serve

from statewarc import Collection, Settings
from statewarc.catalog.folder import FORMAT

SITE = "http://library.test/"
START = """<!doctype html><title>Library</title><img src=/seal><a href=/about>About</a><p id=out></p>
<button onclick="show('hours')">Hours</button><button onclick="show('news')">News</button>
<script>const show = async (name) => out.textContent = await (await fetch("/" + name)).text()</script>"""


def crawl_with(news: str, collection: Collection) -> int:
    """The server acts as a proxy, so that the site keeps its address whatever port is free."""
    pages = {
        "": START,
        "about": "<title>About</title>We lend books.",
        "seal": Page(bytes(range(256)) * 8, "image/png"),
        "hours": Page("Open from dawn to dusk", "text/plain"),
        "news": Page(news, "text/plain"),
    }
    with serve({SITE + path: page for path, page in pages.items()}) as proxy:
        return collection.crawl(SITE, Settings(proxy=proxy.url, delay=0, engine="chromium"))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for news in ("The maps have come", "The globes have come"):
            crawl_with(news, Collection(folder))
        shutil.make_archive(str(Path(__file__).with_name(f"format-{FORMAT}")), "zip", folder)

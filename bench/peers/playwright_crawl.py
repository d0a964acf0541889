"""A plain browser crawler: two tabs load each page under the URL's folder and follow its links. It stores nothing."""

import asyncio
import sys
from contextlib import suppress

from playwright.async_api import Error, async_playwright

TABS = 2


async def crawl(start: str, program: str) -> int:
    folder, seen, answered, queue = start.rpartition("/")[0] + "/", {start}, set(), asyncio.Queue()
    queue.put_nowait(start)

    async def work(tab) -> None:
        while url := await queue.get():
            with suppress(Error):  # a download is no page
                await tab.goto(url)
                for link in await tab.evaluate("[...document.links].map(link => link.href.split('#')[0])"):
                    if link.startswith(folder) and link not in seen:
                        seen.add(link)
                        queue.put_nowait(link)
            queue.task_done()

    async with async_playwright() as playwright:
        context = await (await playwright.chromium.launch(executable_path=program)).new_context()
        context.on("response", lambda response: response.status == 200 and answered.add(response.url))
        workers = [asyncio.create_task(work(await context.new_page())) for _ in range(TABS)]
        await queue.join()
        for worker in workers:
            worker.cancel()
    return len(answered)


print(asyncio.run(crawl(*sys.argv[1:])))

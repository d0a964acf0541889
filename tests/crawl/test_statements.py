"""What a static crawl asks of the catalog for each page. It is counted, because a time would be noisy."""

from collections import Counter

from crawling import crawl, links, table
from explore.played import word
from sites import Hit, serve
from sqlalchemy import Engine, event

from statewarc.catalog import schema
from statewarc.crawl import crawler

FEW, MANY = 50, 150


async def counts_of(folder, pages: int) -> Counter:
    """The statements that a crawl of a tree of pages runs, and the rows that it gives them."""
    counts = Counter()

    def page(hit: Hit) -> str:
        number = int(hit.target[1:] or 0)
        prose = " ".join(word(20 * number + place) for place in range(20))
        children = range(10 * number + 1, min(10 * number + 11, pages))
        return f"<p>{prose}</p>" + links("/", *(f"/{child}" for child in children))

    def count(_connection, _cursor, _statement, parameters, _context, is_many) -> None:
        counts.update(statements=1, rows=len(parameters) if is_many else 1)

    event.listen(Engine, "before_cursor_execute", count)
    try:
        with serve({"/*": page, "/robots.txt": ""}) as site:
            await crawl(folder, site.url)
    finally:
        event.remove(Engine, "before_cursor_execute", count)
    assert len(table(folder, schema.pages)) == pages
    return counts


async def test_a_page_costs_a_few_rows_and_no_statement_of_its_own(tmp_path, monkeypatch):
    # Each commit runs statements, so a slow machine would run more of them.
    monkeypatch.setattr(crawler, "_COMMIT_SECONDS", 3600)
    few, many = await counts_of(tmp_path / "few", FEW), await counts_of(tmp_path / "many", MANY)
    assert (many["statements"] - few["statements"]) / (MANY - FEW) <= 0.1
    assert (many["rows"] - few["rows"]) / (MANY - FEW) <= 5

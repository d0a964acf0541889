"""A manual built with MkDocs Material. It has instant navigation, search, two palettes, tabs and folded notes."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import serving
from bench.apps.articles import Article, articles
from bench.install import call, python_with

PAGES = 120

_REQUIREMENTS = ("mkdocs==1.6.1", "mkdocs-material==9.8.3", "pymdown-extensions==12.3", "markdown==3.11.5")
_SETTINGS = {
    "site_name": "Benchmark",
    "theme": {
        "name": "material",
        "font": False,  # They would come from Google.
        "features": ["navigation.instant", "navigation.footer", "content.code.copy", "search.highlight"],
        "palette": [
            {"scheme": "default", "toggle": {"icon": "material/weather-night", "name": "Dark colours"}},
            {"scheme": "slate", "toggle": {"icon": "material/weather-sunny", "name": "Light colours"}},
        ],
    },
    "markdown_extensions": ["pymdownx.details", "pymdownx.superfences", {"pymdownx.tabbed": {"alternate_style": True}}],
}


def _markdown(article: Article, number: int) -> str:
    """Every third page has tabs, and every fourth a folded note."""
    lead, usage, note, *variants = article.paragraphs
    parts = [f"# {article.title}", lead, "## Usage", usage, f"```\n{' --'.join(article.tags)}\n```"]
    if number % 3 == 0:
        parts += [f'=== "{variant.split()[0]}"\n\n    {variant}' for variant in variants]
    if number % 4 == 0:
        parts.append(f'??? note "{note.split()[0]}"\n\n    {note}')
    return "\n\n".join(parts) + "\n"


@contextmanager
def served(pages: int = PAGES) -> Iterator[str]:
    python = python_with("mkdocs", *_REQUIREMENTS)
    # The server comes first, because instant navigation works only where the site was built for its own address.
    with tempfile.TemporaryDirectory() as scratch, serving.folder(Path(scratch, "site")) as url:
        for number, each in enumerate(articles(pages)):
            name = f"{each.section}/{each.title.replace(' ', '-')}".lower() if number else "index"
            source = Path(scratch, "docs", f"{name}.md")
            source.parent.mkdir(parents=True, exist_ok=True)
            source.write_text(_markdown(each, number))
        Path(scratch, "mkdocs.yml").write_text(json.dumps(_SETTINGS | {"site_url": url}))
        call(python, "-m", "mkdocs", "build", "--quiet", folder=Path(scratch))
        yield url

"""Debian's MediaWiki with the Vector skin, on SQLite. The main page leads to categories, and those to the articles."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.apps import php
from bench.apps.articles import Article, articles
from bench.install import call, debian_packages
from bench.serving import free_port

ARTICLES = 60

_SETTINGS = """
$wgArticlePath = '/index.php/$1';
$wgPingback = $wgUseInstantCommons = $wgEnableEmail = false;
$wgJobRunRate = 0;
"""


def _installed() -> Path:
    program = debian_packages("mediawiki", lambda: ("mediawiki", "mediawiki-classes")) / "usr/share/mediawiki"
    # Debian would keep the wiki's settings and files under /etc and /var.
    (program / "includes/PlatformSettings.php").unlink(missing_ok=True)
    for link in filter(Path.is_symlink, program.iterdir()):
        link.unlink()
    (program / "extensions").mkdir(exist_ok=True)
    return program


def _wikitext(written: list[Article]) -> dict[str, str]:
    """The source of each page, by its title."""
    sections = {f"Category:{each.section}": f"Articles on {each.section}." for each in written}
    pages = {"Main Page": "\n".join(f"* [[:{title}]]" for title in sections), **sections}
    for number, each in enumerate(written):
        lead, *rest = each.paragraphs
        body = "".join(f"\n== {paragraph.split()[0]} ==\n{paragraph}" for paragraph in rest)
        related = "".join(f"\n* [[{written[number - back].title}]]" for back in (1, 7, 20))
        pages[each.title] = f"{lead}{body}\n== See also =={related}\n[[Category:{each.section}]]"
    return pages


@contextmanager
def served() -> Iterator[php.Application]:
    program, port, written = _installed(), free_port(), articles(ARTICLES)
    with tempfile.TemporaryDirectory() as name:
        scratch, scripts = Path(name), program / "maintenance"
        settings = scratch / "LocalSettings.php"
        call(
            "php", scripts / "install.php", f"--server=http://127.0.0.1:{port}", "--scriptpath=", "--skins=Vector",
            "--dbtype=sqlite", f"--dbpath={scratch}", f"--confpath={scratch}", f"--pass={secrets.token_hex()}",
            "Benchmark", "Author",
        )  # fmt: skip
        settings.write_text(f"{settings.read_text()}{_SETTINGS}$wgCacheDirectory = '{scratch}/cache';\n")
        variables = {"MW_CONFIG_FILE": str(settings)}
        for title, source in _wikitext(written).items():
            (scratch / f"{title}.txt").write_text(source)
        sources = sorted(scratch.glob("*.txt"))
        call("php", scripts / "importTextFiles.php", "--overwrite", "--user=Author", *sources, variables=variables)
        call("php", scripts / "runJobs.php", variables=variables)
        paths = [f"index.php/{each.title.replace(' ', '_')}" for each in written]
        with php.served(program, port, paths, scratch / "log", variables) as application:
            yield application

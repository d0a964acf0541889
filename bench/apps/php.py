"""Serves a PHP application, and tells from the server's log when a crawler has had all its articles."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from bench.measure import BenchError
from bench.serving import daemon

HERE = Path(__file__).parent

_WORKERS = 4


@dataclass(frozen=True)
class Application:
    """A running application with articles in it."""

    url: str
    articles: frozenset[str]
    """The URL of each article's own page."""
    log: Path
    """`router.php` writes it."""

    def all_served_at(self, since: float) -> float | None:
        """When the last article was answered, among the requests that began after `since`; None if one is missing.

        Both times are of the system's monotonic clock.
        """
        missing = set(self.articles)
        for line in self.log.read_text(errors="replace").split("\n")[:-1]:
            began, ended, method, status, path = line.split(" ", 4)
            if float(began) >= since and (method, status) == ("GET", "200"):
                missing.discard(self.url + path[1:])
                if not missing:
                    return float(ended)
        return None


@contextmanager
def served(
    program: Path, port: int, paths: list[str], log: Path, variables: Mapping[str, str]
) -> Iterator[Application]:
    """Run PHP's own server. Each article is read once first, so that no crawler pays for filling the caches."""
    url = f"http://127.0.0.1:{port}/"
    application = Application(url, frozenset(url + path for path in paths), log)
    variables = {**variables, "BENCH_LOG": str(log), "PHP_CLI_SERVER_WORKERS": str(_WORKERS)}
    with daemon("php", "-S", f"127.0.0.1:{port}", "-t", program, HERE / "router.php", at=port, variables=variables):
        for page in (url, *application.articles):
            try:
                build_opener(ProxyHandler({})).open(page).read()
            except OSError as error:
                raise BenchError(f"{program.name} does not serve {page}: {error}") from error
        yield application

"""Debian's WordPress with its default theme, on MariaDB, with a post for each week of two years."""

import getpass
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime, timedelta
from pathlib import Path

from bench.apps import php
from bench.apps.articles import articles
from bench.install import call, debian_packages
from bench.serving import daemon, free_port

POSTS = 100

_PACKAGES = ("wordpress", "wordpress-theme-twentytwentythree", "libjs-cropper", "libjs-underscore", "php-getid3")


@contextmanager
def _database(scratch: Path) -> Iterator[Path]:
    """An empty database `bench`, reached only through the Unix socket that is yielded."""
    data, socket = scratch / "data", scratch / "socket"
    flags = ["--no-defaults", f"--datadir={data}", f"--user={getpass.getuser()}", "--innodb-log-file-size=8M"]
    call("mariadb-install-db", *flags, "--skip-name-resolve")
    (data / "bench").mkdir()
    private = [f"--socket={socket}", "--skip-networking", "--skip-grant-tables", "--innodb-flush-log-at-trx-commit=0"]
    with daemon(shutil.which("mariadbd") or "/usr/sbin/mariadbd", *flags, *private, at=socket):
        yield socket


@contextmanager
def served() -> Iterator[php.Application]:
    program = debian_packages("wordpress", lambda: _PACKAGES) / "usr/share/wordpress"
    shutil.copyfile(php.HERE / "wordpress_config.php", program / "wp-config.php")
    dated = {datetime(2022, 1, 3, 9) + timedelta(weeks=week): each for week, each in enumerate(articles(POSTS))}
    paths = [f"{date.year}/{each.title.lower().replace(' ', '-')}/" for date, each in dated.items()]
    with tempfile.TemporaryDirectory() as scratch, _database(Path(scratch)) as socket:
        port, posts = free_port(), Path(scratch, "posts.json")
        variables = {"BENCH_SOCKET": str(socket), "BENCH_ORIGIN": f"http://127.0.0.1:{port}", "BENCH_REWRITE": "1"}
        posts.write_text(json.dumps([asdict(each) | {"date": str(date)} for date, each in dated.items()]))
        call("php", php.HERE / "wordpress_fill.php", program, variables=variables)
        call("php", php.HERE / "wordpress_fill.php", program, posts, variables=variables)
        with php.served(program, port, paths, Path(scratch, "log"), variables) as application:
            yield application

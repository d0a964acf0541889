"""Other people's tools, which judge our exports. Each is installed under `.tools/judges/` when first needed.

`python tests/judges.py` installs them all ahead of time.
"""

import json
import re
import shutil
import socket
import subprocess
import sys
import tarfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from hashlib import sha256
from http.client import HTTPConnection
from pathlib import Path
from time import sleep

from playwright.sync_api import FrameLocator
from playwright.sync_api import Page as Tab
from sites import Hit, Page, serve

PYWB = "pywb==2.10.0"
WACZ = "wacz==0.6.0"
REPLAY_WEB_PAGE = "replaywebpage@2.4.6"
LOOPBACK_ONLY = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
"""Flags for the browser that runs ReplayWeb.page."""

_HOME = Path(__file__).parent.parent / ".tools" / "judges"
_START_WORKER = """async () => {
    const registration = await navigator.serviceWorker.register("/replay/sw.js?serveIndex=1");
    while (registration.active?.state !== "activated") await new Promise(resolve => setTimeout(resolve, 50));
}"""


@contextmanager
def pywb(folder: Path, packages: Sequence[Path], time: str) -> Iterator[Callable[..., bytes]]:
    """Yields `ask(url, body, media_type)`, which returns what pywb holds for that request near that ISO time."""
    tools, port, stamp = programs(PYWB), free_port(), re.sub(r"\D", "", time)[:14]
    for arguments in (["init", "ours"], *(["add", "--unpack-wacz", "ours", package] for package in packages)):
        subprocess.run([tools / "wb-manager", *arguments], cwd=folder, check=True, capture_output=True)

    def ask(url: str, body: bytes | None = None, media_type: str = "") -> bytes:
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            headers = {"Accept-Encoding": "gzip"} | ({"Content-Type": media_type} if body else {})
            connection.request("POST" if body else "GET", f"/ours/{stamp}id_/{url}", body, headers)
            return connection.getresponse().read()

    with subprocess.Popen([tools / "wayback", "--bind", "127.0.0.1", "--port", str(port)], cwd=folder) as server:
        try:
            while not _is_listening(port):
                assert server.poll() is None, "pywb did not start"
                sleep(0.1)
            yield ask
        finally:
            server.kill()


@contextmanager
def replay_web_page(tab: Tab, packages: Sequence[Path], listed: dict[str, str]) -> Iterator[FrameLocator]:
    """Opens that entry of a list of pages, and yields the frame that shows it."""
    files, stamp = _replay_web_page_files(), re.sub(r"\D", "", listed["ts"])
    source = f"/{packages[0].name}" if len(packages) == 1 else "/all.json"
    resources = [
        {"name": each.name, "path": f"/{each.name}", "hash": sha256(each.read_bytes()).hexdigest()} for each in packages
    ]
    embed = f'<replay-web-page source="{source}" url="{listed["url"]}" ts="{stamp}" embed="replayonly">'
    routes = {
        "/": f'<!doctype html><style>html, body {{ height: 100% }}</style><script src="/ui.js"></script>{embed}',
        "/blank": "<!doctype html>",
        "/ui.js": Page((files / "ui.js").read_bytes(), "text/javascript"),
        "/replay/sw.js*": Page((files / "sw.js").read_bytes(), "text/javascript"),
        "/all.json": Page(json.dumps({"resources": resources}), "application/json"),
        **{f"/{package.name}": partial(_in_ranges, package.read_bytes()) for package in packages},
    }
    with serve(routes) as site:
        # ReplayWeb.page does not wait for its service worker, and on a busy machine gives up before that is active.
        tab.goto(f"{site.url}blank")
        tab.evaluate(_START_WORKER)
        tab.goto(site.url)
        yield tab.frame_locator("iframe").frame_locator("iframe")


def _in_ranges(data: bytes, hit: Hit) -> Page:
    if not (wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", hit.headers["Range"] or "")):
        return Page(data, "application/zip", headers={"Accept-Ranges": "bytes"})
    start, end = int(wanted[1]), min(int(wanted[2] or len(data)), len(data) - 1)
    return Page(data[start : end + 1], "application/zip", 206, {"Content-Range": f"bytes {start}-{end}/{len(data)}"})


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def programs(requirement: str) -> Path:
    """The `bin` of an environment that holds that package alone: their dependencies clash with ours."""
    folder = _HOME / requirement.replace("==", "-")
    if not _is_installed(folder):
        with _installing(requirement, folder):
            _run(sys.executable, "-m", "venv", folder)
            # Both import pkg_resources, which later releases of setuptools lack.
            _run(folder / "bin" / "python", "-m", "pip", "install", "--quiet", requirement, "setuptools<81")
    return folder / "bin"


def _replay_web_page_files() -> Path:
    """The folder with its `ui.js` and `sw.js`."""
    folder = _HOME / REPLAY_WEB_PAGE.replace("@", "-")
    if not _is_installed(folder):
        if not shutil.which("npm"):
            raise RuntimeError(f"npm is needed once, to download {REPLAY_WEB_PAGE}; install it (apt-get install npm)")
        with _installing(REPLAY_WEB_PAGE, folder):
            _run("npm", "pack", "--silent", "--pack-destination", folder, REPLAY_WEB_PAGE)
            with tarfile.open(next(folder.glob("*.tgz"))) as package:
                for name in ("ui.js", "sw.js"):
                    (folder / name).write_bytes(package.extractfile(f"package/{name}").read())
    return folder


def _is_installed(folder: Path) -> bool:
    # The path counts, because an environment does not survive a move.
    return (folder / "installed").exists() and (folder / "installed").read_text() == str(folder)


@contextmanager
def _installing(what: str, folder: Path) -> Iterator[None]:
    print(f"installing {what} into {folder}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    yield
    (folder / "installed").write_text(str(folder))


def _run(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"a judge could not be installed: {' '.join(done.args)}\n{done.stdout}{done.stderr}")


if __name__ == "__main__":
    _replay_web_page_files()
    programs(PYWB)
    programs(WACZ)

"""Other people's tools, which judge our exports. Each is installed under `.tools/judges/` when first needed.

`python tests/judges.py` installs them all ahead of time.
"""

import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PYWB = "pywb==2.10.0"
WACZ = "wacz==0.6.0"
REPLAY_WEB_PAGE = "replaywebpage@2.4.6"

_HOME = Path(__file__).parent.parent / ".tools" / "judges"


def programs(requirement: str) -> Path:
    """The `bin` of an environment that holds that package alone: their dependencies clash with ours."""
    folder = _HOME / requirement.replace("==", "-")
    if not _is_installed(folder):
        with _installing(requirement, folder):
            _run(sys.executable, "-m", "venv", folder)
            # Both import pkg_resources, which later releases of setuptools lack.
            _run(folder / "bin" / "python", "-m", "pip", "install", "--quiet", requirement, "setuptools<81")
    return folder / "bin"


def replay_web_page() -> Path:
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
    replay_web_page()
    programs(PYWB)
    programs(WACZ)

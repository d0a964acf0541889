"""A collection's folder: the file that marks it, its format version, and the lock that admits one writer."""

import errno
import fcntl
import json
import os
from pathlib import Path
from typing import BinaryIO

from statewarc.model.errors import InputError, StatewarcError

FORMAT = 1
MARKER = "collection.json"
CATALOG = "catalog.sqlite"
WARCS = "warcs"
LOG = "crawl.jsonl"
LOCK = "writer.lock"


def claim(folder: Path, catalog_url: str | None = None) -> BinaryIO:
    """Make the folder a collection if it is none, and keep other writers out until the returned file is closed."""
    if (folder / MARKER).is_file():
        read_marker(folder)
    try:
        (folder / WARCS).mkdir(parents=True, exist_ok=True)
        lock = (folder / LOCK).open("ab")
        try:
            # The kernel releases the lock when its holder dies, so there is never a stale one.
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if catalog_url or not (folder / MARKER).exists():
                _write_marker(folder, catalog_url)
        except BaseException:
            lock.close()
            raise
    except BlockingIOError:
        raise StatewarcError(f"another statewarc is writing to {folder}; wait for it to end, or stop it") from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise write_failure(folder, error.strerror) from error
        raise InputError(f"cannot write to {folder}: {error.strerror}; choose another folder") from error
    return lock


def write_failure(folder: Path, cause: object) -> StatewarcError:
    return StatewarcError(f"cannot write to {folder}: {cause}; make room or mend that, then run the same command again")


def read_marker(folder: Path) -> str | None:
    """Check that the folder is a collection that this version can read. Returns its catalog's URL, if it has one."""
    try:
        marker = json.loads((folder / MARKER).read_bytes())
        version, url = int(marker["format"]), marker.get("catalog")
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is not a collection: it has no {MARKER}; `statewarc crawl` makes one") from None
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise StatewarcError(f"{folder / MARKER} is damaged; delete it and run `statewarc reindex {folder}`") from error
    if version > FORMAT:
        raise StatewarcError(f"{folder} has format {version}, and this statewarc reads up to {FORMAT}; upgrade it")
    return str(url) if url else None


def _write_marker(folder: Path, catalog_url: str | None) -> None:
    draft = folder / f"{MARKER}.new"
    with draft.open("w") as file:
        print(json.dumps({"format": FORMAT} | ({"catalog": catalog_url} if catalog_url else {})), file=file, flush=True)
        os.fsync(file.fileno())
    draft.replace(folder / MARKER)

"""Which crawl a run works on, with which seeds and settings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from statewarc.catalog.crawls import Crawl
from statewarc.model.errors import InputError
from statewarc.model.settings import Settings
from statewarc.warc.fields import now

_SECRET = {"headers", "auth"}
_FOR_ONE_CRAWL = {"full"}


def plan_crawl(
    last: Crawl | None, next_id: int, seeds: Sequence[str], given: Settings, *, reopen: bool
) -> tuple[Crawl, Settings]:
    """Resume the last crawl if it is unfinished or is to be reopened; else begin the next."""
    if last is None:
        crawl = Crawl(next_id, now(), tuple(seeds))
    elif last.finished is None or reopen:
        crawl = replace(last, seeds=tuple(dict.fromkeys([*last.seeds, *seeds])), finished=None, ending=None)
    else:
        inherited = {name: value for name, value in last.settings.items() if name not in _FOR_ONE_CRAWL}
        crawl = Crawl(next_id, now(), tuple(seeds) or last.seeds, inherited)
    if not crawl.seeds:
        raise InputError("this collection has no seeds yet; give a URL to crawl")
    try:
        settings = Settings(**crawl.settings | {name: getattr(given, name) for name in given.model_fields_set})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"the saved setting {fault['loc'][0]} is not valid here ({fault['msg']}); give it anew"
        ) from None
    return replace(crawl, settings=_to_save(settings)), settings


def secrets_of(settings: Settings) -> dict[str, Any]:
    """What saving leaves out, in the clear."""
    secrets = {
        "headers": [header.get_secret_value() for header in settings.headers],
        "auth": settings.auth and settings.auth.get_secret_value(),
        "proxy": settings.proxy if "@" in (settings.proxy or "") else None,
    }
    return {name: value for name, value in secrets.items() if value}


def _to_save(settings: Settings) -> dict[str, Any]:
    saved = settings.model_dump(mode="json", exclude_unset=True, exclude=_SECRET)
    # The next run may start in another folder.
    saved |= {name: str(value.absolute()) for name, value in settings if isinstance(value, Path)}
    if settings.proxy:
        saved["proxy"] = _without_password(settings.proxy)
    return saved


def _without_password(proxy: str) -> str:
    login, at, address = proxy.rpartition("@")
    scheme, slashes, user = login.partition("://") if "://" in login else ("", "", login)
    return scheme + slashes + user.partition(":")[0] + at + address

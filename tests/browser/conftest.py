"""Every test here runs on both engines, but for what the light one cannot do. docs/browser.md lists the same."""

import browsing
import pytest

NEEDS_CHROMIUM = (
    *("CSS hover", "inner box scrolled", "animation's end", "frame_of_another_origin", "download", "sendBeacon"),
    *(
        "mouse enter",
        "SVG",
        "editable",
        "modal_dialog",
        "server_sent_events",
        "a_missing_browser",
        "a_browser_that_cannot_start",
    ),
)


def pytest_collection_modifyitems(config, items):
    def is_beyond_light(item) -> bool:
        is_light = (
            item.path.parent.name == "browser"
            and getattr(item, "callspec", None)
            and item.callspec.params.get("engine") == "light"
        )
        return bool(is_light) and any(words in item.nodeid for words in NEEDS_CHROMIUM)

    items[:] = [item for item in items if not is_beyond_light(item)]


@pytest.fixture(autouse=True, params=["chromium", "light"])
def engine(request, monkeypatch):
    monkeypatch.setitem(browsing.DEFAULTS, "engine", request.param)

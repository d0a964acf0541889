"""Every test here runs on both engines, except for what docs/exploring.md says that the light one cannot do."""

import browsing
import pytest

NEEDS_CHROMIUM = (
    *("CSS hover", "inner box scrolled", "test_scrolling", "animation's end", "modal_dialog", "mouse enter", "SVG"),
    *("frame_of_another_origin", "editable", "download", "sendBeacon", "server_sent_events"),
    *("test_the_device", "test_stand_ins", "its_service_worker", "HttpOnly cookie by Ajax", "policy_hides"),
    *("a_missing_browser", "a_browser_that_cannot_start", "frames_are_drawn"),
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

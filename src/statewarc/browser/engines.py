"""Which engine a crawl's tabs run on."""

import logging

from statewarc.browser.launch import find_browser
from statewarc.browser.tab import BrowserTab, ChromiumTab
from statewarc.model.errors import StatewarcError
from statewarc.model.frozen import frozen
from statewarc.model.settings import Exploring


@frozen
class Engine:
    kind: type[BrowserTab]
    program: str

    def tab(self) -> BrowserTab:
        return self.kind(self.program)


def choose_engine(settings: Exploring) -> Engine:
    if settings.engine == "light":
        return _light_engine()
    try:
        return Engine(ChromiumTab, find_browser(settings.browser))
    except StatewarcError as no_chromium:
        if settings.engine == "chromium" or settings.browser:
            raise
        try:
            engine = _light_engine()
        except StatewarcError:
            raise no_chromium from None
    logging.getLogger("statewarc").warning("no Chromium or Chrome found: using the light engine, which reaches less")
    return engine


def _light_engine() -> Engine:
    from statewarc.browser.light import LightTab, find_light_engine  # Its WebSocket client is slow to import.

    return Engine(LightTab, find_light_engine())

"""Finding Chromium, and running it so that it can neither reach the network nor outlive us."""

import asyncio
import os
import platform
import shutil
import signal
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from statewarc.browser.cdp import BrowserGoneError, CommandError, Connection
from statewarc.model.errors import InputError, StatewarcError

_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")  # They start and load faster, but have no window.
_BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "~/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_START_SECONDS = 60

QUIET = (
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-breakpad",
    "--disable-sync",
    "--disable-extensions",
    "--password-store=basic",
    "--use-mock-keychain",
)
OFFLINE = (
    # Whatever interception cannot catch (WebSockets, speculative loads, WebRTC) finds no way out.
    "--proxy-server=http://offline.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    # All frames share the page's process, so one session sees them all. The same-origin policy still holds.
    "--disable-site-isolation-trials",
    "--disable-features=RenderDocument,BackForwardCache,IsolateSandboxedIframes,LocalNetworkAccessChecks,"
    "Prerender2,PaintHolding,Translate,OriginKeyedProcessesByDefault,HttpsUpgrades",
    "--disable-ipc-flooding-protection",
    "--disable-renderer-backgrounding",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-smooth-scrolling",
    "--disable-dev-shm-usage",
    "--js-flags=--max-old-space-size=2048",
)
HEADLESS = ("--headless", "--disable-gpu", "--mute-audio", "--hide-scrollbars", "--block-new-web-contents")

# Chromium reads commands on descriptor 3, answers on 4, and quits when 3 closes. It closes even if we are killed,
# and the shell is then still there to remove the profile.
_KEEPER = 'profile=$1; shift; "$@" 3<&0 4>&1 </dev/null >/dev/null; rm -rf "$profile" || (sleep 1; rm -rf "$profile")'


def find_browser(path: str | None = None, *, window: bool = False) -> str:
    """The program at `path`, or else the Chromium or Chrome that this machine has."""
    if path:
        if found := shutil.which(Path(path).expanduser()):
            return found
        raise InputError(f'--browser: "{path}" is not a program')
    for name in _BROWSERS if window else _SHELLS + _BROWSERS:
        if found := shutil.which(Path(name).expanduser()):
            return found
    raise StatewarcError(f"no Chromium or Chrome found; install one with `{_install_command()}`, or use --mode static")


def _install_command() -> str:
    if sys.platform == "darwin":
        return "brew install --cask google-chrome"
    managers = {"snap": "install"} if "Ubuntu" in platform.version() else {}  # There it is no Debian package.
    managers |= {"dnf": "install", "zypper": "install", "pacman": "-S", "apk": "add"}
    commands = (f"sudo {name} {verb} chromium" for name, verb in managers.items() if shutil.which(name))
    return next(commands, "sudo apt-get install chromium")


@dataclass(frozen=True, slots=True)
class Chromium:
    """One running browser with a fresh profile, attached to its one page."""

    cdp: Connection
    frame: str
    """The id of the page's main frame."""
    _process: asyncio.SubprocessTransport
    _profile: str

    @classmethod
    async def start(cls, program: str, flags: Sequence[str]) -> Self:
        profile = tempfile.mkdtemp(prefix="statewarc-browser-")
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # As root it does not start otherwise.
        command = [program, "--remote-debugging-pipe", f"--user-data-dir={profile}", *QUIET, *sandbox, *flags]
        process, cdp = await asyncio.get_running_loop().subprocess_exec(
            Connection,
            *("/bin/sh", "-c", _KEEPER, "sh", profile, *command, "about:blank"),
            start_new_session=True,
            env=os.environ | {"TMPDIR": profile},
        )
        try:
            async with asyncio.timeout(_START_SECONDS):
                return cls(cdp, await _attach(cdp), process, profile)
        except BaseException as error:
            await cls(cdp, "", process, profile).stop()
            if isinstance(error, BrowserGoneError | CommandError | TimeoutError):
                said = cdp.last_words.decode(errors="replace").strip().rpartition("\n")[2] or "it gave no reason"
                raise StatewarcError(f"{program} did not start ({said}); `statewarc doctor` may tell why") from None
            raise

    async def stop(self) -> None:
        self.cdp.fail("the browser was closed")
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.get_pid(), signal.SIGKILL)
        try:
            await self.cdp.exited.wait()
        finally:
            self._process.close()
            for _ in range(3):  # Its processes may still be writing as they die.
                shutil.rmtree(self._profile, ignore_errors=True)


async def _attach(cdp: Connection) -> str:
    opened: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    def on_target(event: dict[str, dict[str, str]]) -> None:
        if event["targetInfo"]["type"] == "page" and not opened.done():
            opened.set_result(event["targetInfo"]["targetId"])

    cdp.listeners["Target.targetCreated"] = on_target
    await cdp.ask("Target.setDiscoverTargets", {"discover": True}, to_page=False)
    target = await opened
    cdp.tell("Target.setDiscoverTargets", {"discover": False}, to_page=False)
    attached = await cdp.ask("Target.attachToTarget", {"targetId": target, "flatten": True}, to_page=False)
    cdp.session = attached["sessionId"]
    return target

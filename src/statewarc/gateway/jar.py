"""The cookies that sites set on the fast lane."""

from collections.abc import Sequence
from functools import cached_property

from aiohttp import CookieJar
from yarl import URL

from statewarc.model.captures import Cookie


class Jar:
    @cached_property
    def _jar(self) -> CookieJar:
        # "Unsafe" is aiohttp's word for taking cookies from hosts that are IP addresses.
        return CookieJar(unsafe=True, quote_cookie=False)

    def keep(self, url: str, set_cookies: Sequence[str]) -> None:
        if set_cookies:
            self._jar.update_cookies_from_headers(set_cookies, URL(url, encoded=True))

    def cookies_for(self, url: str) -> list[tuple[str, str]]:
        if not self._jar:
            return []
        return [(name, each.coded_value) for name, each in self._jar.filter_cookies(URL(url, encoded=True)).items()]

    def cookies(self) -> list[Cookie]:
        host_only = self._jar.host_only_cookies
        return [
            Cookie(
                each.key,
                each.coded_value,
                ("" if (each["domain"], each["path"].rstrip("/"), each.key) in host_only else ".") + each["domain"],
                each["path"] or "/",
                secure=bool(each["secure"]),
                http_only=bool(each["httponly"]),
            )
            for each in self._jar
        ]

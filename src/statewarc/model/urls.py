"""Normalises URLs as a browser does, and takes them apart.

Every function but `normalise` and `seed_url` expects a URL that is already normalised.
"""

import re
from functools import lru_cache
from urllib.parse import quote, unquote

import webencodings
from ada_url import join_url

from statewarc.model.errors import InputError

ROUTE_MARKS = ("#/", "#!")

_MAX_CACHED_LENGTH = 500
_HAS_PATH = re.compile(r"[\w./-][^:]*\Z|https?://\w", re.ASCII)
_FOLDER = re.compile(r"https?://[^/?#]+/(?:[^?#]*/)?(?=[\w~-][^/\\]*\Z|\Z)")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_SAFE_IN_QUERY = "!$%&()*+,/:;=?@[\\]^`{|}"
_CHARACTER_REFERENCE = re.compile(r"&%23(\d+);")
# "example.org:8080/a" begins with a host and a port, though it has the form of a scheme.
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_USERINFO = re.compile(r"(?:[^/\\:]*:[/\\]+|//)?[^/\\?#]*@")
_AROUND_SEED = ' \t\r\n\f\v\u00a0\u200b\u3000\ufeff"<>'
_LOCAL_HOST = re.compile(r"localhost|.*\.localhost|[\d.]+")
_NO_ADDRESS = re.compile(r"[/\\.]|\d+(?:\.\d*)?$")
# Only a long value counts, so that a conference's `sessionid=12` stays.
_SESSION_ID = r"[\w.,!%-]{16,}"
_SESSION_IN_PATH = re.compile(
    rf";(?:jsessionid|phpsessid|sessionid|sid)={_SESSION_ID}|/\((?:[A-Z]\([\w-]{{24,}}\))+\)(?=/)", re.IGNORECASE
)
_SESSION_IN_QUERY = re.compile(
    rf"(?:phpsessid|jsessionid|aspsessionid\w*|session_?id|sessid|oscsid|zenid|cftoken)={_SESSION_ID}"
    r"|(?:sid|s)=[\da-f]{32}|cf(?:id|token)=\d+",
    re.IGNORECASE,
)


def normalise(text: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """The absolute http(s) URL that a page in that encoding means by the text, or None if it means no such URL.

    A user name and password are dropped, and so is a fragment that is not a route.
    """
    if encoding != "utf-8" and not text.isascii():
        text = _with_query_in(encoding, text)
    # Menus repeat from page to page, and a link with a path of its own means the same in all of a folder.
    if base and len(text) <= _MAX_CACHED_LENGTH and _HAS_PATH.match(text) and (folder := _FOLDER.match(base)):
        return _resolve_cached(text, folder[0])
    return _resolve(text, base or "about:blank")


@lru_cache(maxsize=8192)
def _resolve_cached(text: str, folder: str) -> str | None:
    return _resolve(text, folder)


def _resolve(text: str, base: str) -> str | None:
    try:
        url = join_url(base, text)
    except ValueError:
        return None
    if not url.startswith(("http://", "https://")):
        return None
    if "@" in url:
        scheme, _, authority, rest = url.split("/", 3)
        url = f"{scheme}//{authority.rpartition('@')[2]}/{rest}"
    mark = url.find("#")
    return url if mark < 0 or url.startswith(ROUTE_MARKS, mark) else url[:mark]


def seed_url(text: str) -> str:
    """The URL that a person means by what they typed or pasted."""
    typed = text.strip(_AROUND_SEED)
    if not typed.lower().startswith("mailto:") and (userinfo := _USERINFO.match(typed)):
        shown = typed[userinfo.end() :]
        raise InputError(f"the URL of {_quoted(shown)} holds a user name; leave it out and use --auth USER:PASSWORD")
    url = normalise(typed) if _SCHEME.match(typed) else _with_scheme(typed.removeprefix("//"))
    if url is None:
        raise InputError(f"{_quoted(typed)} is not an http(s) URL")
    return url


def without_fragment(url: str) -> str:
    return url.partition("#")[0]


def without_query(url: str) -> str:
    """The part of an address that tells one page from another: its path, and a fragment that is a route."""
    address, mark, fragment = url.partition("#")
    route = mark + fragment.partition("?")[0] if (mark + fragment).startswith(ROUTE_MARKS) else ""
    return address.partition("?")[0] + route


def without_session_id(url: str) -> str:
    """The URL with no session id in its path or query. Each new session would make the whole site look new."""
    if "=" not in url and "/(" not in url:
        return url
    address, mark, fragment = url.partition("#")
    path, question_mark, query = address.partition("?")
    kept = [parameter for parameter in query.split("&") if not _SESSION_IN_QUERY.fullmatch(parameter)]
    return _SESSION_IN_PATH.sub("", path) + (question_mark if kept else "") + "&".join(kept) + mark + fragment


def host_of(url: str) -> str:
    """The host, with its port unless that is the scheme's default."""
    return url.split("/", 3)[2]


def hostname_of(url: str) -> str:
    """The host with no port, and an IPv6 address with no brackets."""
    host = host_of(url)
    return host[1 : host.index("]")] if host.startswith("[") else host.partition(":")[0]


def port_of(url: str) -> int:
    _, colon, port = host_of(url).rpartition("]")[2].partition(":")
    return int(port) if colon else 443 if url.startswith("https") else 80


def origin_of(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


def site_of(url: str) -> str:
    """The host without a leading "www."."""
    return host_of(url).removeprefix("www.")


@lru_cache(maxsize=64)  # Each stage of a visit asks for it.
def path_of(url: str) -> str:
    return "/" + url.partition("#")[0].partition("?")[0].split("/", 3)[-1]


def query_of(url: str) -> str:
    return without_fragment(url).partition("?")[2]


def suffix_of(url: str) -> str:
    """The file name's extension in lower case, with no dot."""
    _, dot, suffix = path_of(url).rpartition("/")[2].partition(";")[0].rpartition(".")
    return suffix.lower() if dot else ""


def escaped_fragment(url: str) -> str | None:
    """Where a server may offer a snapshot of a hashbang route, or None if the URL is not one."""
    address, _, fragment = url.partition("#")
    if not fragment.startswith("!"):
        return None
    route = quote(unquote(fragment[1:]), safe="!$()*,/:;=?@[\\]^`{|}")
    joint = "" if address.endswith("?") else "&" if "?" in address else "?"
    return f"{address}{joint}_escaped_fragment_={route}"


def _with_query_in(label: str, text: str) -> str:
    """The reference with its query percent-encoded in the page's encoding, as the URL Standard requires."""
    encoding = webencodings.lookup(label)
    if encoding is None or encoding.name in ("utf-16le", "utf-16be", "replacement"):
        return text

    def escape(run: re.Match[str]) -> str:
        encoded = quote(encoding.codec_info.encode(run[0], "xmlcharrefreplace")[0], safe=_SAFE_IN_QUERY)
        return _CHARACTER_REFERENCE.sub(r"%26%23\1%3B", encoded)

    address, hash_mark, fragment = text.partition("#")
    path, question_mark, query = address.partition("?")
    return path + question_mark + _NON_ASCII.sub(escape, query) + hash_mark + fragment


def _with_scheme(address: str) -> str | None:
    """HTTPS, except for the kinds of address that seldom have a certificate."""
    # A lone number, such as a row number in a seed list, would pass for an IPv4 address.
    if _NO_ADDRESS.match(address):
        return None
    plain, secure = normalise(f"http://{address}"), normalise(f"https://{address}")
    if plain is None or secure is None:
        return None
    name = hostname_of(plain)
    if host_of(plain).endswith(":443"):
        return secure
    if host_of(secure) != name or _LOCAL_HOST.fullmatch(name):
        return plain
    return secure if "." in name.strip(".") else None


def _quoted(text: str) -> str:
    return '"' + "".join(char if char.isprintable() else " " for char in text[:200]) + '"'

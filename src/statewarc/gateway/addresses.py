"""The address guard: a crawled page cannot send us to a private address."""

import asyncio
import socket
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from aiohttp.abc import AbstractResolver, ResolveResult

from statewarc.gateway.failures import NoAnswer, Withheld, explain_lookup
from statewarc.rules.urls import host_of, hostname_of

Resolver = Callable[[str], Awaitable[Sequence[str]]]
"""From a host name to its IP addresses. Raises OSError if it has none."""

_FRESH_FOR = 300
_MOST_NAMES = 10_000
_CARRY_IPV4 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"), ip_network("::/96"))


async def system_resolver(name: str) -> Sequence[str]:
    found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        if any(address in network for network in _CARRY_IPV4):
            address = IPv4Address(address.packed[-4:])
        elif address.is_site_local or address.is_reserved:
            return False
        else:
            address = address.sixtofour or address
    return address.is_global and not address.is_multicast


class AddressGuard(AbstractResolver):
    """Judges each URL's addresses. As the HTTP client's resolver too, it lets no connection go to any others."""

    def __init__(self, allowed: Iterable[str], resolver: Resolver, timeout: float, proxy_name: str = "") -> None:
        """A host may be allowed on all ports, or with one."""
        self._allowed = {host.lower() for host in allowed}
        self._resolver = resolver
        self._timeout = timeout
        self._proxy_name = proxy_name
        self._known: dict[str, tuple[float, Sequence[str]]] = {}

    async def check(self, url: str) -> None:
        """Raise NoAnswer unless the URL may be fetched."""
        name = hostname_of(url)
        if not self._allowed.isdisjoint((name, f"[{name}]", host_of(url))):
            return
        try:
            addresses = await self._addresses(name)
        except NoAnswer:
            # Behind a proxy, it is common that only the proxy can look up names.
            if self._proxy_name:
                return
            raise
        _refuse_private(name, addresses)

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_INET) -> list[ResolveResult]:
        addresses = await self._addresses(host)
        if host not in self._allowed and f"{host}:{port}" not in self._allowed and host != self._proxy_name:
            _refuse_private(host, addresses)
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in addresses
        ]

    async def close(self) -> None:
        self._known.clear()

    async def _addresses(self, name: str) -> Sequence[str]:
        expiry, addresses = self._known.get(name, (0.0, ()))
        if expiry <= time.monotonic():
            addresses = await self._look_up(name)
            if len(self._known) >= _MOST_NAMES:
                self._known.clear()
            self._known[name] = time.monotonic() + _FRESH_FOR, addresses
        return addresses

    async def _look_up(self, name: str) -> Sequence[str]:
        with suppress(ValueError):
            return [str(ip_address(name))]
        try:
            async with asyncio.timeout(self._timeout):
                return await self._resolver(name)
        except (OSError, UnicodeError) as error:
            raise explain_lookup(error) from error


def _refuse_private(name: str, addresses: Sequence[str]) -> None:
    if private := next((address for address in addresses if not is_public(address)), None):
        raise Withheld("private address", f"{name} is at {private}; allow_hosts can allow it")

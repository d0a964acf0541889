"""Why a request got no answer, in the fixed words that reports group by."""

import socket
import ssl

import aiohttp

from statewarc.model.captures import Fate


class NoAnswer(Exception):
    """Becomes a Miss at the gateway's door."""

    def __init__(self, reason: str, detail: str = "", fate: Fate = Fate.FAILED) -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail
        self.fate = fate


class Withheld(NoAnswer):
    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail, Fate.WITHHELD)


class NotSent(NoAnswer):
    """Nothing reached the server, so a request of any method may be tried again."""


class Interrupted(NoAnswer):
    """The request may have arrived, so only a GET may be tried again."""


def explain(error: Exception) -> NoAnswer:
    """The meaning of an error from the HTTP client."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            problem = getattr(error.certificate_error, "verify_message", error.certificate_error)
            return NoAnswer("bad certificate", f"{problem}; --insecure accepts it")
        case aiohttp.ClientConnectorError():
            return _not_connected(error)
        case aiohttp.ClientHttpProxyError():
            return NoAnswer("proxy refused", f"status {error.status}")
        case aiohttp.ConnectionTimeoutError():
            return NotSent("timed out", "while connecting")
        case TimeoutError():
            return Interrupted("timed out", "waiting for the response")
        case aiohttp.ClientResponseError():
            return NoAnswer("malformed response", error.message.partition("\n")[0])
        case ValueError():
            return NoAnswer("malformed request", "its URL, its method or a header cannot be sent")
    return Interrupted("connection lost")


def _not_connected(error: aiohttp.ClientConnectorError) -> NoAnswer:
    cause = error.os_error
    if isinstance(cause, ssl.SSLError):
        return NoAnswer("TLS error", str(cause))
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return NotSent("proxy unreachable", str(cause))
    if isinstance(cause, ConnectionRefusedError):
        return NotSent("connection refused")
    return NotSent("cannot connect", str(cause))


def explain_lookup(error: OSError | UnicodeError) -> NoAnswer:
    if isinstance(error, TimeoutError) or getattr(error, "errno", None) == socket.EAI_AGAIN:
        return NotSent("no such host", "the name server did not answer")
    return NoAnswer("no such host")

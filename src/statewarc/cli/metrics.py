"""Offers a running crawl's progress to Prometheus."""

from collections.abc import Iterator
from contextlib import contextmanager

from statewarc.cli.progress import Watch
from statewarc.model.errors import InputError, StatewarcError
from statewarc.model.progress import Progress

# By the field of Progress that each shows. Prometheus knows a counter by its `_total`.
METRICS = {
    "crawl": ("statewarc_crawl", "The id of the running crawl."),
    "elapsed": ("statewarc_elapsed_seconds", "Time since this run began."),
    "urls": ("statewarc_responses_total", "Requests that were answered."),
    "failed": ("statewarc_failed_total", "Requests that got no response."),
    "withheld": ("statewarc_withheld_total", "Requests that manners or a guard kept back."),
    "downloaded": ("statewarc_downloaded_bytes_total", "Body bytes that crossed the network."),
    "stored": ("statewarc_stored_bytes_total", "Bytes that captures added to the WARCs."),
    "pages": ("statewarc_pages", "Pages archived."),
    "states": ("statewarc_states", "States found."),
    "queued": ("statewarc_queued", "Visits that are waiting or under way."),
}


@contextmanager
def serving_metrics(address: str) -> Iterator[Watch]:
    """`address` is PORT or HOST:PORT; the host is loopback unless named."""
    host, _, port = address.rpartition(":")
    if not (port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(f'--metrics-port: "{address}" is not PORT or HOST:PORT')
    try:
        from prometheus_client import CollectorRegistry, start_http_server
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
    except ImportError:
        raise InputError("--metrics-port needs prometheus-client; install statewarc with its metrics extra") from None

    class Latest:
        progress = Progress(crawl=0)

        def watch(self, progress: Progress) -> None:
            self.progress = progress

        def collect(self) -> Iterator[Metric]:
            for field, (name, meaning) in METRICS.items():
                family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                yield family(name, meaning, value=getattr(self.progress, field))

    latest, registry = Latest(), CollectorRegistry()
    registry.register(latest)
    try:
        server, _thread = start_http_server(int(port), host.strip("[]") or "127.0.0.1", registry)
    except (OSError, UnicodeError) as error:
        raise StatewarcError(f"cannot serve metrics at {address}: {error}; choose another --metrics-port") from error
    with server:
        try:
            yield latest.watch
        finally:
            server.shutdown()

"""The agent's status, served to Prometheus."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from edge_agent.errors import FalcnError
from edge_agent.protocol.status import Status
from edge_agent.service.config import MetricsSettings

Probe = Callable[[], tuple[Status, bool]]
"""Gives the status, and whether the broker is connected."""

_CAMERA_COUNTS = {
    "frames": "Frames taken",
    "recognitions": "Looks at a frame or a zone",
    "events": "Events made",
    "skipped": "Pictures that were unreadable or came too fast",
}


@contextmanager
def serve_metrics(settings: MetricsSettings, probe: Probe) -> Iterator[None]:
    """Serve what `probe` gives as Prometheus metrics, for the length of a `with` block."""
    registry = CollectorRegistry()
    registry.register(_StatusCollector(probe))
    ProcessCollector(registry=registry)
    try:
        server, _ = start_http_server(settings.port or 0, settings.host, registry)
    except OSError as error:
        raise FalcnError(f"metrics: cannot listen on {settings.host}:{settings.port}: {error.strerror}") from error
    with server:
        try:
            yield
        finally:
            server.shutdown()


class _StatusCollector(Collector):
    def __init__(self, probe: Probe) -> None:
        self._probe = probe

    def collect(self) -> Iterator[Metric]:
        status, connected = self._probe()
        in_use = {"model": status.model or "", "accelerator": status.accelerator, **status.versions}
        yield InfoMetricFamily("falcn", "The model and versions in use", in_use)
        yield GaugeMetricFamily("falcn_broker_connected", "Whether the broker is connected", connected)
        yield GaugeMetricFamily("falcn_outbox_depth", "Events that await the broker", status.outbox.depth)
        yield CounterMetricFamily("falcn_outbox_dropped", "Events that a full outbox dropped", status.outbox.dropped)
        if status.temperature is not None:
            yield GaugeMetricFamily("falcn_temperature_celsius", "The processor's temperature", status.temperature)
        healthy = GaugeMetricFamily("falcn_camera_up", "Whether the camera is healthy", labels=["camera"])
        for name, camera in status.cameras.items():
            healthy.add_metric([name], camera.health == "ok")
        yield healthy
        for count, about in _CAMERA_COUNTS.items():
            family = CounterMetricFamily(f"falcn_camera_{count}", about, labels=["camera"])
            for name, camera in status.cameras.items():
                family.add_metric([name], getattr(camera, count))
            yield family

"""Prometheus metrics: the daemon's status, read at each scrape. Nobody's name is among them."""

from collections.abc import Iterator, Mapping

from recognd.client import Control, RecogndError
from recognd.client.control import PROMPT
from recognd.protocol.doubts import Flaw
from recognd.protocol.events import CameraState, Verdict
from recognd.protocol.status import CameraStatus, Report, Status
from recognd.settings import Settings

try:
    from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
    from prometheus_client.registry import Collector
except ModuleNotFoundError:
    raise RecogndError(
        "metrics.port needs prometheus-client: install recognd with its `metrics` extra"
    ) from None

HOST = "127.0.0.1"

CAMERA_COUNTERS = {
    "frames": ("frames", "Frames received."),
    "processed": ("frames_processed", "Frames that went through the pipeline."),
    "dropped": ("frames_dropped", "Frames lost because the pipeline was busy."),
    "seconds": ("pipeline_seconds", "Time in the pipeline, plugins included."),
    "connections": ("camera_connections", "Times that the source was opened."),
    "usable": ("faces_usable", "Faces good enough to recognise."),
}
PLUGIN_COUNTERS = {
    "calls": ("plugin_calls", "Calls to a plugin."),
    "seconds": ("plugin_seconds", "Time in a plugin."),
    "faults": ("plugin_faults", "Calls that raised, hung or returned something unusable."),
}
"""By their key in the status: the metric's name, and its help."""


def serve_metrics(settings: Settings) -> None:
    """Serve on a thread of its own, until the process ends."""
    port = settings.metrics.port
    assert port is not None
    registry = CollectorRegistry()
    registry.register(_StatusCollector(Control(settings.runtime_dir)))
    ProcessCollector(registry=registry)
    try:
        start_http_server(port, HOST, registry)
    except OSError as error:
        raise RecogndError(f"cannot serve metrics at {HOST}:{port}: {error.strerror}") from None


class _StatusCollector(Collector):
    def __init__(self, control: Control) -> None:
        self._control = control

    def collect(self) -> Iterator[Metric]:
        try:
            status = self._control.ask(Status(), PROMPT)
        except RecogndError:
            status = None
        yield GaugeMetricFamily("recognd_up", "Whether the main loop answered.", bool(status))
        if status:
            yield GaugeMetricFamily("recognd_people", "People in the gallery.", status.people)
            yield from _cameras(status.cameras)
            yield from _plugins(status)
            yield from _visits(status)


def _cameras(cameras: Mapping[str, CameraStatus]) -> Iterator[Metric]:
    for key, (name, about) in CAMERA_COUNTERS.items():
        counter = CounterMetricFamily(f"recognd_{name}", about, labels=["camera"])
        for camera, status in cameras.items():
            counter.add_metric([camera], getattr(status, key))
        yield counter
    skipped = CounterMetricFamily(
        "recognd_faces_skipped", "Faces too poor to recognise.", labels=["camera", "reason"]
    )
    states = GaugeMetricFamily(
        "recognd_camera_state", "1 for the state that a camera is in.", labels=["camera", "state"]
    )
    lag = GaugeMetricFamily(
        "recognd_frame_lag_seconds",
        "From the latest frame's arrival to its end.",
        labels=["camera"],
    )
    for camera, status in cameras.items():
        # Series start at zero, or Prometheus would miss their first increase.
        for reason, count in (dict.fromkeys(map(str, Flaw), 0) | status.skipped).items():
            skipped.add_metric([camera, reason], count)
        for state in CameraState:
            states.add_metric([camera, state], state == status.state)
        lag.add_metric([camera], status.lag)
    yield from (skipped, states, lag)


def _plugins(status: Report) -> Iterator[Metric]:
    stages = dict.fromkeys(status.liveness, "liveness") | {status.detector: "detector"}
    for key, (name, about) in PLUGIN_COUNTERS.items():
        counter = CounterMetricFamily(f"recognd_{name}", about, labels=["stage", "plugin"])
        for plugin, health in status.plugins.items():
            counter.add_metric([stages.get(plugin, "extractor"), plugin], getattr(health, key))
        yield counter


def _visits(status: Report) -> Iterator[Metric]:
    ended = CounterMetricFamily("recognd_visits", "Visits that have ended.", labels=["verdict"])
    present = GaugeMetricFamily("recognd_present", "Open visits.", labels=["verdict"])
    for verdict in Verdict:
        ended.add_metric([verdict], status.verdicts.get(verdict, 0))
        present.add_metric([verdict], sum(v.verdict == verdict for v in status.present))
    yield from (ended, present)
    yield CounterMetricFamily("recognd_spoofs", "Ended visits that were pictures.", status.spoofs)

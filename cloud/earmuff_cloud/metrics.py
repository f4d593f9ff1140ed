"""Prometheus metrics. Their number is bounded, whatever devices bring."""

import math
from bisect import bisect_left
from itertools import accumulate

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_MOST_CLASSES = 1024


class WindowAges(Collector):
    """A histogram for the event loop alone. The library's own takes two locks for each window."""

    def __init__(self) -> None:
        self._counts, self._sum = [0] * (len(_BUCKETS) + 1), 0.0

    def observe(self, seconds: float) -> None:
        self._counts[bisect_left(_BUCKETS, seconds)] += 1
        self._sum += seconds

    def collect(self) -> list[HistogramMetricFamily]:
        limits = map(floatToGoString, (*_BUCKETS, math.inf))
        buckets = list(zip(limits, accumulate(self._counts), strict=True))
        about = "From the end of a window's audio to its classification"
        return [HistogramMetricFamily("earmuff_window_age_seconds", about, buckets, self._sum)]


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self._classes: set[str] = set()
        ProcessCollector(registry=registry)
        self.streams = Gauge("earmuff_streams", "Open device streams", registry=registry)
        self.refusals = Counter(
            "earmuff_refusals", "Calls that the cloud ended", ["status"], registry=registry
        )
        self.window_age = WindowAges()
        registry.register(self.window_age)
        self.events = Counter("earmuff_events", "Events that began", ["label"], registry=registry)
        self.commit = Histogram(
            "earmuff_commit_seconds", "Writes to the store", buckets=_BUCKETS, registry=registry
        )
        self.store_up = Gauge(
            "earmuff_store_up", "Whether the last write worked", registry=registry
        )
        self.alerts = Counter(
            "earmuff_alerts", "Attempts to deliver an alert", ["kind", "result"], registry=registry
        )
        self.receiver_up = Gauge(
            "earmuff_receiver_up",
            "Whether a receiver takes its alerts",
            ["kind", "receiver"],
            registry=registry,
        )

    def count_event(self, label: str) -> None:
        """Past so many classes, new ones count as `other`."""
        if len(self._classes) < _MOST_CLASSES:
            self._classes.add(label)
        self.events.labels(label if label in self._classes else "other").inc()

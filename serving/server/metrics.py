"""Prometheus metrics, under TF Serving's names where it has them."""

from collections.abc import Mapping
from typing import Any

import prometheus_client as prometheus

_MICROSECONDS = [1_000 * 2**power for power in range(19)]
_STATUSES = {200: "OK", 404: "NOT_FOUND", 500: "INTERNAL", 503: "UNAVAILABLE", 504: "DEADLINE_EXCEEDED"}


class Metrics:
    """The server's request counts, latencies, queue length, versions and amounts of text."""

    def __init__(self) -> None:
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        # As a Counter it would be renamed to end in _total.
        self._count = prometheus.Gauge(
            ":tensorflow:serving:request_count", "Requests so far.", ["model_name", "status"], registry=registry
        )
        self._latency = prometheus.Histogram(
            ":tensorflow:serving:request_latency",
            "Microseconds from request to reply.",
            ["model_name", "API", "entrypoint"],
            registry=registry,
            buckets=_MICROSECONDS,
        )
        self.queue = prometheus.Gauge("transloom_queued_requests", "Requests not yet answered.", registry=registry)
        of_a_model: dict[str, Any] = {"labelnames": ["model_name"], "registry": registry}
        self._version = prometheus.Gauge("transloom_served_version", "The newest loaded version.", **of_a_model)
        self._unused = prometheus.Gauge("transloom_unused_files", "Files that the latest run left.", **of_a_model)
        self._characters = prometheus.Counter("transloom_characters", "Characters translated.", **of_a_model)
        self._rows = prometheus.Counter("transloom_rows", "Texts translated.", **of_a_model)
        self._hits = prometheus.Counter("transloom_memory_hits", "Texts that the memory answered.", **of_a_model)

    def record(self, model: str, http_status: int, seconds: float) -> None:
        self._count.labels(model, _STATUSES.get(http_status, "INVALID_ARGUMENT")).inc()
        if http_status == 200:
            self._latency.labels(model, "predict", "REST").observe(seconds * 1e6)

    def count(self, model: str, rows: int, characters: int, memory_hits: int) -> None:
        for counter, amount in ((self._rows, rows), (self._characters, characters), (self._hits, memory_hits)):
            counter.labels(model).inc(amount)

    def set_versions(self, versions: Mapping[str, int]) -> None:
        self._version.clear()
        for model, version in versions.items():
            self._version.labels(model).set(version)
            self.count(model, 0, 0, 0)

    def set_unused_files(self, counts: Mapping[str, int]) -> None:
        self._unused.clear()
        for model, count in counts.items():
            self._unused.labels(model).set(count)

    def text(self) -> str:
        return prometheus.generate_latest(self._registry).decode()

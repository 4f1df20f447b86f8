"""Prometheus metrics, under TF Serving's names."""

import prometheus_client as prometheus

_MICROSECONDS = [1_000 * 2**power for power in range(19)]
_STATUSES = {200: "OK", 404: "NOT_FOUND", 500: "INTERNAL", 503: "UNAVAILABLE", 504: "DEADLINE_EXCEEDED"}


class Metrics:
    """The server's request counts, latencies and queue length."""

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

    def record(self, model: str, http_status: int, seconds: float) -> None:
        self._count.labels(model, _STATUSES.get(http_status, "INVALID_ARGUMENT")).inc()
        if http_status == 200:
            self._latency.labels(model, "predict", "REST").observe(seconds * 1e6)

    def text(self) -> str:
        return prometheus.generate_latest(self._registry).decode()

"""What /metrics reports to Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("surface_layout_requests", "Requests answered.", ["path", "status"], registry=registry)
        self.request_seconds = Histogram(
            "surface_layout_request_seconds", "Time per request.", ["path"], buckets=_SECONDS, registry=registry
        )
        self.stage_seconds = Histogram(
            "surface_layout_stage_seconds", "A worker's time per stage.", ["stage"], buckets=_SECONDS, registry=registry
        )
        self.queue_depth = Gauge("surface_layout_queue_depth", "Photos that wait for a worker.", registry=registry)
        self.admitted = Gauge("surface_layout_admitted", "Requests that hold a place.", registry=registry)
        self.ready_workers = Gauge("surface_layout_ready_workers", "Warm workers, busy or idle.", registry=registry)
        self.dropped_frames = Counter(
            "surface_layout_dropped_frames", "Frames that a newer one replaced.", registry=registry
        )
        self.worker_restarts = Counter("surface_layout_worker_restarts", "Workers replaced.", registry=registry)

    def count(self, path: str, status: int, seconds: float) -> None:
        self.requests.labels(path, str(status)).inc()
        self.request_seconds.labels(path).observe(seconds)

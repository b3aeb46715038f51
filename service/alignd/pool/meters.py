"""What the pool counts, for Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram


class Meters:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        sizes = (1, 2, 4, 8, 16, 32, 64)
        self.batch_size = Histogram("alignd_batch_size", "Requests in a quick batch", registry=registry, buckets=sizes)
        self.model_batch_size = Histogram(
            "alignd_model_batch_size", "Windows of audio in a model call", registry=registry, buckets=sizes
        )
        self.restarts = Counter("alignd_worker_restarts", "Workers that were replaced", ["lane"], registry=registry)
        self.ready = Gauge("alignd_workers_ready", "Warm workers", ["lane"], registry=registry)
        self.queued = Gauge("alignd_queued_cost", "Estimated work that waits, in cells", ["lane"], registry=registry)
        self.jobs = Gauge("alignd_jobs", "Stored jobs, in all replicas", ["status"], registry=registry)
        self.running = Gauge("alignd_running_cost", "Estimated work that runs, in cells", ["lane"], registry=registry)

"""Counts and logs the requests of the job routes."""

import logging
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, Metric
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from alignd.pool.ticket import Ticket

_log = logging.getLogger("alignd.access")
_SECONDS = (0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5, 25, 120, 600, 3600, float("inf"))


class _Times:
    def __init__(self) -> None:
        self.counts, self.total = [0] * len(_SECONDS), 0.0

    def observe(self, seconds: float) -> None:
        self.counts[bisect_left(_SECONDS, seconds)] += 1
        self.total += seconds


class RequestMeters(Collector):
    """The observers keep plain numbers, since Prometheus' own counters take a lock for each request."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self.observers: list[Observer] = []
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily("alignd_requests", "Job requests", labels=["route", "status"])
        queue = HistogramMetricFamily("alignd_queue_seconds", "Time waiting for a worker", labels=["route"])
        compute = HistogramMetricFamily("alignd_compute_seconds", "Time with a worker", labels=["route"])
        for observer in self.observers:
            for status, count in observer.statuses.items():
                requests.add_metric([observer.route, str(status)], count)
            for family, times in ((queue, observer.queue), (compute, observer.compute)):
                buckets = zip(map(floatToGoString, _SECONDS), accumulate(times.counts), strict=True)
                family.add_metric([observer.route], list(buckets), times.total)
        audio = sum(observer.audio_seconds for observer in self.observers)
        yield from (
            requests,
            queue,
            compute,
            CounterMetricFamily("alignd_audio_seconds", "Audio that was aligned", audio),
        )


class Observer:
    def __init__(self, meters: RequestMeters, route: str, logs_all: bool) -> None:
        self.route, self._logs_all = route, logs_all
        self.statuses, self.queue, self.compute, self.audio_seconds = Counter[int](), _Times(), _Times(), 0.0
        meters.observers.append(self)

    def record(self, status: int, request_id: bytes, ticket: Ticket | None = None) -> bytes:
        """Returns the value of Server-Timing."""
        self.statuses[status] += 1
        queue = compute = 0.0
        if ticket:
            now = time.monotonic()
            began = ticket.began or now
            queue, compute = began - ticket.queued, now - began
            self.queue.observe(queue)
            self.compute.observe(compute)
            for name, value in ticket.reply.result().headers if status == 200 else ():
                if name == "x-audio-seconds":
                    self.audio_seconds += float(value)
        if self._logs_all or status in (500, 504):
            fields = {"request_id": request_id.decode(), "route": self.route, "status": status}
            fields |= {"queue_seconds": round(queue, 6), "compute_seconds": round(compute, 6)}
            _log.info("%s %s %d queue %.3f s, compute %.3f s", *fields.values(), extra={"fields": fields})
        return b"queue;dur=%.3f, compute;dur=%.3f" % (1000 * queue, 1000 * compute)

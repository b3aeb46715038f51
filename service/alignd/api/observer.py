"""Counts and logs the requests of the job routes."""

import functools
import logging
import time

from prometheus_client import CollectorRegistry, Counter, Histogram

from alignd.pool.meters import SECONDS
from alignd.pool.ticket import Ticket

_log = logging.getLogger("alignd.access")


class RequestMeters:
    def __init__(self, registry: CollectorRegistry) -> None:
        self.requests = Counter("alignd_requests", "Job requests", ["route", "status"], registry=registry)
        self.queue, self.compute = (
            Histogram(f"alignd_{name}_seconds", meaning, ["route"], registry=registry, buckets=SECONDS)
            for name, meaning in (("queue", "Time waiting for a worker"), ("compute", "Time with a worker"))
        )
        self.audio = Counter("alignd_audio_seconds", "Audio that was aligned", registry=registry)


class Observer:
    def __init__(self, meters: RequestMeters, route: str, logs_all: bool) -> None:
        self._route, self._logs_all, self._audio = route, logs_all, meters.audio
        self._count = functools.cache(lambda status: meters.requests.labels(route, status))
        self._queue, self._compute = meters.queue.labels(route), meters.compute.labels(route)

    def record(self, status: int, request_id: bytes, ticket: Ticket | None = None) -> bytes:
        """Returns the value of Server-Timing."""
        self._count(status).inc()
        queue = compute = 0.0
        if ticket:
            now = time.monotonic()
            began = ticket.began or now
            queue, compute = began - ticket.queued, now - began
            self._queue.observe(queue)
            self._compute.observe(compute)
            for name, value in ticket.reply.result().headers if status == 200 else ():
                if name == "x-audio-seconds":
                    self._audio.inc(float(value))
        if self._logs_all or status in (500, 504):
            fields = {"request_id": request_id.decode(), "route": self._route, "status": status}
            fields |= {"queue_seconds": round(queue, 6), "compute_seconds": round(compute, 6)}
            _log.info("%s %s %d queue %.3f s, compute %.3f s", *fields.values(), extra={"fields": fields})
        return b"queue;dur=%.3f, compute;dur=%.3f" % (1000 * queue, 1000 * compute)

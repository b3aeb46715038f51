"""The bound on what the server holds: requests that are arriving, queued or running, and their bytes."""

import time
from types import TracebackType

from alignd.errors import Busy

_REFUSALS_A_SECOND, _LONGEST_DELAY_SECONDS = 200, 2.0


class Admission:
    def __init__(self, most_requests: int, most_bytes: int) -> None:
        self.most_requests, self.most_bytes = most_requests, most_bytes
        self.requests = self.bytes = 0
        self._next_refusal = 0.0

    def refusal_delay(self) -> float:
        """Callers who try again at once would leave no time for any work, so refusals are paced. A few go at once."""
        now = time.monotonic()
        self._next_refusal = min(max(self._next_refusal + 1 / _REFUSALS_A_SECOND, now), now + _LONGEST_DELAY_SECONDS)
        return self._next_refusal - now


class Place:
    """One request's share of the admission, for the length of a `with` block."""

    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._bytes = 0

    def __enter__(self) -> "Place":
        admission = self._admission
        if admission.requests >= admission.most_requests:
            raise Busy("queue_full", f"the server holds {admission.requests:,} requests, its limit; try again shortly")
        admission.requests += 1
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self._admission.requests -= 1
        self._admission.bytes -= self._bytes

    def grow(self, count: int) -> None:
        """A request that is alone always fits, since trying again would not help it."""
        admission = self._admission
        if admission.bytes + count > admission.most_bytes and admission.bytes > self._bytes:
            held, most = admission.bytes, admission.most_bytes
            raise Busy("queue_full", f"the server holds {held:,} bytes of its {most:,}; try again shortly")
        admission.bytes += count
        self._bytes += count

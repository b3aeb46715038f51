"""The order in which a heavy worker's jobs take their steps."""

import time
from collections.abc import Iterator

from alignd.pool.work import Progress, Reply, Steps

# A job goes on while its steps are quick.
_TURN_SECONDS = 0.2
# New jobs go first, but not so that the others wait for longer than this.
_LONGEST_WAIT_SECONDS = 5.0


class Turns:
    """A short job does all its work in its first turn, so it waits for one step of a long job at most."""

    def __init__(self) -> None:
        self._new: dict[int, Steps] = {}
        self._old: dict[int, Steps] = {}
        self._old_since = time.monotonic()

    def __bool__(self) -> bool:
        return bool(self._new or self._old)

    def add(self, key: int, steps: Steps) -> None:
        self._new[key] = steps

    def cancel(self, key: int) -> bool:
        steps = self._new.pop(key, None) or self._old.pop(key, None)
        if steps:
            steps.close()
        return bool(steps)

    def take(self) -> Iterator[tuple[int, Progress | Reply]]:
        """Runs one job's turn, and yields what its steps give."""
        is_overdue = bool(self._old) and time.monotonic() - self._old_since > _LONGEST_WAIT_SECONDS
        jobs = self._old if is_overdue or not self._new else self._new
        key = next(iter(jobs))
        steps, began, has_extra = jobs.pop(key), time.monotonic(), True
        waited = jobs is self._new and bool(self._old)
        try:
            while time.monotonic() - began < _TURN_SECONDS:
                yield key, (progress := next(steps))
                if has_extra and progress.done >= progress.total:  # all that is left is to write the result
                    began, has_extra = time.monotonic(), False
            self._old[key] = steps
        except StopIteration as finished:
            yield key, finished.value
        if not waited:
            self._old_since = time.monotonic()

"""Runs blocking calls on threads of their own, from where they can be stopped."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

import torch

from alignd.errors import Unavailable
from alignd_ops.stopping import stopped_by

T = TypeVar("T")

_current = threading.local()
_YOUNG_SECONDS, _LEAST_RUN_SECONDS, _LONGEST_PAUSE_SECONDS = 2.0, 0.005, 0.25
# The tasks that may yet prove short, with when they began.
_young: dict["Task[Any]", float] = {}
_no_young = threading.Condition()


class Task(Generic[T]):
    """A call on one of the executor's threads. Once stopped, it ends at its next `raise_if_stopped` or within an op."""

    def __init__(self, threads: ThreadPoolExecutor, call: Callable[[], T], owner: str = "") -> None:
        self.owner, self.owes_progress = owner, False
        self._resumed = 0.0
        self.flag = torch.tensor(False)
        self.stopped = Future[None]()
        self.future = threads.submit(self._run, call)

    def stop(self) -> None:
        self.future.cancel()
        self.flag.fill_(True)
        with suppress(InvalidStateError):
            self.stopped.set_result(None)

    def _run(self, call: Callable[[], T]) -> T:
        _current.task = self
        _young[self] = self._resumed = time.monotonic()
        try:
            with stopped_by(self.flag):
                return call()
        except RuntimeError:
            raise_if_stopped()
            raise
        finally:
            _current.task = None
            self._grow_up()

    def _grow_up(self) -> None:
        if _young.pop(self, None) and not _young:
            with _no_young:
                _no_young.notify_all()

    def _give_way(self) -> None:
        """Python runs one thread at a time, so a long task pauses for four fifths of the time that young ones run."""
        now = time.monotonic()
        if began := _young.get(self):
            if now - began > _YOUNG_SECONDS:
                self._grow_up()
        elif (ran := now - self._resumed) > _LEAST_RUN_SECONDS:
            with _no_young:
                if now - max(list(_young.values()), default=0) < _YOUNG_SECONDS:
                    _no_young.wait(min(4 * ran, _LONGEST_PAUSE_SECONDS))
            self._resumed = time.monotonic()


def _task() -> Task[Any] | None:
    return getattr(_current, "task", None)


def stop_flag() -> torch.Tensor | None:
    """One bool that turns true when this thread's task is stopped, for native code to watch."""
    task = _task()
    return task.flag if task else None


def current_owner() -> str:
    task = _task()
    return task.owner if task else ""


def note_long() -> None:
    """Says that this thread's task is long, so that it gives way to short ones from now on."""
    if task := _task():
        task._grow_up()


def raise_if_stopped() -> None:
    """This is also where a long task gives way."""
    if task := _task():
        if _young:
            task._give_way()
        if task.stopped.done():
            raise Unavailable("cancelled", "the request was cancelled")


def result_unless_stopped(future: Future[T]) -> T:
    """Waits for the future, or until this thread's task is stopped."""
    if (task := _task()) and not future.done():
        either: list[Future[Any]] = [future, task.stopped]
        wait(either, return_when=FIRST_COMPLETED)
    raise_if_stopped()
    return future.result()


@contextmanager
def reporting_progress() -> Iterator[None]:
    """Marks a stretch in which the task reports progress often, so that a long silence means that it is stuck."""
    if task := _task():
        task.owes_progress = True
    try:
        yield
    finally:
        if task:
            task.owes_progress = False

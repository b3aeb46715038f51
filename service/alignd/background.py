"""Runs blocking calls on threads of their own, from where they can be stopped."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

import torch

from alignd.errors import Unavailable

T = TypeVar("T")

_current = threading.local()


class Task(Generic[T]):
    """A call on one of the executor's threads. Stopping it only asks: it ends at its next `raise_if_stopped`."""

    def __init__(self, threads: ThreadPoolExecutor, call: Callable[[], T]) -> None:
        self.owes_progress = False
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
        try:
            return call()
        finally:
            _current.task = None


def _task() -> Task[Any] | None:
    return getattr(_current, "task", None)


def stop_flag() -> torch.Tensor | None:
    """One bool that turns true when this thread's task is stopped, for native code to watch."""
    task = _task()
    return task.flag if task else None


def raise_if_stopped() -> None:
    if (task := _task()) and task.stopped.done():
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

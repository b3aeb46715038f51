"""Runs blocking calls on threads of their own, from where they can be stopped."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

import torch

from alignd.errors import Unavailable
from alignd.runtime.cost import SHORT
from alignd.runtime.scheduler import Queue, Scheduler
from alignd_ops.stopping import stopped_by

T = TypeVar("T")

_current = threading.local()
_NOBODYS = Queue("", SHORT)
# A task's turn with the interpreter is at least this long. Those that give way leave the others this share of a core.
_TURN_SECONDS, _LONGEST_PAUSE_SECONDS, _SHARE_GIVEN = 0.001, 0.25, 0.8
_interpreter = Scheduler["Task[Any]"]()
_active: set["Task[Any]"] = set()  # those that have begun, and wait for no result
_change = threading.Condition()  # guards both


class Task(Generic[T]):
    """A call on one of the executor's threads. Once stopped, it ends at its next `raise_if_stopped` or within an op."""

    def __init__(self, threads: ThreadPoolExecutor, call: Callable[[], T], queue: Queue = _NOBODYS) -> None:
        self.queue, self.owes_progress = queue, False
        self._charged_until = 0.0  # in its thread's processor time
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
        self._charged_until = time.thread_time()
        try:
            with stopped_by(self.flag):
                self._set_active(True)
                self._give_way(_LONGEST_PAUSE_SECONDS)
                return call()
        except RuntimeError:
            raise_if_stopped()
            raise
        finally:
            _current.task = None
            self._set_active(False)

    def _set_active(self, is_active: bool) -> None:
        with _change:
            self._charge()
            (_active.add if is_active else _active.discard)(self)
            _change.notify_all()

    def _charge(self) -> None:
        before, self._charged_until = self._charged_until, time.thread_time()
        _interpreter.charge(self.queue, self._charged_until - before)

    def _give_way(self, seconds_run: float) -> None:
        """Pause while short work needs the interpreter, which runs one thread at a time."""

        def may_go_on() -> bool:
            return not any(_interpreter.gives_way(self.queue, other.queue) for other in _active)

        with _change:
            self._charge()
            pause = seconds_run * len(_active) / (1 - _SHARE_GIVEN)
            _change.wait_for(may_go_on, min(pause, _LONGEST_PAUSE_SECONDS))


def _task() -> Task[Any] | None:
    return getattr(_current, "task", None)


def stop_flag() -> torch.Tensor | None:
    """One bool that turns true when this thread's task is stopped, for native code to watch."""
    task = _task()
    return task.flag if task else None


def current_queue() -> Queue:
    task = _task()
    return task.queue if task else _NOBODYS


def set_size_class(size_class: int) -> None:
    """Move this thread's task to its key's queue for that class."""
    if task := _task():
        task.queue = task.queue._replace(size_class=size_class)


def raise_if_stopped() -> None:
    """Raise if this thread's task was stopped. This is also where a task gives way to short ones."""
    if task := _task():
        if (seconds_run := time.thread_time() - task._charged_until) > _TURN_SECONDS:
            task._give_way(seconds_run)
        if task.stopped.done():
            raise Unavailable("cancelled", "the request was cancelled")


def result_unless_stopped(future: Future[T]) -> T:
    """Waits for the future, or until this thread's task is stopped. Nothing gives way to it meanwhile."""
    if (task := _task()) and not future.done():
        either: list[Future[Any]] = [future, task.stopped]
        task._set_active(False)
        wait(either, return_when=FIRST_COMPLETED)
        task._set_active(True)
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

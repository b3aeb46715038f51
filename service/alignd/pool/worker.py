"""A worker process: `python -m alignd.pool.worker DESCRIPTOR`, where the descriptor is a socket to the front."""

import ctypes
import gc
import logging
import os
import pkgutil
import select
import signal
import socket
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any, NoReturn

from alignd.cost import Cost
from alignd.errors import HungUp, StartError
from alignd.logs import configure_logging
from alignd.pool import frames
from alignd.pool.work import Defer, Handler, HeavyHandler, Reply, RunningJob, Work, WorkerFault

_log = logging.getLogger("alignd.worker")
_HEAVY_NICENESS = 10
_PR_SET_PDEATHSIG = 1
# A short job waits this long for the interpreter after each of its many native calls, if a long one has it.
_SWITCH_SECONDS = 0.001


class _Front:
    """The worker's end of the socket."""

    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)
        self._sending = threading.Lock()
        self._incoming = select.poll()
        self._incoming.register(descriptor, select.POLLIN)

    def has_frame(self, seconds: float) -> bool:
        return bool(self._incoming.poll(1000 * seconds))

    def receive(self) -> frames.Frame:
        return frames.receive(self._socket)

    def send(self, kind: str, header: dict[str, Any], parts: Sequence[bytes | memoryview] = ()) -> None:
        data = b"".join(frames.encode(kind, header, parts))
        with self._sending:
            self._socket.sendall(data)

    def send_results(self, replies: dict[int, Reply]) -> None:
        items = [(key, len(reply.body), *reply[1:]) for key, reply in replies.items()]
        self.send("result", {"items": items}, [reply.body for reply in replies.values()])

    def exit_when_closed(self) -> NoReturn:
        """Runs in a thread, so that a worker deep in a long call or a build does not outlive the front."""
        hang_up = select.poll()
        hang_up.register(self._socket, select.POLLHUP)
        hang_up.poll()
        _exit()


def _exit() -> NoReturn:
    if os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)  # takes any compiler along
    os._exit(0)


def _work_in(frame: frames.Frame) -> dict[int, Work]:
    items = frame.header["items"]
    parts = frame.parts([item[1] for item in items])
    return {key: Work(job, kind, data, *rest) for (key, _, job, kind, *rest), data in zip(items, parts, strict=True)}


def _serve_batches(front: _Front, handler: Handler) -> NoReturn:
    while True:
        batch = _work_in(front.receive())
        replies = {}
        for key, outcome in zip(batch, handler.run_batch(list(batch.values())), strict=True):
            if isinstance(outcome, Defer):
                front.send("defer", {"id": key, "cost": tuple(outcome.cost)})
            else:
                replies[key] = outcome
        if replies:
            front.send_results(replies)


class _LongJobs:
    """A heavy worker's loop. The jobs run on their own threads, and send their progress and results from there."""

    def __init__(self, front: _Front, handler: HeavyHandler) -> None:
        self._front, self._handler = front, handler
        self._running: dict[int, RunningJob] = {}

    def serve(self, heartbeat_seconds: float) -> NoReturn:
        while True:
            if not self._front.has_frame(heartbeat_seconds):
                jobs = list(self._running.values())
                # A long native call is silent but well. A job that owes progress must give its own signs of life.
                if jobs and not any(job.owes_progress for job in jobs):
                    self._front.send("alive", {})
            elif (frame := self._front.receive()).kind == "run":
                for key, work in _work_in(frame).items():
                    self._running[key] = job = self._handler.start(work, partial(self._report, key))
                    job.future.add_done_callback(partial(self._finish, key))
            elif cancelled := self._running.get(frame.header["id"]):
                cancelled.stop()

    def _report(self, key: int, done: float, total: float, cost: Cost) -> None:
        sizes = self._handler.take_batch_sizes()
        self._front.send(
            "progress", {"id": key, "done": done, "total": total, "cost": tuple(cost), "batch_sizes": sizes}
        )

    def _finish(self, key: int, outcome: Future[Reply]) -> None:
        del self._running[key]
        with _ending_on_faults():
            self._front.send_results({key: Reply.of_error(HungUp()) if outcome.cancelled() else outcome.result()})


@contextmanager
def _ending_on_faults() -> Iterator[None]:
    try:
        yield
    except WorkerFault as fault:
        _log.error("this worker is ending, to be replaced: %s", fault)
        _exit()
    except (EOFError, ConnectionError):
        _exit()


def _serve(front: _Front) -> None:
    start = front.receive().header
    try:
        handler = pkgutil.resolve_name(start["entry"])(start["heavy"], start["device"], start["config"])
    except Exception as error:
        if not isinstance(error, StartError):
            _log.exception("a worker failed to start")
        front.send("failed", {"detail": str(error) or type(error).__name__})
        return
    gc.freeze()
    gc.enable()
    front.send("ready", handler.describe())
    if start["heavy"]:
        _lower_priority()
        sys.setswitchinterval(_SWITCH_SECONDS)
        _LongJobs(front, handler).serve(min(start["silent_seconds"] / 4, 1))
    _serve_batches(front, handler)


def _lower_priority() -> None:
    """Niceness belongs to a thread on Linux, and the warm-up has already started some."""
    threads = [int(name) for name in os.listdir("/proc/self/task")] if sys.platform == "linux" else [0]
    niceness = os.getpriority(os.PRIO_PROCESS, 0) + _HEAVY_NICENESS
    for thread in threads:
        try:
            os.setpriority(os.PRIO_PROCESS, thread, niceness)
        except OSError:  # the thread has ended
            continue


def main() -> None:
    gc.disable()  # imports make nothing to collect, and run faster so
    configure_logging()
    if sys.platform == "linux":  # a stopped worker must wake to see that the front has gone
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGCONT)
    front = _Front(int(sys.argv[1]))
    threading.Thread(target=front.exit_when_closed, daemon=True).start()
    with _ending_on_faults():
        _serve(front)


if __name__ == "__main__":
    main()

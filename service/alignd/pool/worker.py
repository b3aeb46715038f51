"""A worker process: `python -m alignd.pool.worker DESCRIPTOR`, where the descriptor is a socket to the front."""

import gc
import logging
import os
import pkgutil
import selectors
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any, NoReturn

from alignd.errors import HungUp, StartError
from alignd.pool import frames
from alignd.pool.work import Defer, Handler, HeavyHandler, Reply, RunningJob, Work, WorkerFault
from alignd.runtime.cost import SHORT, Cost
from alignd.runtime.logs import configure_logging

_log = logging.getLogger("alignd.worker")
# A short job waits this long for the interpreter after each of its many native calls, if a long one has it.
_SWITCH_SECONDS = 0.001
_UNTOLD_SECONDS = 0.05
_PIECE_BYTES = 1 << 20
_OBJECTS_PER_COLLECTION = 20_000  # a result is many small objects, which die by themselves


class _Front:
    """The worker's end of the socket."""

    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)
        self._sending = threading.Lock()
        self._incoming = selectors.DefaultSelector()
        self._incoming.register(descriptor, selectors.EVENT_READ)

    def has_frame(self, seconds: float) -> bool:
        return bool(self._incoming.select(seconds))

    def receive(self) -> frames.Frame:
        return frames.receive(self._socket)

    def send(self, kind: str, header: dict[str, Any], parts: Sequence[bytes | memoryview] = ()) -> None:
        data = b"".join(frames.encode(kind, header, parts))
        with self._sending:
            self._socket.sendall(data)

    def send_results(self, outcomes: dict[int, Reply | Defer]) -> None:
        for key, outcome in outcomes.items():
            if isinstance(outcome, Defer):
                self.send("defer", {"id": key, "cost": tuple(outcome.cost)})
        if replies := {key: reply for key, reply in outcomes.items() if isinstance(reply, Reply)}:
            rests = [self._send_pieces(key, memoryview(reply.body)) for key, reply in replies.items()]
            items = [(key, len(rest), *reply[1:]) for (key, reply), rest in zip(replies.items(), rests, strict=True)]
            self.send("result", {"items": items}, rests)

    def _send_pieces(self, key: int, body: memoryview) -> memoryview:
        """Send all but the end of a large body, in pieces between which other results can pass. Return that end."""
        while len(body) > _PIECE_BYTES:
            self.send("piece", {"id": key}, [body[:_PIECE_BYTES]])
            body = body[_PIECE_BYTES:]
        return body


def _exit_with_front() -> NoReturn:
    """Runs in a thread, so that a worker deep in a long call or a build does not outlive the front.

    A worker that is stopped then is ended by the system, which hangs up on a stopped group that loses its parent.
    """
    os.read(0, 1)
    _exit()


def _exit() -> NoReturn:
    if os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)  # takes any compiler along
    os._exit(0)


def _work_in(frame: frames.Frame) -> dict[int, Work]:
    items = frame.header["items"]
    parts = frame.parts([item[1] for item in items])
    return {
        key: Work(job, content_type, data, *rest)
        for (key, _, job, content_type, *rest), data in zip(items, parts, strict=True)
    }


def _serve_batches(front: _Front, handler: Handler) -> NoReturn:
    while True:
        batch = _work_in(front.receive())
        front.send_results(dict(zip(batch, handler.run_batch(list(batch.values())), strict=True)))


class _LongJobs:
    """A heavy worker's loop. The jobs run on their own threads, and send their progress and results from there."""

    def __init__(self, front: _Front, handler: HeavyHandler) -> None:
        self._front, self._handler = front, handler
        self._running: dict[int, RunningJob] = {}
        self._untold: dict[int, dict[str, Any]] = {}

    def serve(self, heartbeat_seconds: float) -> NoReturn:
        while True:
            if not self._front.has_frame(heartbeat_seconds):
                jobs = list(self._running.values())
                # A long native call is silent but well. A job that owes progress must give its own signs of life.
                if jobs and not any(job.owes_progress for job in jobs):
                    self._front.send("alive", {})
            elif (frame := self._front.receive()).kind == "run":
                for (key, work), size_class in zip(_work_in(frame).items(), frame.header["classes"], strict=True):
                    report = partial(self._report, key, time.monotonic())
                    self._running[key] = job = self._handler.start(work, size_class, report)
                    job.future.add_done_callback(partial(self._finish, key))
            elif cancelled := self._running.get(frame.header["id"]):
                cancelled.stop()

    def _report(self, key: int, began: float, done: float, total: float, cost: Cost) -> None:
        """Tell the front a job's progress. A short job's waits, since it may well go with the result."""
        self._untold[key] = {"id": key, "done": done, "total": total, "cost": tuple(cost)}
        if cost.size_class != SHORT or time.monotonic() - began > _UNTOLD_SECONDS:
            self._tell(key)

    def _tell(self, key: int) -> None:
        if progress := self._untold.pop(key, None):
            self._front.send("progress", progress | {"batch_sizes": self._handler.take_batch_sizes()})

    def _finish(self, key: int, outcome: Future[Reply | Defer]) -> None:
        del self._running[key]
        with _ending_on_faults():
            self._tell(key)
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
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    gc.enable()
    front.send("ready", handler.describe())
    if start["heavy"]:
        sys.setswitchinterval(_SWITCH_SECONDS)
        _LongJobs(front, handler).serve(min(start["silent_seconds"] / 4, 1))
    _serve_batches(front, handler)


def main() -> None:
    gc.disable()  # imports make nothing to collect, and run faster so
    configure_logging()
    front = _Front(int(sys.argv[1]))
    threading.Thread(target=_exit_with_front, daemon=True).start()
    with _ending_on_faults():
        _serve(front)


if __name__ == "__main__":
    main()

"""Supervises one worker process, and replaces it whenever it dies."""

import asyncio
import logging
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from alignd.errors import StartError
from alignd.pool import frames
from alignd.pool.process import Process
from alignd.pool.ticket import Ticket
from alignd.pool.work import Progress, Reply
from alignd.runtime.cost import Cost

if TYPE_CHECKING:
    from alignd.pool.lane import Lane

_log = logging.getLogger("alignd.pool")
_FIRST_DELAY_SECONDS = 0.1
_LONGEST_DELAY_SECONDS = 10.0
# A worker that lived this long is replaced at once.
_STEADY_SECONDS = 10.0
# Requests stop waiting once this many replacements in a row have died before they were ready.
_MOST_FAILED_STARTS = 5


class WorkerSpec(NamedTuple):
    entry: str  # "module:function"
    heavy: bool
    device: str
    threads: int
    config: dict[str, Any]
    silent_seconds: float  # it is stuck once it has had work and sent nothing for this long,
    stopped_seconds: float  # or has been stopped for this long
    may_lose_gpu: bool = False  # if starting on its GPU kills it, the CPU will do
    is_assistant: bool = False  # it aligns audio on the CPUs beside a GPU, and defers what needs a CTC model


class Slot:
    def __init__(self, spec: WorkerSpec, lane: "Lane") -> None:
        self.spec = spec
        self.state: Literal["starting", "ready", "dead"] = "starting"
        self.description: dict[str, Any] = {}
        self.running: dict[int, Ticket] = {}
        self.started: asyncio.Future[None] = asyncio.Future()
        self.has_worked = False  # since its process started
        self._lane, self._fallback, self._was_ready = lane, "", False
        self._process = self._spawn()
        self._last_frame_time = time.monotonic()
        self._tasks = [asyncio.create_task(self._keep_filled()), asyncio.create_task(self._end_when_stuck())]

    @property
    def pid(self) -> int:
        return self._process.pid

    def run(self, tickets: Sequence[Ticket]) -> None:
        now, self.has_worked = time.monotonic(), True
        if not self.running:
            self._last_frame_time = now
        for ticket in tickets:
            self.running[ticket.id], ticket.began = ticket, now
        items = [(t.id, len(t.work.data), t.work.job, t.work.content_type, *t.work[3:]) for t in tickets]
        classes = [ticket.cost.size_class for ticket in tickets] if self.spec.heavy else []
        self._process.send("run", {"items": items, "classes": classes}, [ticket.work.data for ticket in tickets])

    def cancel(self, ticket: Ticket) -> None:
        """The ticket holds its place until the worker answers. A quick batch is left to finish."""
        if self.spec.heavy and ticket.id in self.running:
            self._process.send("cancel", {"id": ticket.id})

    def recall(self, ticket: Ticket) -> None:
        """Stops a long job, which is given back unless it finishes first."""
        ticket.is_recalled = True
        self.cancel(ticket)

    def replace(self) -> None:
        """End the worker, so that a fresh one starts. What it runs is run again."""
        self.state = "dead"
        self._process.kill()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self.started.cancel()
        self.state = "dead"
        await self._process.end()

    def _spawn(self) -> Process:
        return Process(self.spec._asdict(), self.spec.threads)

    async def _end_when_stuck(self) -> None:
        """Only time in which this process ran counts, since the whole machine may have been paused."""
        interval = min(self.spec.stopped_seconds / 4, 1)
        stopped = silent = 0.0
        while True:
            last = self._last_frame_time
            await asyncio.sleep(interval)
            stopped = stopped + interval if self._process.is_stopped() else 0
            silent = silent + interval if self.running and last == self._last_frame_time else 0
            if stopped > self.spec.stopped_seconds or silent > self.spec.silent_seconds:
                _log.warning("worker %d has been stuck for %.0f s", self.pid, max(stopped, silent))
                self._process.kill()
                stopped = silent = 0

    async def _keep_filled(self) -> None:
        delay, failed_starts = 0.0, 0
        while True:
            began = time.monotonic()
            failure = await self._read_frames()
            was_ready, self.state = self._was_ready, "dead"
            self._was_ready = self.has_worked = False
            lost, self.running = list(self.running.values()), {}
            self._lane.on_loss(lost)
            ending = await self._process.end()
            if not was_ready and not failure and self.spec.device != "cpu" and self.spec.may_lose_gpu:
                self._fallback = f"a worker on {self.spec.device} ended with {ending} while starting"
                self.spec = self.spec._replace(device="cpu")
            elif not self.started.done():
                self.started.set_exception(StartError(failure or f"a worker ended with {ending} while starting"))
                return
            _log.warning("worker %d ended with %s; starting another", self.pid, failure or ending)
            failed_starts = 0 if was_ready else failed_starts + 1
            if failure or failed_starts >= _MOST_FAILED_STARTS:
                self._lane.on_failed_restart()
            steady = was_ready and time.monotonic() - began > _STEADY_SECONDS
            delay = 0 if steady else min(max(2 * delay, _FIRST_DELAY_SECONDS), _LONGEST_DELAY_SECONDS)
            await asyncio.sleep(delay)
            await self._respawn()

    async def _respawn(self) -> None:
        while True:
            try:
                self._process, self.state = self._spawn(), "starting"
                return
            except OSError as error:
                _log.error("cannot start a worker: %s", error)
                self._lane.on_failed_restart()
                await asyncio.sleep(_LONGEST_DELAY_SECONDS)

    async def _read_frames(self) -> str | None:
        """Handles the worker's frames until it ends, and returns its reason if it gave one."""
        pieces: dict[int, list[memoryview]] = {}
        try:
            reader = await self._process.connect()
            while (frame := await frames.read(reader)).kind != "failed":
                self._handle(frame, pieces)
        except (EOFError, OSError):
            return None
        return str(frame.header["detail"])

    def _handle(self, frame: frames.Frame, pieces: dict[int, list[memoryview]]) -> None:
        header, now = frame.header, time.monotonic()
        self._lane.on_used(list(self.running.values()), now - self._last_frame_time)
        self._last_frame_time = now
        if frame.kind == "alive":
            return
        if frame.kind == "piece":
            pieces.setdefault(header["id"], []).append(frame.payload)
            return
        if frame.kind == "progress":
            self._lane.on_model_calls(header["batch_sizes"])
            ticket = self.running[header["id"]]
            if ticket.on_progress:
                ticket.on_progress(Progress(header["done"], header["total"]))
            if (cost := Cost(*header["cost"])).cells != ticket.cost.cells:
                self._lane.on_cost(self, ticket, cost._replace(memory=max(cost.memory, ticket.cost.memory)))
                self._lane.on_room()
            return
        if frame.kind == "result":
            bodies = frame.parts([item[1] for item in header["items"]])
            for (key, _, *rest), body in zip(header["items"], bodies, strict=True):
                whole = b"".join([*pieces.pop(key), body]) if key in pieces else body
                ticket, reply = self.running.pop(key), Reply(whole, *rest)
                if ticket.is_recalled and reply.status != 200:
                    self._give_back(ticket)
                else:
                    ticket.answer(reply)
        elif frame.kind == "defer":
            ticket = self.running.pop(header["id"])
            if self.spec.is_assistant:
                ticket.needs_ctc_model = True
            else:
                ticket.cost = Cost(*header["cost"])
            self._give_back(ticket)
        else:
            self.state, self.description = "ready", header | ({"fallback": self._fallback} if self._fallback else {})
            self._was_ready = True
            if not self.started.done():
                self.started.set_result(None)
        self._lane.on_room()

    def _give_back(self, ticket: Ticket) -> None:
        ticket.began, ticket.is_recalled = None, False
        if not ticket.reply.done():
            self._lane.on_return(ticket)

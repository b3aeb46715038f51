"""A queue and its workers. There is no timer: a worker with room takes what has queued, up to a budget."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence

from alignd.errors import AligndError, Unavailable
from alignd.pool.meters import Meters
from alignd.pool.slot import Slot, WorkerSpec
from alignd.pool.ticket import Ticket
from alignd.pool.work import MOST_HEAVY_JOBS, MOST_LONG_JOBS, MOST_SHORT_JOBS, Reply

_BATCH_ITEMS = 64
_BATCH_BYTES = 2 << 20
# About two minutes of audio.
_LONG_CELLS = 8 * 10**10
_MOST_WORKERS_LOST_ALONE = 3


def _is_long(ticket: Ticket) -> bool:
    return ticket.cost > _LONG_CELLS


class Lane:
    def __init__(
        self, name: str, specs: Sequence[WorkerSpec], on_defer: Callable[[Ticket], None], meters: Meters
    ) -> None:
        self._queue: deque[Ticket] = deque()
        self._dispatch_due = False
        self._defer = on_defer
        self._restarts, self._batch_size = meters.restarts.labels(name), meters.batch_size
        self._model_batch_size = meters.model_batch_size
        self.slots = [Slot(spec, self) for spec in specs]
        meters.ready.labels(name).set_function(lambda: sum(slot.state == "ready" for slot in self.slots))
        meters.queued.labels(name).set_function(lambda: sum(ticket.cost for ticket in self._queue))
        meters.running.labels(name).set_function(lambda: sum(ticket.cost for ticket in self._running()))

    def tickets(self) -> list[Ticket]:
        return [*self._queue, *self._running()]

    def _running(self) -> list[Ticket]:
        return [ticket for slot in self.slots for ticket in slot.running.values()]

    @property
    def ready(self) -> bool:
        return any(slot.state == "ready" for slot in self.slots)

    @property
    def has_started(self) -> bool:
        """Whether a worker has ever been ready. From then on, work waits for a replacement."""
        return any(slot.description for slot in self.slots)

    def submit(self, ticket: Ticket) -> None:
        self._queue.append(ticket)
        if not self._dispatch_due:
            # Requests that were read in the same turn of the event loop go together.
            self._dispatch_due = True
            asyncio.get_running_loop().call_soon(self.on_room)

    def cancel(self, ticket: Ticket) -> None:
        if ticket in self._queue:
            self._queue.remove(ticket)
        for slot in self.slots:
            slot.cancel(ticket)

    def on_room(self) -> None:
        self._dispatch_due = False
        if not self._queue:
            return
        free = [slot for slot in self.slots if slot.state == "ready" and (slot.spec.heavy or not slot.running)]
        free.sort(key=lambda slot: len(slot.running))
        for index, slot in enumerate(free):
            share = -(-len(self._queue) // (len(free) - index))
            if batch := self._take_jobs(slot, share) if slot.spec.heavy else self._take_batch(share):
                slot.run(batch)

    def _take_batch(self, share: int) -> list[Ticket]:
        batch: list[Ticket] = []
        most, size = min(share, _BATCH_ITEMS), 0
        while self._queue:
            most, size = min(most, self._queue[0].company), size + self._queue[0].size
            if len(batch) >= most or (batch and size > _BATCH_BYTES):
                break
            batch.append(self._queue.popleft())
        if batch:
            self._batch_size.observe(len(batch))
        return batch

    def _take_jobs(self, slot: Slot, share: int) -> list[Ticket]:
        """Short jobs have places of their own, so they pass long ones that wait."""
        held = list(slot.running.values())
        long = sum(map(_is_long, held))
        places = {True: MOST_LONG_JOBS - long, False: MOST_SHORT_JOBS - (len(held) - long)}
        most = min(len(held) + share, MOST_HEAVY_JOBS, *(ticket.company for ticket in held))
        for ticket in self._queue:
            if len(held) >= min(most, ticket.company):
                break
            if places[_is_long(ticket)] > 0:
                places[_is_long(ticket)] -= 1
                held.append(ticket)
                most = min(most, ticket.company)
        for ticket in (taken := held[len(slot.running) :]):
            self._queue.remove(ticket)
        return taken

    def on_defer(self, ticket: Ticket) -> None:
        if not ticket.reply.done():
            self._defer(ticket)

    def on_model_calls(self, batch_sizes: Sequence[int]) -> None:
        for size in batch_sizes:
            self._model_batch_size.observe(size)

    def on_loss(self, tickets: Sequence[Ticket]) -> None:
        """Every job is a pure function of its request, so lost work runs again, in halves."""
        self._restarts.inc()
        for ticket in reversed(tickets):
            ticket.began = None
            ticket.workers_lost += 1
            # One loss is no reason for a long job to have a worker to itself for hours.
            if ticket.workers_lost > 1 or not self.slots[0].spec.heavy:
                ticket.company = max(len(tickets) // 2, 1)
            ticket.workers_lost_alone += len(tickets) == 1
            if ticket.workers_lost_alone >= _MOST_WORKERS_LOST_ALONE:
                detail = (
                    f"{ticket.workers_lost_alone} workers died on this request; it may need more memory than there is"
                )
                ticket.answer(Reply.of_error(AligndError("worker_died", detail)))
            if not ticket.reply.done():
                self._queue.appendleft(ticket)
        self.on_room()

    def on_failed_restart(self) -> None:
        while self._queue and not self.ready:
            error = Unavailable("not_ready", "no worker can be started; the server's log has the cause")
            self._queue.popleft().answer(Reply.of_error(error))

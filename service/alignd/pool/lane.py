"""A queue and its workers. There is no timer: a worker with room takes what has queued, up to a budget."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence

from alignd.errors import AligndError, Unavailable
from alignd.pool.slot import Slot, WorkerSpec
from alignd.pool.ticket import Ticket
from alignd.pool.work import Reply

_BATCH_ITEMS = 64
_BATCH_BYTES = 2 << 20
_HEAVY_JOBS_AT_ONCE = 8
_MOST_WORKERS_LOST_ALONE = 3


class Lane:
    def __init__(self, specs: Sequence[WorkerSpec], on_defer: Callable[[Ticket], None]) -> None:
        self._queue: deque[Ticket] = deque()
        self._dispatch_due = False
        self._defer = on_defer
        self.slots = [Slot(spec, self) for spec in specs]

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
            if batch := self._take(slot, share):
                slot.run(batch)

    def _take(self, slot: Slot, share: int) -> list[Ticket]:
        batch: list[Ticket] = []
        size = 0
        most = _HEAVY_JOBS_AT_ONCE if slot.spec.heavy else _BATCH_ITEMS
        most = min([most, *(ticket.company for ticket in slot.running.values())])
        while self._queue and len(batch) < share:
            ticket = self._queue[0]
            most, size = min(most, ticket.company), size + ticket.size
            over_budget = bool(batch) and not slot.spec.heavy and size > _BATCH_BYTES
            if over_budget or len(slot.running) + len(batch) >= most:
                break
            batch.append(self._queue.popleft())
        return batch

    def on_defer(self, ticket: Ticket) -> None:
        if not ticket.reply.done():
            self._defer(ticket)

    def on_loss(self, tickets: Sequence[Ticket]) -> None:
        """Every job is a pure function of its request, so lost work runs again, in halves."""
        for ticket in reversed(tickets):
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

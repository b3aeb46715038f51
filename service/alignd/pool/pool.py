"""The two lanes together."""

import asyncio
from collections.abc import Sequence

from alignd.errors import Busy, Unavailable
from alignd.pool.lane import Lane
from alignd.pool.meters import Meters
from alignd.pool.slot import Slot, WorkerSpec
from alignd.pool.ticket import Ticket
from alignd.pool.work import Reply

# Parsing more than this takes too long for the quick lane, whatever it holds.
_LARGEST_QUICK_BYTES = 4 << 20
# Until a worker has parsed a body, its cost is a guess from its size. Heavy jobs run a model over their bytes.
_CELLS_PER_BYTE, _HEAVY_CELLS_PER_BYTE = 16, 20_000
_LARGEST_SHARE = 0.24


class Pool:
    def __init__(self, specs: Sequence[WorkerSpec], most_heavy_cells: float = float("inf")) -> None:
        """Spawns the workers. It needs a running event loop."""
        self.meters = Meters()
        self.draining = False
        self._most_heavy_cells = most_heavy_cells
        self._heavy = Lane("heavy", [spec for spec in specs if spec.heavy], self._defer, self.meters)
        self._quick = Lane("quick", [spec for spec in specs if not spec.heavy], self._defer, self.meters)

    @property
    def slots(self) -> list[Slot]:
        return self._quick.slots + self._heavy.slots

    @property
    def ready(self) -> bool:
        return self._quick.ready and self._heavy.ready

    async def started(self) -> None:
        """Returns when every worker is warm, or raises StartError."""
        await asyncio.gather(*(slot.started for slot in self.slots))

    def submit(self, ticket: Ticket, heavy: bool = False) -> None:
        ticket.cost = ticket.size * (_HEAVY_CELLS_PER_BYTE if heavy else _CELLS_PER_BYTE)
        lane = self._heavy if heavy or ticket.size > _LARGEST_QUICK_BYTES else self._quick
        if not lane.has_started:
            raise Unavailable("not_ready", "the workers are still starting; try again shortly")
        if lane is self._heavy:
            self._check_room(ticket)
        lane.submit(ticket)

    def cancel(self, ticket: Ticket) -> None:
        """Drops the ticket if it is queued, and stops it if it is a long job."""
        ticket.reply.cancel()
        self._quick.cancel(ticket)
        self._heavy.cancel(ticket)

    async def close(self) -> None:
        await asyncio.gather(*(slot.close() for slot in self.slots))

    def _defer(self, ticket: Ticket) -> None:
        try:
            self._check_room(ticket)
        except Busy as error:
            ticket.answer(Reply.of_error(error))
        else:
            self._heavy.submit(ticket)

    def _check_room(self, ticket: Ticket) -> None:
        """No request counts as more than 24% of the limit, so that long jobs leave room for short ones."""
        most = self._most_heavy_cells
        held = sum(min(other.cost, most * _LARGEST_SHARE) for other in self._heavy.tickets())
        if held + min(ticket.cost, most * _LARGEST_SHARE) > most:
            raise Busy(
                "queue_full", f"the server holds {held:.2g} cells of long work, of its {most:.2g}; try again later"
            )

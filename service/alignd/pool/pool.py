"""The two lanes together."""

import asyncio
from collections.abc import Sequence

from alignd.errors import Unavailable
from alignd.pool.lane import Lane
from alignd.pool.slot import Slot, WorkerSpec
from alignd.pool.ticket import Ticket

# Parsing more than this takes too long for the quick lane, whatever it holds.
_LARGEST_QUICK_BYTES = 4 << 20


class Pool:
    def __init__(self, specs: Sequence[WorkerSpec]) -> None:
        """Spawns the workers. It needs a running event loop."""
        self._heavy = Lane([spec for spec in specs if spec.heavy], self._defer)
        self._quick = Lane([spec for spec in specs if not spec.heavy], self._defer)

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
        lane = self._heavy if heavy or ticket.size > _LARGEST_QUICK_BYTES else self._quick
        if not lane.has_started:
            raise Unavailable("not_ready", "the workers are still starting; try again shortly")
        lane.submit(ticket)

    def cancel(self, ticket: Ticket) -> None:
        """Drops the ticket if it is queued, and stops it if it is a long job."""
        ticket.reply.cancel()
        self._quick.cancel(ticket)
        self._heavy.cancel(ticket)

    async def close(self) -> None:
        await asyncio.gather(*(slot.close() for slot in self.slots))

    def _defer(self, ticket: Ticket) -> None:
        self._heavy.submit(ticket)

"""Ends requests that stall, run out of time or lose their client.

One timer looks over them all. Most requests are over before it comes round, and so pay for no timer or task.
"""

import asyncio
import math
import time

from starlette.types import Receive

from alignd.errors import AligndError, HungUp, Late, Stalled
from alignd.pool.pool import Pool
from alignd.pool.ticket import Ticket
from alignd.pool.work import Reply

_ROUND_SECONDS = 0.05


class Exchange:
    """A request that has been admitted."""

    __slots__ = ("arrived", "cut_off", "deadline", "listener", "receive", "seconds", "task", "ticket")

    def __init__(self, receive: Receive | None, seconds: float) -> None:
        """With no `receive`, its body is in, and its connection itself says when the client has gone."""
        self.receive, self.seconds = receive, seconds
        self.arrived = time.monotonic()  # when its last bytes did
        self.deadline = math.inf  # it starts once the body is in
        self.task = asyncio.current_task() if receive else None
        self.ticket: Ticket | None = None
        self.listener: asyncio.Task[None] | None = None
        self.cut_off: AligndError | None = None  # why its task was cancelled while the body was arriving


class Watch:
    def __init__(self, pool: Pool, stall_seconds: float) -> None:
        self._pool, self._stall_seconds = pool, stall_seconds
        self._exchanges: set[Exchange] = set()
        self._is_due = False

    def add(self, exchange: Exchange) -> None:
        self._exchanges.add(exchange)
        if not self._is_due:
            self._come_round()

    def remove(self, exchange: Exchange) -> None:
        self._exchanges.discard(exchange)
        if exchange.listener:
            exchange.listener.cancel()
        if exchange.ticket and (not exchange.ticket.reply.done() or exchange.ticket.reply.cancelled()):
            self._pool.cancel(exchange.ticket)

    def _come_round(self) -> None:
        self._is_due = bool(self._exchanges)
        if self._is_due:
            asyncio.get_running_loop().call_later(_ROUND_SECONDS, self._look)

    def _look(self) -> None:
        now = time.monotonic()
        for exchange in self._exchanges:
            if exchange.ticket is None:
                if now - exchange.arrived > self._stall_seconds and exchange.task and not exchange.cut_off:
                    exchange.cut_off = Stalled("upload_stalled", f"no bytes came for {self._stall_seconds:g} s")
                    exchange.task.cancel()
            elif now > exchange.deadline:
                self.end(exchange.ticket, Late("deadline", f"the request took more than its {exchange.seconds:g} s"))
            elif exchange.receive and exchange.listener is None and now - exchange.arrived > _ROUND_SECONDS:
                exchange.listener = asyncio.create_task(self._listen(exchange.receive, exchange.ticket))
        self._come_round()

    async def _listen(self, receive: Receive, ticket: Ticket) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self.end(ticket, HungUp())

    def end(self, ticket: Ticket, error: AligndError) -> None:
        if not ticket.reply.done():
            ticket.answer(Reply.of_error(error))
            self._pool.cancel(ticket)

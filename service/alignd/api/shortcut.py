"""Answers a small job that arrives whole, straight from the connection. For one, ASGI costs more than the work does.

Whatever is unusual, in the request or in the server's state, takes the long way, which gives the same replies.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from alignd.api.endpoint import JobEndpoint
from alignd.api.gate import Gate
from alignd.api.replies import reply_headers
from alignd.api.watch import Exchange
from alignd.errors import AligndError, HungUp
from alignd.pool.admission import Place
from alignd.pool.ticket import Ticket
from alignd.pool.work import Work

_HEAD = re.compile(rb"POST (/v1/[a-z/-]+) HTTP/1\.1((?:\r\n[\w-]+: [!-~](?:[ -~]*[!-~])?)+)")
_UNUSUAL = {b"transfer-encoding", b"expect", b"upgrade", b"origin", b"prefer", b"x-deadline-seconds"}
_LONGEST_HEAD = 4096

# Is given the status, the headers and the body.
Respond = Callable[[int, list[tuple[bytes, bytes]], bytes | memoryview], None]


class _Head(NamedTuple):
    endpoint: JobEndpoint
    owner: str
    content_type: str
    length: int
    request_id: bytes | None


class Shortcut:
    """One connection's, which has one request under way at most."""

    def __init__(self, gate: Gate, respond: Respond) -> None:
        self._gate, self._respond = gate, respond
        self._last: tuple[bytes, _Head | None] = b"", None  # callers repeat themselves
        self._exchange: tuple[JobEndpoint, Ticket] | None = None

    @property
    def is_busy(self) -> bool:
        return self._exchange is not None

    def take(self, data: bytes) -> bool:
        """Whether `data` was exactly one request, which is now under way."""
        if (end := data.find(b"\r\n\r\n", 0, _LONGEST_HEAD)) < 0:
            return False
        if (text := data[:end]) != self._last[0]:
            self._last = text, self._read(text)
        if (head := self._last[1]) is None or len(data) != end + 4 + head.length or head.endpoint.pool.draining:
            return False
        endpoint, place = head.endpoint, None
        ticket = Ticket(Work(endpoint.route.job, head.content_type, data[end + 4 :], None, head.owner), head.length)
        try:
            place = Place(endpoint.admission, head.owner)
            place.grow(head.length)
            endpoint.pool.submit(ticket)
        except AligndError:
            if place:
                place.close()
            return False
        exchange = Exchange(None, endpoint.settings.deadline_seconds)
        exchange.ticket, exchange.deadline = ticket, exchange.arrived + exchange.seconds
        endpoint.watch.add(exchange)
        self._exchange = endpoint, ticket
        ticket.reply.add_done_callback(partial(self._finish, head, ticket, exchange, place))
        return True

    def hang_up(self) -> None:
        if self._exchange:
            self._exchange[0].watch.end(self._exchange[1], HungUp())

    def _read(self, text: bytes) -> _Head | None:
        if not (found := _HEAD.fullmatch(text)) or not (endpoint := self._gate.jobs.get(found[1].decode())):
            return None
        lines = [line.partition(b": ") for line in found[2][2:].split(b"\r\n")]
        headers = {name.lower(): value for name, _, value in lines}
        length, owner = headers.get(b"content-length", b""), self._gate.owner_of(headers)
        if len(headers) < len(lines) or not _UNUSUAL.isdisjoint(headers) or endpoint.route.heavy or owner is None:
            return None
        most = min(endpoint.settings.max_json_bytes, endpoint.settings.max_upload_bytes)
        if (
            not length.isdigit()
            or int(length) > most
            or headers.get(b"connection", b"keep-alive").lower() != b"keep-alive"
        ):
            return None
        return _Head(
            endpoint, owner, headers.get(b"content-type", b"").decode(), int(length), headers.get(b"x-request-id")
        )

    def _finish(self, head: _Head, ticket: Ticket, exchange: Exchange, place: Place, _: object) -> None:
        self._exchange = None
        head.endpoint.watch.remove(exchange)
        place.close()
        reply, request_id = ticket.reply.result(), self._gate.request_id(head.request_id)
        timing = head.endpoint.observer.record(reply.status, request_id, ticket)
        headers = reply_headers(reply, [(b"x-request-id", request_id), (b"server-timing", timing)])
        self._respond(reply.status, headers, reply.body)

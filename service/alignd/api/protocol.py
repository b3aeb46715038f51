"""uvicorn's HTTP protocol, with the time limit on a request's headers that it lacks, and with the shortcut."""

import asyncio
import time

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from alignd.api.gate import Gate
from alignd.api.shortcut import Shortcut

_CLOSE = b"connection", b"close"


def http_protocol(gate: Gate, seconds: float) -> type[HttpToolsProtocol]:
    class Protocol(HttpToolsProtocol):
        _timer: asyncio.TimerHandle | None = None
        _awaits_headers, _is_within_request = True, False
        _held = b""  # what came while the shortcut was busy
        _answered_at = 0.0  # by the shortcut

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._shortcut = Shortcut(gate, self._respond)
            self._watch()

        def connection_lost(self, exc: Exception | None) -> None:
            super().connection_lost(exc)
            self._shortcut.hang_up()

        def data_received(self, data: bytes) -> None:
            if self._shortcut.is_busy:
                self._held += data
                self.flow.pause_reading()
                return
            is_idle = not self._is_within_request and (self.cycle is None or self.cycle.response_complete)
            if is_idle and not self.flow.write_paused and self._shortcut.take(data):
                self._awaits_headers = False
            else:
                super().data_received(data)
            self._watch()

        def on_message_begin(self) -> None:
            self._awaits_headers = self._is_within_request = True
            super().on_message_begin()

        def on_headers_complete(self) -> None:
            self._awaits_headers = False
            super().on_headers_complete()

        def on_message_complete(self) -> None:
            self._is_within_request = False
            super().on_message_complete()

        def timeout_keep_alive_handler(self) -> None:
            """The shortcut leaves this timer running, which is cheaper than setting it for each request."""
            idle = 0.0 if self._shortcut.is_busy else time.monotonic() - self._answered_at
            if idle < self.timeout_keep_alive:
                self.timeout_keep_alive_task = self.loop.call_later(
                    self.timeout_keep_alive - idle, self.timeout_keep_alive_handler
                )
            else:
                super().timeout_keep_alive_handler()

        def _respond(self, status: int, headers: list[tuple[bytes, bytes]], body: bytes | memoryview) -> None:
            if self.transport.is_closing():
                return
            common = self.server_state.default_headers
            lines = b"\r\n".join(map(b": ".join, [*common, *headers]))
            self.transport.write(b"".join([STATUS_LINE[status], lines, b"\r\n\r\n", body]))
            self._answered_at = time.monotonic()
            if _CLOSE in common:
                self.transport.close()
            elif self._held or self.timeout_keep_alive_task is None:
                held, self._held = self._held, b""
                self.on_response_complete()
                if held:
                    self.data_received(held)

        def _watch(self) -> None:
            """Headers nearly always come in one piece, and then no timer is set."""
            if self._awaits_headers and self._timer is None:
                self._timer = self.loop.call_later(seconds, self.transport.close)
            elif self._timer and not self._awaits_headers:
                self._timer.cancel()
                self._timer = None

    return Protocol

"""uvicorn's HTTP protocol, with a time limit on headers, upgrades declined with no loss, and one write for a reply."""

import asyncio

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class _Parser(httptools.HttpRequestParser):
    """A parser that can read a request again. It takes all that follows an offer to upgrade for the new protocol."""

    head = b""  # of a request whose offer is declined, without that offer
    rest = b""  # what had arrived behind it

    def __init__(self, protocol: HttpToolsProtocol) -> None:
        super().__init__(protocol)
        self.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn's own parser has it

    def feed_data(self, data: bytes) -> None:  # type: ignore[override]
        try:
            super().feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            if not self.head:
                raise
            self.rest = data[upgrade.args[0] :]


class _DecliningUpgrades(HttpToolsProtocol):
    """Answers over HTTP/1.1 a request that offers another protocol, as Java's client and `curl --http2` do."""

    parser: _Parser

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.parser = _Parser(self)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        while self.parser.head:
            data, self.parser = self.parser.head + self.parser.rest, _Parser(self)
            super().data_received(data)

    def on_headers_complete(self) -> None:
        parser = self.parser
        if not parser.should_upgrade() or self._should_upgrade() or parser.get_method() == b"CONNECT":
            return super().on_headers_complete()
        lines = [b"%s %s HTTP/%s" % (parser.get_method(), self.url, parser.get_http_version().encode())]
        lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        parser.head = b"\r\n".join([*lines, b"", b""])

    def on_message_complete(self) -> None:
        if not self.parser.head:
            super().on_message_complete()


class _JoinedWrites:
    """A reply's transport. It holds the first write, which is the head, until the second or the loop's next turn."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self.is_closing = transport, loop, transport.is_closing
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
            self._loop.call_soon(self._flush)
        else:
            self._transport.writelines((self._head, data))
            self._head = b""

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._head and not self.is_closing():
            self._transport.write(self._head)
            self._head = b""


def http_protocol(header_seconds: float) -> type[HttpToolsProtocol]:
    class Protocol(_DecliningUpgrades):
        _timer: asyncio.TimerHandle | None = None
        _awaits_headers = True

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._update_timer()

        def data_received(self, data: bytes) -> None:
            super().data_received(data)
            self._update_timer()

        def on_message_begin(self) -> None:
            self._awaits_headers = True
            super().on_message_begin()

        def on_headers_complete(self) -> None:
            self._awaits_headers = False
            earlier = self.cycle
            super().on_headers_complete()
            if self.cycle is not earlier and self.scope["method"] != "HEAD":  # which has no second write
                self.cycle.transport = _JoinedWrites(self.transport, self.loop)  # type: ignore[assignment]

        def _update_timer(self) -> None:
            """Run the timer only while headers are incomplete. They nearly always come in one piece."""
            if self._awaits_headers and self._timer is None:
                self._timer = self.loop.call_later(header_seconds, self.transport.close)
            elif self._timer and not self._awaits_headers:
                self._timer.cancel()
                self._timer = None

    return Protocol

"""Sends a worker's reply: whole, or as the last of a stream of server-sent events."""

import asyncio
import contextlib

import orjson
from starlette.types import Send

from alignd.pool.work import Progress, Reply

_RETRY_AFTER = (b"retry-after", b"1")
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
]
_HEARTBEAT_SECONDS = 5


async def send_reply(send: Send, reply: Reply) -> None:
    headers = [
        (b"content-type", reply.content_type.encode()),
        (b"content-length", b"%d" % len(reply.body)),
        (b"x-batch-size", b"%d" % reply.batch_size),
        *((name.encode(), value.encode()) for name, value in reply.headers),
    ]
    if reply.status in (429, 503):
        headers.append(_RETRY_AFTER)
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": bytes(reply.body)})


class EventStream:
    def __init__(self) -> None:
        self._progress = Progress(0, 1)  # until a worker has opened the audio
        self._changed = asyncio.Event()

    def report(self, progress: Progress) -> None:
        # A job that lost its worker starts again, and its progress waits until it has caught up.
        if progress.done >= self._progress.done:
            self._progress = progress
            self._changed.set()

    async def send(self, send: Send, reply: "asyncio.Future[Reply]") -> None:
        reply.add_done_callback(lambda _: self._changed.set())
        await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _HEARTBEAT_SECONDS)
            self._changed.clear()
            await _send_event(send, b"progress", orjson.dumps(self._progress._asdict()), more=True)
            if reply.done():
                break
        last = reply.result()
        await _send_event(send, b"result" if last.status == 200 else b"error", _as_json(last), more=False)


def _as_json(reply: Reply) -> bytes:
    """An event is one line, so a file goes inside an object."""
    if reply.content_type.endswith("json"):
        return bytes(reply.body)
    return orjson.dumps({"content_type": reply.content_type, "content": str(reply.body, "utf-8")})


async def _send_event(send: Send, name: bytes, data: bytes, more: bool) -> None:
    await send({"type": "http.response.body", "body": b"event: %s\ndata: %s\n\n" % (name, data), "more_body": more})

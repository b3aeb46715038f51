"""Takes in a request's body, undecoded: in memory while it is small, and else in a file."""

import asyncio
import os
import tempfile
from typing import IO

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from alignd.errors import TooLarge, Unavailable
from alignd.pool.admission import Place
from alignd.pool.work import Work

_MOST_IN_MEMORY = 1 << 20


class Body:
    def __init__(self, limit: int) -> None:
        self.size = 0
        self._limit = limit
        self._chunks: list[bytes] = []
        self._file: IO[bytes] | None = None
        self._path: str | None = None

    def check(self, size: int) -> None:
        if size > self._limit:
            raise TooLarge("body_too_large", f"the body has {size:,} bytes or more, and the limit is {self._limit:,}")

    async def receive(self, receive: Receive, place: Place) -> None:
        written, more = 0, True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunk, more = message.get("body", b""), message.get("more_body", False)
            self.size += len(chunk)
            self.check(self.size)
            place.grow(len(chunk))
            self._chunks.append(chunk)
            if self.size - written > _MOST_IN_MEMORY or (written and not more):
                await self._spool()
                written = self.size

    def work(self, job: str, content_type: str) -> Work:
        return Work(job, content_type, b"".join(self._chunks), self._path)

    def close(self) -> None:
        if self._file and self._path:
            os.unlink(self._path)
            self._file.close()

    async def _spool(self) -> None:
        chunks, self._chunks = self._chunks, []
        try:
            if self._file is None:
                descriptor, self._path = tempfile.mkstemp(prefix="alignd-")
                self._file = os.fdopen(descriptor, "wb", buffering=0)
            await asyncio.to_thread(_write_all, self._file, b"".join(chunks))
        except OSError as error:
            raise Unavailable("no_space", f"the server cannot store the upload ({error.strerror})") from error


def _write_all(file: IO[bytes], data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]

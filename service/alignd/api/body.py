"""Takes in a request's body, undecoded: in memory while it is small, and else in a file."""

import asyncio
import os
import sys
import tempfile
import time
from typing import IO

from alignd.api.watch import Exchange
from alignd.errors import HungUp, TooLarge, Unavailable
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

    async def receive(self, exchange: Exchange, place: Place) -> None:
        written, more = 0, True
        while more:
            message = await exchange.receive()
            if message["type"] == "http.disconnect":
                raise HungUp
            chunk, more = message.get("body", b""), message.get("more_body", False)
            self.size += len(chunk)
            self.check(self.size)
            place.grow(len(chunk))
            self._chunks.append(chunk)
            if self.size - written > _MOST_IN_MEMORY or (written and not more):
                await self._spool()
                written = self.size
            exchange.arrived = time.monotonic()

    def work(self, job: str, content_type: str) -> Work:
        data, self._chunks = b"".join(self._chunks), []
        return Work(job, content_type, data, self._path)

    def close(self) -> None:
        if self._file:
            asyncio.get_running_loop().run_in_executor(None, self._file.close)  # freeing a large file takes a while

    async def _spool(self) -> None:
        chunks, self._chunks = self._chunks, []
        try:
            if self._file is None:
                self._file, self._path = _temporary_file()
            await asyncio.to_thread(_write_all, self._file, chunks)
        except OSError as error:
            raise Unavailable("no_space", f"the server cannot store the upload ({error.strerror})") from error


def _temporary_file() -> tuple[IO[bytes], str]:
    """On Linux it has no name, so that nothing is left even if the server is killed."""
    if sys.platform == "linux":
        file = tempfile.TemporaryFile()  # noqa: SIM115
        return file, f"/proc/{os.getpid()}/fd/{file.fileno()}"
    named = tempfile.NamedTemporaryFile(prefix="alignd-")  # noqa: SIM115
    return named, named.name


def _write_all(file: IO[bytes], chunks: list[bytes]) -> None:
    file.writelines(chunks)
    file.flush()

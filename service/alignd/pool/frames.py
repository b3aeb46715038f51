"""The messages between the front process and a worker: two lengths, a JSON header, then raw bytes.

To a worker: `start` (once), `run`, `cancel`.
From it: `ready` or `failed` (once), `alive`, `progress`, `defer`, `piece` (of a large result), `result`.
"""

import asyncio
import socket
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson

_LENGTHS = struct.Struct("<IQ")


class Frame(NamedTuple):
    kind: str
    header: dict[str, Any]
    payload: memoryview

    def parts(self, sizes: Sequence[int]) -> list[memoryview]:
        parts, start = [], 0
        for size in sizes:
            parts.append(self.payload[start : start + size])
            start += size
        return parts


def encode(kind: str, header: dict[str, Any], parts: Sequence[bytes | memoryview] = ()) -> list[bytes | memoryview]:
    head = orjson.dumps([kind, header])
    return [_LENGTHS.pack(len(head), sum(map(len, parts))) + head, *parts]


async def read(reader: asyncio.StreamReader) -> Frame:
    """Raises EOFError when the other side has gone."""
    head_size, payload_size = _LENGTHS.unpack(await reader.readexactly(_LENGTHS.size))
    return _decode(await reader.readexactly(head_size + payload_size), head_size)


def receive(connection: socket.socket) -> Frame:
    """The blocking form of `read`."""
    head_size, payload_size = _LENGTHS.unpack(_receive_exactly(connection, _LENGTHS.size))
    return _decode(_receive_exactly(connection, head_size + payload_size), head_size)


def decode(data: bytes | memoryview) -> Frame:
    """Read a frame that is all there."""
    return _decode(memoryview(data)[_LENGTHS.size :], _LENGTHS.unpack_from(data)[0])


def _decode(data: bytes | memoryview, head_size: int) -> Frame:
    view = memoryview(data)
    kind, header = orjson.loads(view[:head_size])
    return Frame(kind, header, view[head_size:])


def _receive_exactly(connection: socket.socket, size: int) -> bytes:
    parts = []
    while size:
        parts.append(part := connection.recv(size, socket.MSG_WAITALL))
        if not part:
            raise EOFError
        size -= len(part)
    return b"".join(parts)

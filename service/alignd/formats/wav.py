"""What a WAV file's header promises, which FFmpeg quietly corrects to what is there."""

import struct
from typing import IO

_MOST_CHUNKS = 64
# Programs that write to a pipe cannot know the size, and give one of about 2 or 4 GiB.
_UNKNOWN_SIZES = range(2**31 - 2**16, 2**31 + 1), range(2**32 - 2**16, 2**32)


def sample_bytes(file: IO[bytes], size: int) -> tuple[int, int]:
    """The bytes of samples that the header promises, and the most that the file can hold; zeros if it says nothing."""
    file.seek(0)
    start, at = file.read(12), 12
    for _ in range(_MOST_CHUNKS if start[:4] == b"RIFF" and start[8:] == b"WAVE" else 0):
        if at + 8 > size:
            break
        file.seek(at)
        name, length = struct.unpack("<4sI", file.read(8))
        if name == b"data" and not any(length in sizes for sizes in _UNKNOWN_SIZES):
            return length, size - at - 8
        at += 8 + length + length % 2
    return 0, 0

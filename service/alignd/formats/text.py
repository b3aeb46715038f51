"""Text files, in the encodings that people save them in."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import charset_normalizer

from alignd.errors import Invalid

# UTF-32's marks start with UTF-16's, so they come first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1b]")
_LINE_END = re.compile(r"\r\r?\n|\r")
# Western text has a few accents and quotes among ASCII letters; other scripts have runs of high bytes.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]")
_UTF8_SEQUENCE = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]")


class Decoded(NamedTuple):
    text: str
    guess: str | None = None  # the encoding, if the file is not Unicode and so did not settle it


def read_text(data: bytes, field: str) -> Decoded:
    """The text with no byte-order marks, and with every line ended by a line feed."""
    encoding, guessed = _unicode_encoding(data), None
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        guessed = None if encoding else _legacy_encoding(data)
        if not guessed:
            detail = f"{field} is not {error.encoding} at byte {error.start}; save it as UTF-8"
            raise Invalid("bad_encoding", detail, field) from None
        text = data.decode(guessed)
    if found := _CONTROL.search(text):
        detail = f"{field} is not a text file: character {found.start()} is the control code {ord(found[0]):#04x}"
        raise Invalid("bad_encoding", detail, field)
    return Decoded(_LINE_END.sub("\n", text.replace("\ufeff", "").removesuffix("\x1a")), guessed)


def split_lines(file: io.BufferedReader) -> Iterator[bytes]:
    """The lines of a file too large to hold, each ready for `read_text`."""
    head = file.peek(4096)[:4096]
    wide = _unicode_encoding(head)
    # Latin-1 passes bytes through, so that a line in another encoding spoils no other.
    reading, writing = (wide, "utf-8") if wide and wide != "utf-8" else ("latin-1", "latin-1")
    for line in io.TextIOWrapper(file, reading, errors="replace"):
        yield line.encode(writing)


def _unicode_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, the zero bytes of spaces, line ends and Latin letters give UTF-16 and its order away.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if len(data) % 2 == 0 and max(even, odd) > 4 * min(even, odd) and even + odd >= len(data) / 32:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _legacy_encoding(data: bytes) -> str | None:
    if b"\0" in data:
        return None
    if not _NOT_WESTERN.search(data):
        return None if _UTF8_SEQUENCE.search(data) else "cp1252"  # else damaged UTF-8, or two encodings in one file
    if len(data.decode(errors="ignore").encode()) > 0.9 * len(data):
        return None
    best = charset_normalizer.from_bytes(data, preemptive_behaviour=False).best()
    return best.encoding if best else None

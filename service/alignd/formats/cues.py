"""What all transcript formats are read into, and what SRT and WebVTT share."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from alignd.errors import Invalid, quoted

_TIME = r"(?:(\d{1,6}):)?(\d{1,2}):(\d{1,2})[,.](\d{1,3})"
_TIMING = re.compile(rf"[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}(.*)")
LIKE_TIMING = re.compile(r"[ \t]*+-?\d++:\d[\d:,.]*+[ \t]*+-++>")
LINE_BREAK = re.compile(r"(?i)<br ?/?>")
_STYLE_TAG = re.compile(r"(</?[ibu]>)")


class Cue(NamedTuple):
    """A line of a transcript. All but `text` come from a subtitle file, and let it be written back intact."""

    text: str  # with no tags
    format: str = "plain"
    start: float | None = None
    end: float | None = None
    source: str = ""  # as in the file
    styled: tuple[str, ...] = ()  # pieces of plain text, with a tag for italics, bold or underline between each two
    name: str = ""
    settings: str = ""
    preamble: str = ""  # the blocks before it that are not cues
    postscript: str = ""  # and those after the last cue


def timing_of(line: str, number: int) -> tuple[float, float, str] | None:
    """A timing line's start, end and settings."""
    if match := _TIMING.fullmatch(line):
        start, end = (_seconds(*match.groups("0")[first : first + 4]) for first in (0, 4))
        return start, end, match[9].strip()
    if LIKE_TIMING.match(line):
        raise bad_transcript(f"line {number} has times that cannot be read: {quoted(line)}")
    return None


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}")


def timestamp(seconds: float, separator: str) -> str:
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{separator}{thousandths:03}"


def split_styles(source: str, make_plain: Callable[[str], str]) -> tuple[str, ...]:
    return tuple(piece if index % 2 else make_plain(piece) for index, piece in enumerate(_STYLE_TAG.split(source)))


def join_styles(cue: Cue, escape: Callable[[str], str]) -> str:
    return "".join(piece if index % 2 else escape(piece) for index, piece in enumerate(cue.styled or [cue.text]))


def rows(text: str) -> Iterator[str]:
    """A blank row would end a cue."""
    return filter(str.strip, text.splitlines())


def bad_transcript(detail: str) -> Invalid:
    return Invalid("bad_transcript", detail, "text")

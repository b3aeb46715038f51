"""What all transcript formats are read into, and what SRT and WebVTT share."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from alignd.errors import Invalid, quoted

TIME = r"(-?)(?:(\d{1,6}):)?(\d{1,2}):(\d{1,2})(?:[,.](\d{1,9}))?"
_TIMING = re.compile(rf"[ \t]*{TIME}[ \t]*-->[ \t]*{TIME}(?![\w:,.])(.*)")
LIKE_TIMING = re.compile(r"[ \t]*+-?\d++:\d[\d:,.]*+[ \t]*+-++>")
LINE_BREAK = re.compile(r"(?i)<br ?/?>")
_STYLE_TAG = re.compile(r"(</?[ibu]>)")


class Cue(NamedTuple):
    """A line of a transcript. The fields from `source` to `postscript` let a subtitle file be written back intact."""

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
    voices: tuple[tuple[int, str], ...] = ()  # where in `text` each speaker starts, and their name
    starts_paragraph: bool = False

    @property
    def is_subtitle(self) -> bool:
        """Whether it was made to be shown, and so is neither broken nor joined."""
        return self.format in ("srt", "vtt", "ass", "sbv", "ttml")


def timing_of(line: str, number: int) -> tuple[float, float, str] | None:
    """A timing line's start, end and settings."""
    if match := _TIMING.fullmatch(line):
        return *times_of(match), match[11].strip()
    if LIKE_TIMING.match(line):
        raise bad_transcript(f"line {number} has times that cannot be read: {quoted(line)}")
    return None


def times_of(match: re.Match[str]) -> tuple[float, float]:
    """The start and end in a match that begins with two of `TIME`."""
    return _seconds(*match.groups("0")[:5]), _seconds(*match.groups("0")[5:10])


def _seconds(sign: str, hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return (-1 if sign else 1) * (int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}"))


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

"""Gives cues their new times. A subtitle file keeps its cues; other text gets a cue for each line or part of one."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from alignd.formats.cues import Cue
from alignd.speech.text.transcript import Line, Transcript

_ROW_CHARACTERS, _CUE_SECONDS = 42, 7.0
# What a cue with no spoken word is given, where there is room, and what it takes from a neighbour where not.
_USUAL_SECONDS, _LEAST_SECONDS = 2.0, 0.2
_STOPS, _COMMAS, _CLOSERS = tuple(".?!…。？！"), tuple(",;:—、，；："), "\"'”’»)]」』"


class _Stretch(NamedTuple):
    """A timed word with the untimed ones after it."""

    offset: int
    start: float
    end: float


def timed_cues(cues: Sequence[Cue], transcript: Transcript, result: dict[str, Any]) -> list[Cue]:
    originals, spans = [], list[list[float]]()
    for cue, line, segment in zip(cues, transcript.lines, result["segments"], strict=True):
        if cue.format in ("srt", "vtt") or segment["start"] is None:
            parts = [(cue, segment["start"], segment["end"])]
        else:
            parts = [(Cue(_wrapped(t)), a, b) for t, a, b in _broken(line.text, _stretches(line, transcript, result))]
        originals += [part for part, _, _ in parts]
        spans += [[] if start is None else [start, end] for _, start, end in parts]
    for is_timed, run in groupby(range(len(spans)), lambda index: bool(spans[index])):
        if not is_timed:
            _place(list(run), originals, spans, result["duration"])
    return [cue._replace(start=start, end=end) for cue, (start, end) in zip(originals, spans, strict=True)]


def _stretches(line: Line, transcript: Transcript, result: dict[str, Any]) -> list[_Stretch]:
    words = ((transcript.words[index].offset, result["words"][index]) for index in line.words)
    first, *rest = (_Stretch(offset, word["start"], word["end"]) for offset, word in words if word["start"] is not None)
    return [first._replace(offset=0), *rest, _Stretch(len(line.text), 0, 0)]


def _broken(text: str, stretches: list[_Stretch]) -> Iterator[tuple[str, float, float]]:
    """Takes a cue at a time from the front, ending at the best pause or punctuation that fits."""
    first, last = 0, len(stretches) - 1

    def fits(stop: int) -> bool:
        characters, seconds = (
            stretches[stop].offset - stretches[first].offset,
            stretches[stop - 1].end - stretches[first].start,
        )
        return characters <= 2 * _ROW_CHARACTERS and seconds <= _CUE_SECONDS

    def merit(stop: int) -> float:
        before = text[stretches[stop - 1].offset : stretches[stop].offset].rstrip().rstrip(_CLOSERS)
        pause = min(stretches[stop].start - stretches[stop - 1].end, 1.5)
        shorter_side = min(stretches[stop].offset - stretches[first].offset, len(text) - stretches[stop].offset)
        return 2 * pause + before.endswith(_STOPS) + 0.6 * before.endswith(_COMMAS) + shorter_side / _ROW_CHARACTERS / 2

    while first < last:
        stop = first + 1
        while stop < last and fits(stop + 1):
            stop += 1
        stop = stop if stop == last else max(range(first + 1, stop + 1), key=merit)
        yield (
            text[stretches[first].offset : stretches[stop].offset].strip(),
            stretches[first].start,
            stretches[stop - 1].end,
        )
        first = stop


def _wrapped(text: str) -> str:
    """In two rows of about equal length, if one is too few."""
    spaces = [index for index, character in enumerate(text) if character == " "]
    if len(text) <= _ROW_CHARACTERS or not spaces or "\n" in text:
        return text
    middle = min(spaces, key=lambda index: abs(2 * index + 1 - len(text)))
    return f"{text[:middle]}\n{text[middle + 1 :]}"


def _place(run: list[int], cues: list[Cue], spans: list[list[float]], duration: float) -> None:
    """Times a run of cues in which nothing was found, between their neighbours."""
    before = spans[run[0] - 1] if run[0] else [0.0, 0.0]
    after = spans[run[-1] + 1] if run[-1] + 1 < len(spans) else [duration, duration]
    for neighbour, side, sign in ((before, 1, -1), (after, 0, 1)):
        lacking = _LEAST_SECONDS * len(run) - (after[0] - before[1])
        neighbour[side] += sign * min(max(lacking, 0), (neighbour[1] - neighbour[0]) / 2)
    # They move as a neighbour has, if they fit then.
    anchor, moved = (cues[run[0] - 1], before) if run[0] else (cues[min(run[-1] + 1, len(cues) - 1)], after)
    shift, reached = moved[0] - (anchor.start or 0), before[1]
    for left, index in zip(range(len(run), 0, -1), run, strict=True):
        cue, room = cues[index], after[0] - reached
        length = (
            max(cue.end - cue.start, _LEAST_SECONDS)
            if cue.start is not None and cue.end is not None
            else _USUAL_SECONDS
        )
        length = min(length, room / left)
        start = reached if cue.start is None else min(max(cue.start + shift, reached), after[0] - left * length)
        spans[index] = [start, reached := start + length]

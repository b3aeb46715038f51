"""Gives cues their new times. A subtitle file keeps its cues; other text is broken into cues."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from alignd.formats.cues import Cue
from alignd.outputs.breaks import Piece, cue_breaks, wrapped
from alignd.outputs.origin import Json, Origin
from alignd.schemas.audio import CueRules
from alignd.speech.text.transcript import Line

# What a cue with no spoken word is given, where there is room, and what it takes from a neighbour where not.
_USUAL_SECONDS, _LEAST_SECONDS = 2.0, 0.2

Span = list[float]  # its start and end, or nothing until it is placed


class TimedCue(NamedTuple):
    cue: Cue
    words: Sequence[Json]


def line_spans(result: Json, origin: Origin) -> list[Span]:
    """A time for every line of the transcript, whether or not its words were found."""
    cues, duration = origin.cues, result["duration"]
    found = [[] if each["start"] is None else [each["start"], each["end"]] for each in result["segments"]]
    spans = found if origin.spans is None else _in_order(origin, found, result)
    for is_timed, run in groupby(range(len(spans)), lambda index: bool(spans[index])):
        if not is_timed:
            _place(list(run), cues, spans, duration)
    return spans


def _in_order(origin: Origin, found: list[Span], result: Json) -> list[Span]:
    """A cue that only follows its neighbours gives way to them, and is left without times if they leave it no room."""
    settled = origin.spans or []
    limits, limit = [], result["duration"] if any(span.is_found for span in settled) else math.inf
    for span in reversed(settled):
        limits.append(limit)
        limit = span.start if span.is_found else limit
    spans, reached, stated_end = list[Span](), 0.0, -math.inf
    for cue, (start, end, is_found), own, limit in zip(origin.cues, settled, found, reversed(limits), strict=True):
        if is_found:
            spans.append([start, end])
            reached, stated_end = end, cue.end or 0
        else:
            first = max(start, reached if (cue.start or 0) >= stated_end else 0.0)
            fits = first + _LEAST_SECONDS <= limit and end > 0
            spans.append([first, first + end - start] if fits else own)
    return spans


def timed_cues(result: Json, origin: Origin) -> list[TimedCue]:
    parts, spans = list[TimedCue](), list[Span]()
    for cue, line, span in zip(origin.cues, origin.transcript.lines, line_spans(result, origin), strict=True):
        if cue.is_subtitle or not line.words:
            parts.append(TimedCue(cue, result["words"][line.words.start : line.words.stop]))
            spans.append(span)
        else:
            for part, own in _broken(cue, line, span, result, origin):
                parts.append(part)
                spans.append(own)
    _make_readable(parts, spans, origin.request, result["duration"])
    timed = [
        TimedCue(cue._replace(start=start, end=end), words)
        for (cue, words), (start, end) in zip(parts, spans, strict=True)
    ]
    return sorted(timed, key=lambda each: each.cue.start or 0)


def _broken(cue: Cue, line: Line, span: Span, result: Json, origin: Origin) -> Iterator[tuple[TimedCue, Span]]:
    words = result["words"][line.words.start : line.words.stop]
    offsets = [0, *(origin.transcript.words[index].offset for index in line.words[1:]), len(line.text)]
    texts = [line.text[start:stop].replace("\n", " ") for start, stop in pairwise(offsets)]
    pieces = list(_pieces(texts, words, span))
    for part in cue_breaks(pieces, origin.request):
        own = words[part.start : part.stop]
        voices = ((0, own[0]["speaker"]),) if cue.voices and "speaker" in own[0] else ()
        start = span[0] if part.start == 0 else pieces[part.start].start
        end = span[1] if part.stop == len(pieces) else pieces[part.stop - 1].end
        yield TimedCue(Cue(wrapped(texts[part.start : part.stop], origin.request), voices=voices), own), [start, end]


def _pieces(texts: list[str], words: Sequence[Json], span: Span) -> Iterator[Piece]:
    """Missing words share the time between their neighbours. A label goes with what follows, and punctuation not."""
    reached = span[0]
    for is_timed, group in groupby(range(len(words)), lambda index: words[index]["start"] is not None):
        run = list(group)
        limit = max(words[run[-1] + 1]["start"] if not is_timed and run[-1] + 1 < len(words) else span[1], reached)
        is_missing = any(words[index]["status"] == "missing" for index in run) or len(run) == len(words)
        for place, index in enumerate(run):
            if is_timed:
                times = words[index]["start"], words[index]["end"]
            elif is_missing:
                share = (limit - reached) / len(run)
                times = reached + share * place, reached + share * (place + 1)
            else:
                times = (limit, limit) if texts[index].rstrip().endswith(":") else (reached, reached)
            yield Piece(texts[index], *times)
        reached = words[run[-1]]["end"] if is_timed else limit


def _make_readable(parts: Sequence[TimedCue], spans: list[Span], rules: CueRules, duration: float) -> None:
    """Lengthens cues that are too brief to read into the time after them, and ends each before the next."""
    for number, ((cue, words), span) in enumerate(zip(parts, spans, strict=True)):
        needed = min(max(len(cue.text) / rules.reading_speed, rules.min_duration), rules.max_duration)
        if cue.start is not None and cue.end is not None and cue.end > cue.start:
            needed = min(needed, cue.end - cue.start)
        limit = max(duration, span[1])
        for (other, its_words), (start, _) in zip(
            parts[number + 1 : number + 4], spans[number + 1 : number + 4], strict=True
        ):
            if not _may_overlap(cue, other, words, its_words):
                limit = max(start, span[0] + min(needed, _LEAST_SECONDS)) if start < span[1] else start
                break
        span[1] = min(max(span[1], span[0] + needed), limit)


def _may_overlap(cue: Cue, other: Cue, words: Sequence[Json], its_words: Sequence[Json]) -> bool:
    if cue.end is not None and other.start is not None and other.start < cue.end - _LEAST_SECONDS:
        return cue.format == "ass" or cue.voices != other.voices or not (_is_spoken(words) and _is_spoken(its_words))
    ends, starts = (
        [word[side] for word in own if word[side] is not None] for own, side in ((words, "end"), (its_words, "start"))
    )
    return bool(ends and starts and starts[0] < ends[-1])


def _is_spoken(words: Sequence[Json]) -> bool:
    return any(word["status"] != "silent" for word in words)


def _place(run: list[int], cues: Sequence[Cue], spans: list[Span], duration: float) -> None:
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

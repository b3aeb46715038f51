"""NIST's STM segments and CTM words, and which words belong to which segment."""

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate
from struct import pack, unpack
from typing import NamedTuple

from alignd.errors import quoted
from alignd.formats.transcripts.source import Source

_TIME = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
STM_LINE = re.compile(rf"(\S+)\s+(\S+)\s+(\S+)\s+({_TIME})\s+({_TIME})(?:\s+(.*))?")
# After the word may come a confidence, a type and a speaker.
CTM_LINE = re.compile(
    rf"(\S+)\s+(\S+)\s+({_TIME}|\*)\s+({_TIME}|\*)\s+(\S+)(?:\s+(?:{_TIME}|(?i:<?na>?|nan))(?:\s+\S+(?:\s+(\S+))?)?)?"
)
_LABEL = re.compile(r"<\S*>(?!\S)")
_IGNORED = "ignore_time_segment_in_scoring"
_ALTERNATION = {"<ALT_BEGIN>": "{", "<ALT>": "/", "<ALT_END>": "}"}


class Timed(NamedTuple):
    """A segment, a word, or all the words of one alternation."""

    recording: str
    channel: str
    start: float
    end: float
    text: str
    speaker: str = ""

    @property
    def track(self) -> tuple[str, str]:
        return self.recording, self.channel.casefold()

    @property
    def is_ignored(self) -> bool:
        return _IGNORED in self.text.lower()


def read_stm(source: Source) -> list[Timed]:
    segments = []
    for number, line in source.uncommented():
        if not (fields := STM_LINE.fullmatch(line)):
            raise source.fault(number, f"is not STM (recording, channel, speaker, start, end, words): {quoted(line)}")
        start, end = (_seconds(source, number, fields[index]) for index in (4, 5))
        if end < start:
            raise source.fault(number, f"ends at {end:g} s, before it starts at {start:g} s")
        segments.append(Timed(fields[1], fields[2], start, end, fields[6] or "", fields[3]))
    return _without_labels(source, segments)


def _without_labels(source: Source, segments: list[Timed]) -> list[Timed]:
    """A label such as `<o,f0,male>` may come before the words, but `<unk>` there is one of them."""
    labels = [found[0] if (found := _LABEL.match(segment.text)) else "" for segment in segments]
    declared = set(re.findall(r'^;;\s*LABEL\s+"([^"]*)"', source.text.upper(), re.MULTILINE))
    on_every_line = len(labels) > 1 and all(labels)
    return [
        segment._replace(text=segment.text[len(label) :])
        if on_every_line or "," in label or label[1:-1].upper() in (*declared, "", "O")
        else segment
        for segment, label in zip(segments, labels, strict=True)
    ]


def read_ctm(source: Source, markup: bool) -> list[Timed]:
    words: list[Timed] = []
    opened: list[tuple[int, int]] = []  # the line of each open alternation, and the words before it
    for number, line in source.uncommented():
        if not (fields := CTM_LINE.fullmatch(line)):
            raise source.fault(number, f"is not CTM (recording, channel, start, duration, word): {quoted(line)}")
        if not (sign := _ALTERNATION.get(fields[5].upper())):
            start, duration = (_seconds(source, number, fields[index]) for index in (3, 4))
            speaker = "" if (fields[6] or "NA").strip("<>").upper() == "NA" else fields[6]
            words.append(Timed(fields[1], fields[2], start, start + duration, fields[5], speaker))
            continue
        if not markup:
            raise source.fault(number, "has an alternation, which is read only when markup is true")
        if sign == "{":
            opened.append((number, len(words)))
        elif not opened:
            raise source.fault(number, f"has {fields[5]} with no <ALT_BEGIN> before it")
        words.append(Timed(fields[1], fields[2], -math.inf, -math.inf, sign))
        if sign == "}":
            _, first = opened.pop()
            latest = max(words[first:], key=lambda word: word.start + word.end)
            words[first:] = [latest._replace(text=" ".join(word.text for word in words[first:]))]
    if opened:
        raise source.fault(opened[-1][0], "has <ALT_BEGIN> with no <ALT_END> after it")
    return words


def _seconds(source: Source, number: int, written: str) -> float:
    seconds = math.nan if written == "*" else float(written.replace(",", "."))
    if not abs(seconds) < 1e30:
        raise source.fault(number, f"has {quoted(written)} where a time must be")
    return seconds


def by_track(items: Iterable[Timed]) -> dict[tuple[str, str], list[Timed]]:
    """Each channel of each recording, in order of time."""
    tracks: dict[tuple[str, str], list[Timed]] = {}
    for item in items:
        tracks.setdefault(item.track, []).append(item)
    return {track: sorted(timed, key=lambda item: item.start) for track, timed in tracks.items()}


def words_by_segment(segments: list[Timed], words: list[Timed]) -> list[str]:
    """By sclite's rule, a word goes to the first segment that ends after its middle, or else to the last.

    No word goes to an earlier segment than the word before it. sclite holds a segment's end in single precision.
    """
    ends = list(accumulate((unpack("f", pack("f", segment.end))[0] for segment in segments[:-1]), max))
    heard: list[list[str]] = [[] for _ in segments]
    index = 0
    for word in words:
        index = bisect_right(ends, (word.start + word.end) / 2, index)
        heard[index].append(word.text)
    return list(map(" ".join, heard))


def overlap_seconds(segments: list[Timed]) -> float:
    """How long a track's segments, which are in order of time, start before an earlier one has ended."""
    spoken = [segment for segment in segments if segment.text.strip() and not segment.is_ignored]
    ends = accumulate((segment.end for segment in spoken), max)
    return sum(max(min(end, later.end) - later.start, 0) for end, later in zip(ends, spoken[1:], strict=False))


def segment_ids(segments: list[Timed]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for segment in segments:
        key = f"{segment.recording} {segment.channel} {segment.speaker} {segment.start} {segment.end}"
        seen[key] += 1
        yield key if seen[key] == 1 else f"{key} ({seen[key]})"

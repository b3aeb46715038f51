"""Praat's TextGrid, in its long and short text forms."""

import re
from collections.abc import Iterator, Mapping, Sequence

from alignd.errors import Invalid, quoted
from alignd.formats.cues import Cue, bad_transcript

# Both forms are the same strings and free-standing numbers; the rest is there for people to read.
_VALUE = re.compile(r'"((?:[^"]|"")*+)"|![^\n]*|(?<![^\s=])([-+]?(?:\d++(?:\.\d*+)?|\.\d++)(?:[eE][-+]?\d++)?)(?!\S)')
# Where a file has several tiers with text, the first of these is taken.
_TRANSCRIPT_TIERS = ("line", "utterance", "sentence", "phrase", "segment", "transcript", "text", "ort", "word")

Interval = tuple[float, float, str]


def is_textgrid(text: str) -> bool:
    return bool(re.match(r'\s*(?:File type *= *)?"ooTextFile', text))


def read_textgrid(text: str, tier: str | None) -> list[Cue]:
    """The intervals of one tier that have text."""
    try:
        tiers = [(name, cues) for name, cues in _tiers(text) if cues]
    except (StopIteration, ValueError, OverflowError):
        raise bad_transcript("the text is not a whole TextGrid: a value is missing or out of place") from None
    if tier is None and len(tiers) < 2:
        return tiers[0][1] if tiers else []
    for wanted in [tier.lower()] if tier else _TRANSCRIPT_TIERS:
        found = [cues for name, cues in tiers if wanted in (name.lower(), name.lower().removesuffix("s"))]
        if len(found) == 1:
            return found[0]
    names = ", ".join(quoted(name) for name, _ in tiers[:10])
    raise Invalid("invalid_field", f"tier must name one of the TextGrid's tiers that have text: {names}", "tier")


def _tiers(text: str) -> list[tuple[str, list[Cue]]]:
    values = (match[2] or match[1].replace('""', '"') for match in _VALUE.finditer(text) if match.lastindex)
    if not next(values).startswith("ooTextFile") or next(values) != "TextGrid":
        raise ValueError
    _span(values)
    tiers = []
    for _ in range(int(next(values, "0"))):
        kind, name, cues = next(values), next(values), []
        _span(values)
        for _ in range(int(next(values))):
            if kind != "IntervalTier":
                next(values), next(values)
                continue
            (start, end), label = _span(values), next(values).strip()
            if label:
                cues.append(Cue(label, "textgrid", start, end))
        tiers.append((name, cues))
    return tiers


def _span(values: Iterator[str]) -> tuple[float, float]:
    start, end = float(next(values)), float(next(values))
    if not abs(start) + abs(end) < 1e9:
        raise ValueError
    return start, end


def write_textgrid(duration: float, tiers: Mapping[str, Sequence[Interval]]) -> str:
    """Each tier's intervals are in order and do not overlap. Empty ones are put between, so that they tile the file."""
    extent = ["xmin = 0", f"xmax = {_number(duration)}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *extent]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        tiled = list(_tiled(intervals, duration))
        head = ['class = "IntervalTier"', f"name = {_string(name)}", *extent, f"intervals: size = {len(tiled)}"]
        lines += [f"    item [{number}]:", *(" " * 8 + line for line in head)]
        for index, (start, end, text) in enumerate(tiled, 1):
            body = f"xmin = {_number(start)}", f"xmax = {_number(end)}", f"text = {_string(text)}"
            lines += [f"        intervals [{index}]:", *(" " * 12 + line for line in body)]
    return "".join(f"{line} \n" if "=" in line else f"{line}\n" for line in lines)


def _tiled(intervals: Sequence[Interval], duration: float) -> Iterator[Interval]:
    reached = 0.0
    for start, end, text in [*intervals, (duration, duration, "")]:
        if start > reached:
            yield reached, start, ""
        if end > start:
            yield start, end, text
        reached = end


def _number(seconds: float) -> str:
    return f"{seconds:.6f}".rstrip("0").rstrip(".")


def _string(text: str) -> str:
    return '"' + " ".join(text.splitlines()).replace('"', '""') + '"'

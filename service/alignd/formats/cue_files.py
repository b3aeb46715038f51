"""Reads a transcript in whichever format it has."""

import re
from itertools import pairwise

from alignd.formats.ass import is_ass, read_ass
from alignd.formats.cues import LIKE_TIMING, Cue, bad_transcript, rows
from alignd.formats.other_files import structured_kind
from alignd.formats.sbv import SBV_TIMING, read_sbv
from alignd.formats.srt import read_srt
from alignd.formats.textgrid import is_textgrid, read_textgrid
from alignd.formats.ttml import is_ttml, read_ttml
from alignd.formats.vtt import is_vtt, read_vtt
from alignd.formats.whisper import is_json, read_whisper

# A file with a timing line this near its start is meant as subtitles, whatever else is wrong with it.
_FIRST_LINES = 20
_MOST_ROLLED_ROWS = 4
_BY_START = {"vtt": is_vtt, "textgrid": is_textgrid, "ass": is_ass, "ttml": is_ttml, "whisper": is_json}
_WHOLE_CUES = {"ass": read_ass, "ttml": read_ttml, "whisper": read_whisper}
_MAY_ROLL = {"srt": read_srt, "vtt": read_vtt, "sbv": read_sbv}


def read_cues(text: str, text_format: str | None, tier: str | None, by_speaker: bool = False) -> list[Cue]:
    """Cues have voices only `by_speaker`, and then a TextGrid may have a tier for each speaker."""
    cues = _read(text, text_format, tier, by_speaker)
    return cues if by_speaker else [cue._replace(voices=()) if cue.voices else cue for cue in cues]


def _read(text: str, text_format: str | None, tier: str | None, by_speaker: bool) -> list[Cue]:
    text = re.sub(r"\r\r?\n|\r", "\n", text.replace("\ufeff", ""))
    if text.lstrip().startswith("```") and text.rstrip().endswith("\n```"):  # as copied from a chat or a web page
        text = text.strip().partition("\n")[2].removesuffix("```")
    if (kind := text_format or _detect(text)) == "textgrid":
        return read_textgrid(text, tier, by_speaker)
    if kind in _WHOLE_CUES:
        return _WHOLE_CUES[kind](text)
    if kind in _MAY_ROLL:
        return _unrolled(_MAY_ROLL[kind](text))
    lines = [line.strip() for line in text.splitlines()]
    return [Cue(line, starts_paragraph=not before) for before, line in pairwise(["", *lines]) if line]


def _detect(text: str) -> str:
    if kind := next((kind for kind, starts_it in _BY_START.items() if starts_it(text)), None):
        return kind
    head = text.lstrip().split("\n", _FIRST_LINES)[:_FIRST_LINES]
    if any(map(LIKE_TIMING.match, head)):
        return "srt"
    if name := structured_kind(text):
        formats = "plain text, SRT, WebVTT, ASS, SBV, TTML, a TextGrid or Whisper's JSON"
        raise bad_transcript(f"the text is {name}; give {formats}, or set text_format to plain to read it as prose")
    return "sbv" if any(map(SBV_TIMING.match, head)) else "plain"


def _unrolled(cues: list[Cue]) -> list[Cue]:
    """Keeps each row once in rolling captions, where a cue starts with the last rows of the one before."""
    shown = [[row.strip() for row in rows(cue.text)] for cue in cues]
    repeats = [
        next((count for count in range(_MOST_ROLLED_ROWS, 0, -1) if now[:count] == before[-count:] != []), 0)
        for before, now in pairwise([[], *shown])
    ]
    repeats = [min(count, len(now)) for count, now in zip(repeats, shown, strict=True)]
    rolled = sum(0 < count < len(now) for count, now in zip(repeats, shown, strict=True))
    if not rolled or 2 * sum(map(bool, repeats)) < len(cues) - 1:
        return cues
    kept: list[Cue] = []
    for cue, count, now in zip(cues, repeats, shown, strict=True):
        if new := now[count:]:
            text, source = "\n".join(new), "\n".join(list(rows(cue.source))[-len(new) :])
            voices = tuple((0, name) for _, name in cue.voices[-1:])
            kept.append(cue._replace(text=text, source=source, styled=(), voices=voices))
    return kept

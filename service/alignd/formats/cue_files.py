"""Reads a transcript in whichever format it has."""

import re

from alignd.formats.cues import LIKE_TIMING, Cue
from alignd.formats.srt import read_srt
from alignd.formats.textgrid import is_textgrid, read_textgrid
from alignd.formats.vtt import is_vtt, read_vtt

# A file with a timing line this near its start is meant as SRT, whatever else is wrong with it.
_FIRST_LINES = 20


def read_cues(text: str, text_format: str | None, tier: str | None) -> list[Cue]:
    text = re.sub(r"\r\r?\n|\r", "\n", text.replace("\ufeff", ""))
    match text_format or _detect(text):
        case "srt":
            return read_srt(text)
        case "vtt":
            return read_vtt(text)
        case "textgrid":
            return read_textgrid(text, tier)
    return [Cue(line) for line in map(str.strip, text.splitlines()) if line]


def _detect(text: str) -> str:
    has_times = any(map(LIKE_TIMING.match, text.lstrip().split("\n", _FIRST_LINES)[:_FIRST_LINES]))
    return "vtt" if is_vtt(text) else "textgrid" if is_textgrid(text) else "srt" if has_times else "plain"

"""The JSON of Whisper, faster-whisper, WhisperX, whisper.cpp and transformers' pipeline."""

import json
import re
from typing import Any

from alignd.errors import quoted
from alignd.formats.cues import Cue, bad_transcript

_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_LISTS = "segments", "transcription", "chunks"


def is_json(text: str) -> bool:
    """Whether it starts as an object or a list of them does, unlike a note such as [music]."""
    return bool(_START.match(text))


def read_whisper(text: str) -> list[Cue]:
    document = _parse(text)
    if isinstance(document, dict):
        keys = quoted(", ".join(document), 200)
        document = next((document[key] for key in _LISTS if key in document), None)
        if not isinstance(document, list):
            raise bad_transcript(f"the text is JSON, but not Whisper's: it has no list of segments among {keys}")
    if not isinstance(document, list):
        raise bad_transcript("the text is not Whisper's JSON, which is an object or a list of segments")
    return [cue for number, segment in enumerate(document, 1) if (cue := _cue(segment, number)).text]


def _parse(text: str) -> Any:
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            return [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError) as error:
        raise bad_transcript(f"the text is not whole JSON: {str(error)[:200]}") from None


def _cue(segment: Any, number: int) -> Cue:
    if not isinstance(segment, dict) or not isinstance(text := segment.get("text"), str):
        raise bad_transcript(f"the text is JSON, but not Whisper's: segment {number} has no text")
    text, speaker = _whole(text).strip(), segment.get("speaker")
    voices = ((0, _whole(str(speaker))),) if isinstance(speaker, str | int) and speaker != "" else ()
    match segment:
        case {"offsets": {"from": start, "to": end}}:
            unit = 1000
        case {"timestamp": [start, end]}:
            unit = 1
        case _:
            start, end, unit = segment.get("start"), segment.get("end"), 1
    if start is None or end is None:
        return Cue(text, voices=voices)
    try:
        start, end = float(start) / unit, float(end) / unit
        if not abs(start) + abs(end) < 1e9:
            raise ValueError
    except (TypeError, ValueError, OverflowError):
        raise bad_transcript(f"segment {number} has a start or an end that is not a number of seconds") from None
    return Cue(text, "whisper", start, end, voices=voices)


def _whole(text: str) -> str:
    """Recognisers can cut a character in half."""
    return text.encode(errors="replace").decode().replace("\0", " ")

"""The file formats of /v1/align/audio."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from alignd.formats.cues import Cue
from alignd.formats.srt import write_srt
from alignd.formats.textgrid import write_textgrid
from alignd.formats.vtt import write_vtt
from alignd.outputs.subtitles import timed_cues
from alignd.speech.text.transcript import Transcript

_TIERS = {"lines": "segments", "words": "words", "characters": "tokens"}


class Origin(NamedTuple):
    cues: Sequence[Cue]
    transcript: Transcript
    file_name: str
    channel: int | None
    with_phones: bool = False


def write(kind: str, result: dict[str, Any], origin: Origin) -> tuple[str, str]:
    """The text and its media type."""
    if kind == "textgrid":
        tiers = {name: [(i["start"], i["end"], i["text"]) for i in _timed(result[key])] for name, key in _TIERS.items()}
        if origin.with_phones:
            tiers["phones"] = [(phone["start"], phone["end"], phone["text"]) for phone in _phones(result)]
        return write_textgrid(result["duration"], tiers), "text/plain"
    if kind == "ctm":
        return _ctm(result, origin), "text/plain"
    cues = timed_cues(origin.cues, origin.transcript, result)
    return (write_srt(cues), "application/x-subrip") if kind == "srt" else (write_vtt(cues), "text/vtt")


def _timed(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [item for item in items if item["start"] is not None]


def _phones(result: dict[str, Any]) -> list[dict[str, Any]]:
    return [{**phone, "text": phone["phone"]} for word in result["words"] for phone in word.get("phones", ())]


def _ctm(result: dict[str, Any], origin: Origin) -> str:
    name = re.sub(r"[\s;\x00-\x1f]", "_", PurePosixPath(origin.file_name.replace("\\", "/")).stem) or "audio"
    lines = []
    for word in _phones(result) if origin.with_phones else _timed(result["words"]):
        start, end = round(word["start"], 3), round(word["end"], 3)
        times = f"{start:.3f} {end - start:.3f}"
        lines.append(f"{name} {(origin.channel or 0) + 1} {times} {word['text']} {word['confidence']:.3f}\n")
    return "".join(lines)

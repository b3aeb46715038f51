"""What a writer needs beside the result."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from alignd.formats.cues import Cue
from alignd.schemas.audio import AudioRequest
from alignd.speech.text.transcript import Transcript

Json = dict[str, Any]


class CueSpan(NamedTuple):
    """The time of a cue's speech. If its words were not found, that is where its own times put it."""

    start: float
    end: float
    is_found: bool


class Origin(NamedTuple):
    request: AudioRequest
    cues: Sequence[Cue]
    transcript: Transcript
    file_name: str
    spans: Sequence[CueSpan] | None  # if the transcript's own times were used

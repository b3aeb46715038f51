"""What a writer needs beside the result."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from alignd.formats.cues import Cue
from alignd.schemas.audio import AudioRequest
from alignd.speech.text.transcript import Transcript

Json = dict[str, Any]


class Origin(NamedTuple):
    request: AudioRequest
    cues: Sequence[Cue]
    transcript: Transcript
    file_name: str
    spans: Sequence[tuple[float, float]] | None  # of each cue's speech, if the transcript's own times were used

"""POST /v1/align/audio and /v1/forced-alignment"""

from typing import Annotated, Literal

from pydantic import Field

from alignd.schemas.base import Request, Result
from alignd.schemas.words import Notice, TextOptions, Unmatched, Word

FileFormat = Literal["textgrid", "ctm", "srt", "vtt"]
Effort = Literal["auto", "fast", "thorough"]
PhoneSet = Literal["arpabet", "ipa"]


class AudioRequest(TextOptions):
    """The form's fields, but for the file `audio`."""

    text: str
    """The transcript, as a field or a file."""
    model: str | None = None
    """One of the server's models; by default its first."""
    channel: Annotated[int, Field(ge=0, strict=False)] | None = None
    """Counted from 0; by default the mix of all."""
    track: Annotated[int, Field(ge=0, strict=False)] | None = None
    """The audio stream, counted from 0; by default the file's default one."""
    effort: Effort = "auto"
    """`fast`: the phone model alone. `thorough`: the large model hears everything. `auto`: only what is in doubt."""
    phone_set: PhoneSet | None = None
    """By default `arpabet` for English, and `ipa` for phonetic text or a dictionary written in IPA."""
    dictionary: str | None = None
    """A file in the Montreal Forced Aligner's or CMU's format, whose pronunciations replace ours."""
    phonetic: Annotated[bool, Field(strict=False)] = False
    """The words are written in IPA."""
    format: Literal["json", FileFormat] = "json"
    include: list[Literal["phones", "tokens", "recognition", FileFormat]] = Field(default_factory=list)
    """A format named here comes in the JSON result's `files`, so that one run gives several."""


class TimedPhone(Result):
    phone: str
    start: float
    end: float
    confidence: float
    """How well it was pronounced."""


class AudioWord(Word):
    phones: list[TimedPhone] | None = None
    """They tile the word. The list is empty if the word has no pronunciation."""
    guessed: bool | None = None
    """True if no dictionary has the word, and its pronunciation was guessed from its spelling."""


class EffortSpent(Result):
    asked: Effort
    thorough_seconds: float
    """How much of the recording the large model heard."""


class TimedToken(Result):
    text: str
    start: float
    end: float
    confidence: float
    word: int
    """The position of its word in `words`."""


class Segment(Result):
    text: str
    start: float | None
    end: float | None
    confidence: float | None


class Recognition(Result):
    text: str
    """What the model hears by itself."""
    error_rate: float | None
    """Its word error rate against the transcript, as that was read and in the model's spelling."""
    errors: int
    reference_length: int


class AudioResult(Result):
    duration: float
    model: str
    language: str | None = None
    """The tag that was given or detected. Phonetic text may have none."""
    confidence: float
    exact: bool
    words: list[AudioWord]
    segments: list[Segment]
    """The transcript's lines."""
    unmatched: list[Unmatched]
    warnings: list[Notice]
    effort: EffortSpent | None = None
    tokens: list[TimedToken] | None = None
    recognition: Recognition | None = None
    files: dict[FileFormat, str] | None = None
    """The text of each format that was included."""


class ElevenLabsRequest(Request):
    """The form's fields, but for the audio, `file`."""

    text: str
    enabled_spooled_file: bool | None = None
    """Older clients send it. It has no effect."""


class ElevenLabsCharacter(Result):
    text: str
    start: float
    end: float


class ElevenLabsWord(ElevenLabsCharacter):
    loss: float


class ElevenLabsResult(Result):
    characters: list[ElevenLabsCharacter]
    words: list[ElevenLabsWord]
    loss: float
    """The negative log of the confidence."""

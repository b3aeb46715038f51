"""POST /v1/align/audio"""

from typing import Annotated, Literal

from pydantic import Field

from alignd.schemas.base import Request, Result
from alignd.schemas.words import Notice, Word


class AudioRequest(Request):
    """The form's fields, but for the file `audio`."""

    text: str
    """The transcript, as a field or a file."""
    model: str | None = None
    """One of the server's models; by default its first."""
    channel: Annotated[int, Field(ge=0, strict=False)] | None = None
    """Counted from 0; by default the mix of all."""
    format: Literal["json"] = "json"
    include: list[Literal["tokens"]] = Field(default_factory=list)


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


class Unmatched(Result):
    start: float
    end: float
    heard: str


class AudioResult(Result):
    duration: float
    model: str
    confidence: float
    exact: bool
    words: list[Word]
    segments: list[Segment]
    """The transcript's lines."""
    unmatched: list[Unmatched]
    """Speech that the transcript lacks."""
    warnings: list[Notice]
    tokens: list[TimedToken] | None = None

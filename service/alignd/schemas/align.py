"""POST /v1/align"""

from typing import Annotated, Literal

from pydantic import Field

from alignd.schemas.base import Result
from alignd.schemas.emissions import EmissionsRequest
from alignd.schemas.words import Notice, TextOptions, Unmatched, Word

FrameSeconds = Annotated[float, Field(ge=1e-6, le=1e6)]


class AlignRequest(TextOptions, EmissionsRequest):
    frame_seconds: FrameSeconds | None = None
    """The time from one frame to the next. It adds `start` and `end` to the result."""
    include: list[Literal["path"]] = Field(default_factory=list)


class Token(Result):
    id: int
    text: str | None = None
    """Only with `vocabulary`."""
    start_frame: int
    end_frame: int
    start: float | None = None
    end: float | None = None
    confidence: float
    """The mean softmax probability over its frames."""


class FramedWord(Word):
    start_frame: int | None
    end_frame: int | None


class FramedUnmatched(Unmatched):
    start_frame: int
    end_frame: int


class AlignResult(Result):
    score: float
    """The best path's log-score."""
    frames: int
    exact: bool
    """False when the search was pruned."""
    tokens: list[Token]
    path: list[int] | None = None
    """Each frame's class, when included."""
    words: list[FramedWord] | None = None
    """Only with `text`, like those below."""
    confidence: float | None = None
    unmatched: list[FramedUnmatched] | None = None
    warnings: list[Notice] | None = None

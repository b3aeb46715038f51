"""POST /v1/ctc/decode"""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from alignd.schemas.align import FrameSeconds, Token
from alignd.schemas.base import Result
from alignd.schemas.emissions import CtcRequest


class DecodeRequest(CtcRequest):
    beam_size: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """How many prefixes a beam search keeps. Without it, decoding is greedy."""
    nbest: PositiveInt = 1
    """The most hypotheses to give; at most `beam_size`."""
    beam_threshold: NonNegativeFloat | None = None
    """Also drop the prefixes whose log-score is more than this below the best."""
    frame_seconds: FrameSeconds | None = None
    """The time from one frame to the next. It adds `start` and `end` to included `tokens`."""
    include: list[Literal["tokens"]] = Field(default_factory=list)


class Hypothesis(Result):
    labels: list[int]
    """With no blanks, as `targets` are."""
    score: float
    """Greedy: the best path's log-score. Beam: the log of the sum over the labels' paths that stayed in the beam."""
    text: str | None = None
    """Only with `vocabulary`."""
    tokens: list[Token] | None = None
    """When included: as `/v1/align` gives them for these labels."""


class DecodeResult(Result):
    frames: int
    hypotheses: list[Hypothesis]
    """The best first."""

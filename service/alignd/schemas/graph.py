"""POST /v1/graph/align and /v1/graph/score"""

from typing import Annotated, Literal

from pydantic import Field, SkipValidation

from alignd.schemas.base import Result
from alignd.schemas.emissions import Posteriors, TensorRequest

STATES = 2**63

State = Annotated[int, Field(ge=0, lt=STATES)]
Edge = tuple[int, int, int] | tuple[int, int, int, float | Literal["-inf"]]


class GraphRequest(TensorRequest):
    edges: list[SkipValidation[Edge]]
    """Each is source state, destination state, class and, unless it is 0, a log-score. Every edge takes one frame."""
    start_state: State = 0
    end_state: State


class GraphAlignResult(Result):
    score: float
    """The best path's log-score: the sum of its edges' weights and their classes' emissions."""
    frames: int
    path: list[int]
    """Each frame's class."""
    edges: list[int]
    """Each frame's edge, by its place in the request."""


class GraphScoreRequest(GraphRequest):
    include: list[Literal["posteriors"]] = Field(default_factory=list)


class GraphScoreResult(Result):
    log_likelihood: float | None
    """The log of the sum over all paths; null if there are none."""
    frames: int
    posteriors: Posteriors | None = None

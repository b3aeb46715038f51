"""POST /v1/edit-distance"""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, NonNegativeInt, Tag

from alignd.schemas.base import LIST, NUMBER, Request, Result

Symbols = Annotated[list[Annotated[int, Field(ge=-(2**63), lt=2**63)]], Field(fail_fast=True)]


def _kind(value: Any) -> str:
    return LIST if isinstance(value, list) else NUMBER


class EditDistanceRequest(Request):
    a: Symbols
    """The hypothesis, or its start."""
    b: Symbols
    """The reference."""
    successors: (
        Annotated[Annotated[Symbols, Tag(LIST)] | Annotated[NonNegativeInt, Tag(NUMBER)], Discriminator(_kind)] | None
    ) = None
    """Symbols that may follow `a`, or a number K for 0 to K - 1. It adds `per_successor` to the result."""
    include: list[Literal["optimal_completion", "row"]] = Field(default_factory=list)


class EditDistanceResult(Result):
    distance: int
    """The fewest insertions, deletions and substitutions that turn `a` into `b`."""
    optimal_completion: int | None = None
    """When included: the least distance to `b` that any continuation of `a` can reach."""
    row: list[int] | None = None
    """When included: the distance from `a` to each prefix of `b`, the empty one first."""
    per_successor: list[int] | None = None
    """For each of `successors`, the optimal completion of `a` followed by it."""

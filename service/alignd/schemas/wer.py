"""POST /v1/wer"""

from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag

from alignd.schemas.base import LIST, MAP, STRING, Request, Result, json_kind

Texts = Annotated[
    Annotated[str, Tag(STRING)]
    | Annotated[list[str], Field(fail_fast=True), Tag(LIST)]
    | Annotated[dict[str, str], Tag(MAP)],
    Discriminator(
        json_kind,
        custom_error_type="type",
        custom_error_message="Must be a string, a list of strings or an id → string map",
    ),
]
Missing = Literal["error", "empty", "skip"]


class WerRequest(Request):
    reference: Texts
    """A string, a list paired by position, or an id → string map paired by id."""
    hypothesis: Texts
    unit: Literal["word", "char"] = "word"
    normalizer: Literal["none"] = "none"
    scoring: Literal["jiwer"] = "jiwer"
    missing: Missing = "error"
    """What to do with an utterance that only one side has: refuse, score it against nothing, or leave it out."""
    include: list[Literal["utterances", "alignment"]] = Field(default_factory=list)


class Counts(Result):
    error_rate: float | None
    """Errors over reference length; null when that is 0."""
    errors: int
    reference_length: int
    hits: int
    substitutions: int
    deletions: int
    insertions: int


class Step(Result):
    op: Literal["hit", "substitution", "deletion", "insertion"]
    reference: str | None
    hypothesis: str | None


class Utterance(Counts):
    id: str | int
    """Its id in a map, or its position in a list."""
    alignment: list[Step] | None = None


class WerSettings(Result):
    unit: str
    normalizer: str
    scoring: str


class Unpaired(Result):
    reference: int
    """The utterances that the reference lacks."""
    hypothesis: int
    """The utterances that the hypothesis lacks."""


class WerResult(Counts):
    mer: float
    wil: float
    wip: float
    sentence_error_rate: float | None
    settings: WerSettings
    missing: Unpaired | None = None
    """Only when the request's `missing` is `empty` or `skip`."""
    utterances: list[Utterance] | None = None

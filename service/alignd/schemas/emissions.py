"""The fields of every request that brings its own emissions."""

from typing import Annotated, Literal

from pydantic import Discriminator, Field, NonNegativeInt, SkipValidation, Tag

from alignd.schemas.base import LIST, MAP, Request, json_kind

Labels = Annotated[list[int], Field(fail_fast=True)]
Tokens = Annotated[
    Annotated[list[str], Field(fail_fast=True), Tag(LIST)] | Annotated[dict[str, NonNegativeInt], Tag(MAP)],
    Discriminator(
        json_kind, custom_error_type="type", custom_error_message="Must be a list of tokens or a token → id map"
    ),
]


class EncodedTensor(Request):
    dtype: Literal["float32", "float16", "bfloat16", "float64"]
    shape: Annotated[list[NonNegativeInt], Field(min_length=2, max_length=3)]
    data: str
    """Base64 of the values, little-endian and row-major."""


class EmissionsRequest(Request):
    emissions: SkipValidation[list[list[float | Literal["-inf"]]] | EncodedTensor]
    """Frames × classes, as logits or log-probabilities. A leading axis of 1 is accepted."""
    targets: Labels | None = None
    """The class of each label."""
    text: str | None = None
    """In place of `targets`, with `vocabulary`."""
    vocabulary: Tokens | None = None
    """The token of each class, or a token → class map as in `vocab.json`."""
    blank: int | None = None
    """The blank's class; negative counts from the end. By default 0, or with `vocabulary` its blank token."""
    normalize: bool = True
    """Apply log-softmax to each frame."""
    label_loop: bool = True
    """False gives each label exactly one frame."""

"""The routes' options as keyword arguments. `alignd.schemas` has their meanings and defaults."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from alignd.schemas.audio import FileFormat
from alignd.schemas.wer import Missing, Normalizer, Scoring
from alignd.schemas.wer_files import Format


class TextOptions(TypedDict, total=False):
    language: str | None
    text_format: Literal["plain", "srt", "vtt", "textgrid"] | None
    tier: str | None
    strict: bool
    markup: bool


class AudioOptions(TextOptions, total=False):
    model: str | None
    channel: int | None
    include: Sequence[Literal["tokens", "recognition"] | FileFormat]


class EmissionsOptions(TypedDict, total=False):
    text: str | None
    vocabulary: Sequence[str] | Mapping[str, int] | None
    blank: int | None
    normalize: bool
    label_loop: bool


class AlignOptions(TextOptions, EmissionsOptions, total=False):
    frame_seconds: float | None
    include: Sequence[Literal["path"]]


class ScoreOptions(EmissionsOptions, total=False):
    candidates: Sequence[str | Sequence[int]] | None


class MethodOptions(TypedDict, total=False):
    unit: Literal["word", "char", "mixed"]
    normalizer: Normalizer
    scoring: Scoring
    merge_compounds: bool
    markup: bool
    optional_words: bool
    fragments: bool
    missing: Missing


class SpeakerOptions(MethodOptions, total=False):
    include: Sequence[Literal["alignment"]]


class WerOptions(MethodOptions, total=False):
    include: Sequence[Literal["utterances", "alignment", "confusions", "interval"]]
    max_confusions: int
    confidence: float
    resamples: int
    resample_by: Literal["utterance", "group"]
    seed: int


class FilesOptions(WerOptions, total=False):
    format: Format | None
    reference_format: Format | None
    hypothesis_format: Format | None
    reference_column: str | None
    hypothesis_column: str | None
    id_column: str | None
    group_by: str | None

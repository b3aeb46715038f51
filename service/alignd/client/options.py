"""The routes' options as keyword arguments. `alignd.schemas` has their meanings and defaults."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from alignd.arrays import Array
from alignd.inputs import TextOptions
from alignd.schemas.wer import Missing, Normalizer, Scoring
from alignd.schemas.wer_files import Format


class CtcOptions(TypedDict, total=False):
    vocabulary: Sequence[str] | Mapping[str, int] | None
    blank: int | None
    normalize: bool
    label_loop: bool


class EmissionsOptions(CtcOptions, total=False):
    text: str | None


class AlignOptions(TextOptions, EmissionsOptions, total=False):
    frame_seconds: float | None
    include: Sequence[Literal["path"]]


class ScoreOptions(EmissionsOptions, total=False):
    candidates: Sequence[str | Sequence[int]] | None
    max_approx: bool
    include: Sequence[Literal["posteriors"]]


class DecodeOptions(CtcOptions, total=False):
    beam_size: int | None
    nbest: int
    beam_threshold: float | None
    frame_seconds: float | None
    include: Sequence[Literal["tokens"]]


class GraphOptions(TypedDict, total=False):
    start_state: int
    normalize: bool


class GraphScoreOptions(GraphOptions, total=False):
    include: Sequence[Literal["posteriors"]]


class EditDistanceOptions(TypedDict, total=False):
    successors: int | Sequence[int] | Array | None
    include: Sequence[Literal["optimal_completion", "row"]]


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
    metric: Literal["cp", "tcp", "orc", "tcorc"]
    collar: float | None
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

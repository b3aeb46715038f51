"""CTC on utterances of any sizes and settings in one native call, with no padding."""

from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from alignd_ops.native import define, ops_for

define("ragged_inspect(Tensor[] emissions) -> (Tensor, Tensor)")
define(
    "ragged_align(Tensor[] emissions, Tensor targets, Tensor items, Tensor norms) -> (Tensor, Tensor, Tensor, Tensor)"
)
define("ragged_forward(Tensor[] emissions, Tensor targets, Tensor items) -> Tensor")


class Item(NamedTuple):
    """A target for `emissions[source]`. Many items can share one source."""

    source: int
    labels: Sequence[int]
    blank: int = 0
    label_loop: bool = True


class Inspection(NamedTuple):
    """`norms` holds every frame's log-sum-exp, one matrix after another. `findings` has a row for each matrix:
    the sum of its norms; its first frame with NaN or +inf, or -1; and 1 if its rows look like probabilities."""

    norms: Tensor
    findings: Tensor


class Paths(NamedTuple):
    """All but `scores` are packed, one item after another, and unspecified where the item's score is not finite."""

    scores: Tensor  # (items,) the best path's log-score, not normalised; -inf if there is none
    classes: Tensor  # (frames,)
    spans: Tensor  # (labels, 2) each label's first frame and the frame after its last
    confidences: Tensor  # (labels,) its mean softmax probability


def inspect(emissions: Sequence[Tensor]) -> Inspection:
    """Reads every value of a non-empty list of (frames, classes) matrices."""
    return Inspection(*_ops(emissions).ragged_inspect.default(emissions))


def best_paths(emissions: Sequence[Tensor], items: Sequence[Item], norms: Tensor) -> Paths:
    return Paths(*_ops(emissions).ragged_align.default(emissions, *_pack(items), norms))


def log_likelihoods(emissions: Sequence[Tensor], items: Sequence[Item]) -> Tensor:
    """The log of the sum over each item's paths, not normalised; -inf if there are none."""
    totals: Tensor = _ops(emissions).ragged_forward.default(emissions, *_pack(items))
    return totals


def _ops(emissions: Sequence[Tensor]) -> Any:
    if len(emissions) == 0:
        raise ValueError("emissions is an empty list")
    return ops_for(emissions[0], "emissions")


def _pack(items: Sequence[Item]) -> tuple[Tensor, Tensor]:
    labels, table = array("q"), array("q")
    for item in items:
        labels.fromlist(list(item.labels))
        table.fromlist([item.source, len(item.labels), item.blank, item.label_loop])
    return _view(labels), _view(table).view(-1, 4)


def _view(values: "array[int]") -> Tensor:
    return torch.frombuffer(values, dtype=torch.int64) if values else torch.empty(0, dtype=torch.int64, device="cpu")

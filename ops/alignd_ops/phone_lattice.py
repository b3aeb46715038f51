"""Chooses pronunciations and times their phones, for words whose rough places are known. It runs on the CPU."""

from typing import NamedTuple

import torch
from torch import Tensor

from alignd_ops.native import define, ops_for

define(
    "time_phones(Tensor scores, Tensor words, Tensor lengths, Tensor costs, Tensor phones, int pause,"
    " float pause_cost, float skip_cost, float scale, int reach) -> (float, Tensor, Tensor, Tensor, Tensor)"
)


class PhoneLattice(NamedTuple):
    """Words in the order spoken. Time and memory grow with each word's frames × the phones of its pronunciations."""

    words: Tensor  # (words, 3) int32: the first frame that it may take, the one after the last, its pronunciations
    lengths: Tensor  # (pronunciations,) int32: how many phones
    costs: Tensor  # (pronunciations,) float32, taken from the score
    phones: Tensor  # (phones, 3) int32: the classes of each one's three states


class PhonePath(NamedTuple):
    score: float  # of the best path; -inf if there is none, and then the rest is empty
    choices: Tensor  # (words,) which of its pronunciations each has
    spans: Tensor  # (their phones, 2) each one's first frame on the best path, and the frame after its last
    scores: Tensor  # (their phones,) each one's share of `score`
    boundaries: Tensor  # (their phones, 2) float64: the posterior mean of each one's start and end, in frames


def time_phones(
    scores: Tensor,
    lattice: PhoneLattice,
    pause: int,
    *,
    pause_cost: float = 0.0,
    skip_cost: float = torch.inf,
    scale: float = 1.0,
    reach: int = 10,
) -> PhonePath:
    """Aligns three-state phones to `scores`, which is (frames, classes).

    Before and after each word there may be a pause of the class `pause`, at `pause_cost`. A phone's middle state can be
    skipped at `skip_cost`. The means are over the paths whose phones keep within `reach` frames of the best path's,
    each weighted by exp(`scale` × its score).
    """
    host = scores.to("cpu", torch.float32).contiguous()
    score, choices, spans, shares, means = ops_for(host, "scores").time_phones.default(
        host, *lattice, pause, pause_cost, skip_cost, scale, reach
    )
    return PhonePath(score, choices, spans.view(-1, 2), shares, means.view(-1, 2))

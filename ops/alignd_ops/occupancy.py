"""The CTC forward-backward pass."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from alignd_ops import gradients
from alignd_ops.native import Lengths, as_tensor, define, ops_for, real_type


class Occupancies(NamedTuple):
    log_likelihoods: Tensor  # (B,) float64, the log of the sum over all paths; -inf if there are none
    shares: Tensor  # (T, B, V) the share of that sum from the paths that emit each class at each frame


def fake_totals(scores: Tensor, *_: Any) -> Tensor:
    return scores.new_empty(scores.shape[1], dtype=torch.float64)


def fake_occupancies(scores: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return fake_totals(scores), scores.new_empty(scores.shape, dtype=real_type(scores))


CTC_PARAMETERS = (
    "(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, int blank, bool label_loop)"
)

define(f"ctc_forward{CTC_PARAMETERS} -> Tensor", fake_totals)
_occupancies = gradients.define_scored(
    f"ctc_occupancies{CTC_PARAMETERS} -> (Tensor, Tensor)", fake_occupancies, (0,), 1
)


def ctc_occupancies(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    *,
    label_loop: bool = True,
) -> Occupancies:
    """The posterior of each class at each frame, given the target. The arguments are those of `ctc_loss`.

    `log_probs` is (T, B, V). The shares are float32, or float64 for float64 input. They are 0 on padded frames and
    for a sequence whose log-likelihood is not finite. They are also the gradient of the log-likelihoods, and have
    none themselves.
    """
    ops_for(log_probs, "log_probs")
    integers = map(as_tensor, (targets, input_lengths, target_lengths))
    return Occupancies(*_occupancies(log_probs, *integers, blank, label_loop))


def ctc_log_likelihoods(
    log_probs: Tensor, targets: Tensor, frames: Tensor, lengths: Tensor, blank: int, label_loop: bool
) -> Tensor:
    """Those of `ctc_occupancies`, by the forward pass alone unless a gradient is wanted."""
    ops, others = ops_for(log_probs, "log_probs"), (targets, frames, lengths, blank, label_loop)
    if gradients.wanted(log_probs):
        return _occupancies(log_probs, *others)[0]
    totals: Tensor = ops.ctc_forward.default(log_probs, *others)
    return totals

"""The CTC forward-backward pass."""

from typing import NamedTuple

from torch import Tensor

from alignd_ops.ctc import Lengths
from alignd_ops.native import as_tensor, define, ops_for

define(
    "ctc_occupancies(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, int blank,"
    " bool label_loop) -> (Tensor, Tensor)"
)


class Occupancies(NamedTuple):
    log_likelihoods: Tensor  # (B,) float64, the log of the sum over all paths; -inf if there are none
    shares: Tensor  # (T, B, V) the share of that sum from the paths that emit each class at each frame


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
    for a sequence whose log-likelihood is not finite.
    """
    ops = ops_for(log_probs, "log_probs")
    integers = map(as_tensor, (targets, input_lengths, target_lengths))
    return Occupancies(*ops.ctc_occupancies.default(log_probs.detach(), *integers, blank, label_loop))

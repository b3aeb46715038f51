"""CTC whose labels carry real values."""

from typing import Any

import torch
from torch import Tensor

from alignd_ops import gradients
from alignd_ops.ctc import reduce_losses
from alignd_ops.native import Lengths, as_tensor, ops_for, real_type


def _fake(log_probs: Tensor, targets: Tensor, means: Tensor, *others: Any) -> tuple[Tensor, ...]:
    batch, frames = log_probs.shape[0], log_probs.shape[1] if others[-1] else 0
    totals = log_probs.new_empty(batch, dtype=torch.float64)
    return totals, *(tensor.new_empty(batch, frames, tensor.shape[2]) for tensor in (log_probs, means))


_log_likelihoods = gradients.define_scored(
    "custom_ctc(Tensor log_probs, Tensor targets, Tensor means, Tensor values, Tensor input_lengths,"
    " Tensor target_lengths, float sigma, int blank, int plain, bool gradients) -> (Tensor, Tensor, Tensor)",
    _fake,
    places=(0, 2),
    batch_axis=0,
)


def custom_ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    realval: Tensor,
    targets_realval: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    sigma: float = 1.0,
    BLANK: int = 0,
    BLANK_1: int = 0,
    zero_infinity: bool = False,
    *,
    reduction: str = "none",
) -> Tensor:
    """The CTC loss, (B,), where a frame on a label also scores how near its predicted values are to the label's.

    `log_probs` is (B, T, V) and `targets` (B, L) or concatenated. `realval` (B, T, D) holds the means of Gaussians with
    the standard deviation `sigma`, and `targets_realval` (B, L, D) each label's values. The label `BLANK_1` has none.
    Gradients go to `log_probs` and `realval`.

    A sequence with no path has a loss of +inf and gradients of 0, with or without `zero_infinity`.
    """
    ops_for(log_probs, "log_probs")
    reals = {"log_probs": log_probs, "realval": as_tensor(realval), "targets_realval": as_tensor(targets_realval)}
    for name, tensor in reals.items():
        if not tensor.is_floating_point():
            raise ValueError(f"{name} must hold floating-point numbers, not {tensor.dtype}")
    real = torch.promote_types(real_type(log_probs), real_type(reals["realval"]))
    means, values = reals["realval"].to(real).contiguous(), reals["targets_realval"].detach().to(real).contiguous()
    lengths = as_tensor(target_lengths)
    totals, _, _ = _log_likelihoods(
        log_probs.to(real),
        as_tensor(targets),
        means,
        values,
        as_tensor(input_lengths),
        lengths,
        float(sigma),
        BLANK,
        BLANK_1,
        gradients.wanted(log_probs, means),
    )
    return reduce_losses(0 - totals, lengths, reduction).to(real)

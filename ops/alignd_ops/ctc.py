"""Forced alignment and the CTC loss on padded batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import torch
from torch import Tensor

from alignd_ops.native import as_tensor, define, ops_for

Lengths = Tensor | Sequence[int] | int

define(
    "forced_align(Tensor log_probs, Tensor targets, Tensor? input_lengths, Tensor? target_lengths, int blank,"
    " bool label_loop) -> (Tensor, Tensor)"
)
define("merge_tokens(Tensor tokens, Tensor scores, int blank) -> (Tensor, Tensor)")
define(
    "ctc_forward(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, int blank,"
    " bool label_loop) -> Tensor"
)


def forced_align(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths | None = None,
    target_lengths: Lengths | None = None,
    blank: int = 0,
    *,
    label_loop: bool = True,
) -> tuple[Tensor, Tensor]:
    """The best CTC path of each sequence: torchaudio's `forced_align`, for any batch size.

    `log_probs` is (B, T, V) and `targets` (B, L); padding may hold anything. Returns each frame's class and
    log-score, both (B, T), with the blank and 0 on padded frames. Among equally good paths, labels come as late as
    they can. With `label_loop=False`, each label takes exactly one frame.

    Raises ValueError, naming the sequence, if one has no path.
    """
    ops = ops_for(log_probs, "log_probs")
    result: tuple[Tensor, Tensor] = ops.forced_align.default(
        log_probs.detach(),
        as_tensor(targets),
        None if input_lengths is None else as_tensor(input_lengths),
        None if target_lengths is None else as_tensor(target_lengths),
        blank,
        label_loop,
    )
    return result


@dataclass(slots=True)
class TokenSpan:
    """A token, the frames `start` to `end` (exclusive) that it lasts, and its mean score over them."""

    token: int
    start: int
    end: int
    score: float

    def __len__(self) -> int:
        return self.end - self.start


def merge_tokens(tokens: Tensor, scores: Tensor, blank: int = 0) -> list[TokenSpan]:
    """The runs of one class in a path, without the blanks: torchaudio's `merge_tokens`."""
    tokens, scores = as_tensor(tokens).cpu(), as_tensor(scores).detach().cpu()
    spans, means = ops_for(tokens, "tokens").merge_tokens.default(tokens, scores, blank)
    return list(map(TokenSpan, *spans.T.tolist(), means.tolist()))


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
    *,
    label_loop: bool = True,
) -> Tensor:
    """The value of `torch.nn.functional.ctc_loss`, with the same arguments. It has no gradient.

    `log_probs` is (T, B, V) or (T, V). Half-precision input gives a float32 loss. A blank in a target is refused.
    """
    ops = ops_for(log_probs, "log_probs")
    if reduction not in ("none", "mean", "sum"):
        raise ValueError(f"reduction is {reduction!r}; choose from 'none', 'mean' and 'sum'")
    targets, frames, lengths = as_tensor(targets), as_tensor(input_lengths), as_tensor(target_lengths)
    if targets.is_floating_point():
        targets = targets.long()
    batched = log_probs.dim() != 2
    if not batched:
        log_probs, targets = log_probs.unsqueeze(1), targets.reshape(1, -1)
    forward: Any = _ForwardOnly.apply if log_probs.requires_grad else ops.ctc_forward.default
    losses: Tensor = 0 - forward(log_probs, targets, frames, lengths, blank, label_loop)
    if zero_infinity:
        losses = losses.masked_fill(losses == torch.inf, 0)
    if reduction == "mean":
        losses = (losses / lengths.to(losses.device).clamp(min=1)).mean()
    elif reduction == "sum" or not batched:
        losses = losses.sum()
    return losses.to(torch.promote_types(log_probs.dtype, torch.float32))


class _ForwardOnly(torch.autograd.Function):
    """Makes training on the loss an error, where a detached result would quietly learn nothing."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Any:
        return torch.ops.alignd.ctc_forward.default(*arguments)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> NoReturn:
        raise NotImplementedError("alignd_ops.ctc_loss has no gradient; train with torch.nn.functional.ctc_loss")

"""Autograd for the ops whose first result is a (B,) score, and whose others already are its gradients."""

from typing import Any

import torch
from torch import Tensor


def wanted(*tensors: Tensor) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def save_results(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    """A `setup_context`. Only the score is differentiable."""
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*output[1:])
    ctx.arguments = len(inputs)


def saved(ctx: Any) -> tuple[Tensor, ...]:
    """Refuses `create_graph`, where the second derivative would quietly be taken for zero."""
    if torch.is_grad_enabled():
        raise NotImplementedError("alignd's sums over paths have no second derivative, so create_graph must be False")
    tensors: tuple[Tensor, ...] = ctx.saved_tensors
    return tensors


def through_shares(ctx: Any, gradient: Tensor | None, _: Tensor | None) -> tuple[Tensor | None, ...]:
    """The backward of an op from (T, B, V) log-scores to log-likelihoods and occupancies."""
    (shares,) = saved(ctx)
    return None if gradient is None else shares * gradient.to(shares.dtype)[:, None], *[None] * (ctx.arguments - 1)

"""Autograd for the ops whose first result is a (B,) score, and whose others already are its gradients."""

from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.autograd import forward_ad

from alignd_ops.native import define

NO_SECOND_DERIVATIVE = "alignd's sums over paths have no second derivative"


def wanted(*tensors: Tensor) -> bool:
    """Forward mode counts, so that it is refused and not taken for zero."""
    tracked = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    tangents = (forward_ad.unpack_dual(tensor).tangent for tensor in tensors)  # type: ignore[no-untyped-call]
    return tracked or any(tangent is not None for tangent in tangents)


def define_scored(
    schema: str, fake: Callable[..., Any], places: tuple[int, ...], batch_axis: int
) -> Callable[..., tuple[Tensor, ...]]:
    """Defines such an op, and returns a function that calls it. `places` are those of the arguments that the
    gradients belong to, each of which has three axes."""
    name = schema.partition("(")[0]
    shape = [-1 if axis == batch_axis else 1 for axis in range(3)]

    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        ctx.mark_non_differentiable(*output[1:])
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*output[1:], *(inputs[place] for place in places))
        ctx.arguments = len(inputs)

    def backward(ctx: Any, gradient: Tensor | None, *_: Tensor | None) -> tuple[Tensor | None, ...]:
        results: list[Tensor | None] = [None] * ctx.arguments
        if gradient is None:
            return tuple(results)
        saved = ctx.saved_tensors
        for index, place in enumerate(places):
            own = saved[index]
            if torch.is_grad_enabled():
                own = _Final.apply(own, *saved[len(places) :])  # type: ignore[no-untyped-call]
            results[place] = own * gradient.to(own.dtype).view(shape)
        return tuple(results)

    define(schema, fake, backward, setup_context)

    # The same again as a Function, since torch.func cannot use the gradient that is registered for an op.
    class Scored(torch.autograd.Function):
        @staticmethod
        def forward(*arguments: Any) -> Any:
            return getattr(torch.ops.alignd, name).default(*arguments)

    Scored.setup_context, Scored.backward = staticmethod(setup_context), staticmethod(backward)  # type: ignore[method-assign]

    # And for plain eager calls, without the layers that those two need, which take longer than the kernels on a GPU.
    class Eager(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, *arguments: Any) -> Any:
            with torch._C._AutoDispatchBelowAutograd():
                results = Scored.forward(*arguments)
            setup_context(ctx, arguments, results)
            return results

    Eager.backward = staticmethod(backward)  # type: ignore[method-assign]

    def call(*arguments: Any) -> tuple[Tensor, ...]:
        if torch.compiler.is_compiling():
            chosen = Scored.forward
        else:
            chosen = Scored.apply if torch._C._are_functorch_transforms_active() else Eager.apply
        results: tuple[Tensor, ...] = chosen(*arguments)
        return results

    return call


class _Final(torch.autograd.Function):
    """Makes a gradient depend on the op's inputs, so that a second derivative is an error and not zero."""

    @staticmethod
    def forward(gradient: Tensor, *_: Tensor) -> Tensor:
        return gradient.view_as(gradient)

    @staticmethod
    def setup_context(*_: Any) -> None:
        """Nothing needs saving."""

    @staticmethod
    def backward(*_: Any) -> NoReturn:
        raise NotImplementedError(NO_SECOND_DERIVATIVE)

"""Matrix products with fixed weights, in a floating-point type or in int8."""

import functools
from collections.abc import Callable

import torch
from torch import Tensor

Product = Callable[[Tensor], Tensor]
"""From rows × inputs to rows × outputs. No row changes another's result."""

# AVX2 adds pairs of products in 16 bits and saturates: 2 × 255 × 64 fits. CPUs with VNNI could take ±127, but with
# the same weights they give the same results.
_LARGEST_WEIGHT = 64
# After its bytes, a quantised row has its step and its lowest value, in float32.
_ROW_TAIL_BYTES = 8
# oneDNN lays the weights out for products of about this many rows.
_USUAL_ROWS = 512


def product(weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Product:
    """`weight` is outputs × inputs. An int8 product takes and gives float32; the others give their own type."""
    if dtype == torch.int8:
        return Int8Product(weight, bias)
    weight, bias = weight.to(dtype), bias if bias is None else bias.to(dtype)
    return lambda rows: torch.nn.functional.linear(rows.to(dtype), weight, bias)


class Int8Product:
    """Each output's weights have a scale, and each row of the input has its own step and lowest value.

    So a loud frame or an outlier costs only its own row precision, and nothing needs calibrating.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        outputs, inputs = weight.shape
        self._scales = torch.maximum(weight.amax(1), -weight.amin(1)).clamp(min=1e-30) / _LARGEST_WEIGHT
        # Weights of zero meet the rows' tails, which saves copying the rows without them.
        integers = torch.zeros(outputs, inputs + _ROW_TAIL_BYTES, dtype=torch.int8)
        integers[:, :inputs] = (weight / self._scales[:, None]).round_()
        self._packed = torch.ops.onednn.qlinear_prepack(integers, [_USUAL_ROWS, integers.shape[1]])
        self._zero_points = torch.zeros(outputs, dtype=torch.int64)
        self._weight_sums = integers.sum(1, dtype=torch.int32) * self._scales
        self._bias = torch.zeros(outputs) if bias is None else bias

    def __call__(self, rows: Tensor) -> Tensor:
        # This op is meant for embedding tables. It is torch's only one that quantises by rows, and takes one pass.
        quantised = torch.ops.quantized.embedding_bag_byte_prepack(rows.contiguous())
        tails = quantised[:, -_ROW_TAIL_BYTES:].flatten().clone().view(torch.float32).view(-1, 2)
        weights, unscaled = (self._packed, self._scales, self._zero_points), (1.0, 0)
        sums: Tensor = torch.ops.onednn.qlinear_pointwise(
            quantised, *unscaled, *weights, None, *unscaled, torch.float32, "none", [], ""
        )
        steps, lowest = tails.split(1, 1)
        return torch.addcmul(self._bias, sums, steps, out=sums).addcmul_(lowest, self._weight_sums)


@functools.cache
def has_int8() -> bool:
    """Whether this build of torch has the ops that `Int8Product` needs, and they give the right result."""
    rows, weight = torch.arange(64 * 256.0).view(64, 256) % 251, torch.ones(64, 256)
    try:
        return torch.allclose(Int8Product(weight, None)(rows), rows @ weight.T, rtol=0.01)
    except (AttributeError, RuntimeError):
        return False

"""Indexing in which -1 means absent."""

import torch
from torch import Tensor

from alignd_ops.indices import require_indices, require_range


def index_select(src: Tensor, index: Tensor, default_value: float = 0) -> Tensor:
    """`src[index]` for a 1-D or 2-D `src`, where the index -1 gives `default_value`, or for 2-D a row of zeros.

    The gradient is summed into the selected rows, and -1 adds nothing.
    """
    if not isinstance(src, Tensor):
        raise TypeError(f"src must be a torch.Tensor, not {type(src).__name__}")
    if src.dim() not in (1, 2):
        raise ValueError(f"src must be 1-D or 2-D, but has the shape {tuple(src.shape)}")
    require_indices(index, "index")
    filler = _filler(default_value, src.dtype) if src.dim() == 1 else 0
    index = index.to(src.device)
    if torch.compiler.is_compiling():
        torch._assert_async(((index >= -1) & (index < len(src))).all(), "index must be from -1 to len(src) - 1")
    elif require_range(index, "index", -1, len(src) - 1) >= 0:
        return src.index_select(0, index)
    if len(src) == 0:
        src = torch.cat([src, src.new_zeros(1, *src.shape[1:])])
    absent = index < 0
    return src.index_select(0, index.clamp(min=0)).masked_fill_(absent if src.dim() == 1 else absent[:, None], filler)


def _filler(value: float, dtype: torch.dtype) -> float:
    if dtype.is_floating_point or dtype.is_complex:
        return value
    lowest, highest = (0, 1) if dtype == torch.bool else (torch.iinfo(dtype).min, torch.iinfo(dtype).max)
    if not lowest <= value <= highest or value != int(value):
        raise ValueError(f"default_value is {value}, but for {dtype} it must be whole and from {lowest} to {highest}")
    return int(value)

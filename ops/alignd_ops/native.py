"""The way from Python to the registered ops."""

from typing import Any

import torch
from torch import Tensor

from alignd_ops import jit


def ops_for(tensor: Tensor, name: str) -> Any:
    """`torch.ops.alignd`, with the kernels for the device of `tensor` loaded."""
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} must be a torch.Tensor, not {type(tensor).__name__}")
    if tensor.is_cpu:
        jit.load()
    elif tensor.is_cuda:
        jit.load_cuda()
    else:
        raise ValueError(f"{name} is on {tensor.device}, and there are kernels only for the CPU and CUDA")
    return torch.ops.alignd


def is_out_of_memory(error: BaseException) -> bool:
    """Whether an op, ours or torch's, failed for lack of GPU memory. The device still works after that.

    Torch's stable ABI has no way to raise torch.OutOfMemoryError, so ours is a RuntimeError with the same opening.
    """
    openings = ("CUDA out of memory", "CUDA error: out of memory")
    return isinstance(error, torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and str(error).startswith(openings)
    )


def as_tensor(values: Any) -> Tensor:
    return values if isinstance(values, Tensor) else torch.as_tensor(values)

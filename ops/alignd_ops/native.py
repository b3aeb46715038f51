"""The way from Python to the registered ops."""

from typing import Any

import torch
from torch import Tensor

from alignd_ops import jit


def ops_for(tensor: Tensor, name: str) -> Any:
    """`torch.ops.alignd`, with the kernels for the device of `tensor` loaded."""
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} must be a torch.Tensor, not {type(tensor).__name__}")
    if not tensor.is_cpu:
        raise ValueError(f"{name} is on {tensor.device}, and there are kernels only for the CPU")
    jit.load()
    return torch.ops.alignd


def as_tensor(values: Any) -> Tensor:
    return values if isinstance(values, Tensor) else torch.as_tensor(values)

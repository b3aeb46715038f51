"""Checks on tensors of indices, for the functions that are written in plain torch."""

import torch
from torch import Tensor


def require_indices(indices: object, name: str, axes: tuple[int, ...] = (1,)) -> None:
    if not isinstance(indices, Tensor):
        raise TypeError(f"{name} must be a torch.Tensor, not {type(indices).__name__}")
    if indices.dtype not in (torch.int32, torch.int64):
        raise ValueError(f"{name} must be int32 or int64, not {indices.dtype}")
    if indices.dim() not in axes:
        wanted = " or ".join(f"{count}-D" for count in axes)
        raise ValueError(f"{name} must be {wanted}, but has the shape {tuple(indices.shape)}")


def extremes(indices: Tensor) -> tuple[int, int]:
    """The lowest and the highest value. With no values it gives (0, -1), which passes every check of a range."""
    if indices.numel() == 0:
        return 0, -1
    lowest, highest = torch.stack(torch.aminmax(indices)).tolist()
    return lowest, highest


def require_range(indices: Tensor, name: str, first: int, last: int) -> int:
    """Returns the lowest value. `indices` is 1-D."""
    lowest, highest = extremes(indices)
    if lowest < first or highest > last:
        place = int(indices.argmin() if lowest < first else indices.argmax())
        raise ValueError(f"{name}[{place}] is {int(indices[place])}, outside {first} to {last}")
    return lowest

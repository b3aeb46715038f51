"""What every tensor encoding has to check before it takes memory."""

import math
from collections.abc import Sequence

import torch

from alignd.errors import Invalid, check_limit

FIELD = "emissions"
# No data then bounds the tables that kernels keep for each class.
_MOST_CLASSES_WITH_NO_FRAMES = 1 << 24


def bad_tensor(detail: str) -> Invalid:
    return Invalid("bad_tensor", detail, FIELD)


def matrix_shape(shape: Sequence[int], most_frames: int) -> tuple[int, int]:
    if len(shape) == 3 and shape[0] == 1:
        shape = shape[1:]
    if len(shape) != 2 or shape[0] < 0 or not 0 < shape[1] < (1 << 31 if shape[0] else _MOST_CLASSES_WITH_NO_FRAMES):
        advice = "; send several utterances to the /batch route" if len(shape) == 3 else ""
        raise bad_tensor(f"emissions must be frames × classes, not of shape {list(shape[:8])}{advice}")
    check_limit(shape[0], most_frames, "too_many_frames", "frames", FIELD)
    return shape[0], shape[1]


def check_size(shape: Sequence[int], dtype: torch.dtype, given: int) -> None:
    needed = math.prod(shape) * dtype.itemsize
    if given != needed:
        name = str(dtype).removeprefix("torch.")
        raise bad_tensor(f"{shape[0]} × {shape[1]} {name} values take {needed:,} bytes, but there are {given:,}")


def from_bytes(data: bytearray, dtype: torch.dtype, shape: tuple[int, int]) -> torch.Tensor:
    check_size(shape, dtype, len(data))
    return torch.frombuffer(data, dtype=dtype).view(shape) if data else torch.empty(shape, dtype=dtype)

"""NumPy's .npy files of floats. Nothing is ever unpickled."""

import tokenize
from typing import IO

import numpy as np
import torch
from numpy.lib import format as npy

from alignd.formats.matrix import bad_tensor, check_size, matrix_shape

MAGIC = npy.MAGIC_PREFIX
_DTYPES = {"f2": torch.float16, "f4": torch.float32, "f8": torch.float64}


def read_npy(file: IO[bytes], size: int, most_frames: int) -> torch.Tensor:
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        given, by_columns, dtype = read_header(file)
    except (ValueError, TypeError, SyntaxError, LookupError, RecursionError, MemoryError, tokenize.TokenError):
        raise bad_tensor("the .npy file's header cannot be read") from None
    if dtype.str[1:] not in _DTYPES:
        raise bad_tensor(f"the .npy file holds {dtype.name}; it must be float16, float32 or float64")
    shape = matrix_shape([int(length) for length in given], most_frames)
    check_size(shape, _DTYPES[dtype.str[1:]], size - file.tell())
    values = np.empty(shape[0] * shape[1], dtype)
    file.readinto(values)  # type: ignore[attr-defined]
    native = values.astype(dtype.newbyteorder("="), copy=False)
    return torch.from_numpy(native.reshape(shape, order="F" if by_columns else "C")).contiguous()

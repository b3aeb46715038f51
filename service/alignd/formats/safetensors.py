""".safetensors files that hold one tensor, or one named `emissions`."""

from typing import IO

import safetensors
import torch

from alignd.errors import quoted
from alignd.formats.matrix import FIELD, bad_tensor, from_bytes, matrix_shape

_DTYPES = {"F16": torch.float16, "BF16": torch.bfloat16, "F32": torch.float32, "F64": torch.float64}


def is_safetensors(start: bytes) -> bool:
    return start[8:9] == b"{"


def read_safetensors(file: IO[bytes], most_frames: int) -> torch.Tensor:
    try:
        tensors = dict(safetensors.deserialize(file.read()))  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise bad_tensor(f"the .safetensors file cannot be read: {str(error)[:200]}") from None
    if FIELD not in tensors and len(tensors) != 1:
        names = ", ".join(map(quoted, sorted(tensors)[:5]))
        raise bad_tensor(f"the .safetensors file has {len(tensors)} tensors ({names}) and none is named 'emissions'")
    tensor = tensors.get(FIELD) or next(iter(tensors.values()))
    if tensor["dtype"] not in _DTYPES:
        raise bad_tensor(f"the .safetensors file holds {tensor['dtype']}; it must be one of {', '.join(_DTYPES)}")
    return from_bytes(tensor["data"], _DTYPES[tensor["dtype"]], matrix_shape(tensor["shape"], most_frames))

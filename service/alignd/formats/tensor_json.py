"""Emissions within JSON: nested lists, or base64."""

import binascii
from itertools import chain
from typing import Any

import numpy as np
import pybase64
import torch

from alignd.formats.matrix import FIELD, bad_tensor, from_bytes, matrix_shape
from alignd.schemas.base import validate
from alignd.schemas.emissions import EncodedTensor

_NUMBERS = {float, int}
_KINDS = {type(None): "null, which is how JavaScript writes NaN", bool: "a boolean", list: "a list", dict: "an object"}


def read_tensor(value: Any, most_frames: int) -> torch.Tensor:
    if isinstance(value, dict):
        return _read_base64(validate(EncodedTensor, value, FIELD), most_frames)
    if isinstance(value, list):
        return _read_lists(value, most_frames)
    raise bad_tensor("emissions must be nested lists, or an object with dtype, shape and data")


def _read_base64(encoded: EncodedTensor, most_frames: int) -> torch.Tensor:
    shape = matrix_shape(encoded.shape, most_frames)
    try:
        data = _decode(encoded.data)
    except (binascii.Error, ValueError):
        raise bad_tensor("emissions.data is not base64") from None
    return from_bytes(data, getattr(torch, encoded.dtype), shape)


def _decode(text: str) -> bytearray:
    try:
        return pybase64.b64decode_as_bytearray(text, validate=True)
    except binascii.Error:  # many encoders break lines
        return pybase64.b64decode_as_bytearray("".join(text.split()), validate=True)


def _read_lists(rows: list[Any], most_frames: int) -> torch.Tensor:
    shape: list[int] = []
    inner: Any = rows
    while isinstance(inner, list):
        shape.append(len(inner))
        inner = inner[0] if inner else None
    _, classes = matrix_shape(shape, most_frames)
    rows = rows[0] if len(shape) == 3 else rows
    for frame, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != classes:
            has = f"has {len(row)} values" if isinstance(row, list) else "is not a list"
            raise bad_tensor(f"frame {frame} {has}, but frame 0 has {classes}")
    if not _NUMBERS.issuperset(map(type, chain.from_iterable(rows))):
        _check_values(rows)
    try:
        wide = np.array(rows, np.float64)
    except OverflowError:
        raise bad_tensor("a value is too large for float64") from None
    # Lists made from float32 give the result that their base64 would, and others lose nothing.
    with np.errstate(over="ignore"):
        narrow = wide.astype(np.float32)
    return torch.from_numpy(narrow if np.array_equal(narrow, wide) else wide)


def _check_values(rows: list[list[Any]]) -> None:
    for frame, row in enumerate(rows):
        for column, value in enumerate(row):
            if type(value) not in _NUMBERS and value != "-inf":
                kind = _KINDS.get(type(value), "a string")
                raise bad_tensor(f'frame {frame}, class {column} is {kind}; a value must be a number or "-inf"')

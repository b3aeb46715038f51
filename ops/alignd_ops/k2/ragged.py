"""Nested lists of uneven lengths, held as flat values and a shape."""

import itertools
import json
import re
from typing import Any

import torch
from torch import Tensor

from alignd_ops.k2.shape import Device, RaggedShape, all_splits, take_rows, unchecked_shape
from alignd_ops.native import define, ops_for

define(
    "ragged_argsort(Tensor values, Tensor row_splits, bool descending) -> Tensor",
    fake=lambda values, *_: values.new_empty(values.shape, dtype=torch.int32),
)


class RaggedTensor:
    """Made from nested lists, text such as "[ [1 2] [] ]", a tensor of two or more axes, or a shape and its values.

    Whole numbers become int32 and others float32, unless `dtype` is given. Tensors keep their type and memory.
    """

    def __init__(
        self,
        data: "list[Any] | str | Tensor | RaggedShape",
        value: Tensor | torch.dtype | None = None,
        device: Device | None = None,
        *,
        dtype: torch.dtype | None = None,
    ) -> None:
        if isinstance(value, torch.dtype):  # k2 takes either in second place
            value, dtype = None, value
        if isinstance(data, RaggedShape) != isinstance(value, Tensor):
            raise TypeError("a RaggedShape needs a tensor of values, and nothing else takes one")
        if isinstance(data, RaggedShape) and value is not None:
            if value.shape != (data.numel(),):
                raise ValueError(f"the shape holds {data.numel()} values, but they are {tuple(value.shape)}")
            shape, values = data, value
        elif isinstance(data, Tensor):
            shape, values = _regular_shape(data.shape), data.flatten()
        else:
            shape, values = _read_lists(_read_text(data) if isinstance(data, str) else data, dtype)
        self._values = values.to(device=device, dtype=dtype)
        self._shape = shape.to(self._values.device)

    @property
    def values(self) -> Tensor:
        return self._values

    @property
    def shape(self) -> RaggedShape:
        return self._shape

    @property
    def dtype(self) -> torch.dtype:
        return self._values.dtype

    @property
    def device(self) -> torch.device:
        return self._values.device

    @property
    def dim0(self) -> int:
        return self._shape.dim0

    @property
    def num_axes(self) -> int:
        return self._shape.num_axes

    def numel(self) -> int:
        return len(self._values)

    def tolist(self) -> list[Any]:
        items: list[Any] = self._values.tolist()
        for splits in reversed(all_splits(self._shape)):
            items = [items[begin:end] for begin, end in itertools.pairwise(splits.tolist())]
        return items

    def to(self, device_or_dtype: Device | torch.dtype) -> "RaggedTensor":
        return RaggedTensor(self._shape, self._values.to(device_or_dtype))

    def clone(self) -> "RaggedTensor":
        return RaggedTensor(self._shape, self._values.clone())

    def sort_(self, descending: bool = False, need_new2old_indexes: bool = False) -> Tensor | None:
        """Sorts each innermost list in place; equal values keep their order, and NaN counts as the highest.

        If asked, returns the int32 places in the flat values for which `new[i] = old[new2old[i]]`.
        """
        argsort = _argsort_natively if self._values.is_cpu else _argsort_in_torch
        new2old = argsort(self._values.detach(), self._shape.row_splits(self.num_axes - 1), descending)
        self._values.copy_(self._values.index_select(0, new2old))
        return new2old if need_new2old_indexes else None

    def __len__(self) -> int:
        return self.dim0

    def __getitem__(self, row: int) -> "Tensor | RaggedTensor":
        """A copy of one item of axis 0."""
        shape, places = take_rows(self._shape, torch.tensor([range(self.dim0)[row]], device=self.device))
        values = self._values[places]
        return values if self.num_axes == 2 else RaggedTensor(unchecked_shape(all_splits(shape)[1:]), values)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RaggedTensor):
            return NotImplemented
        return self._shape == other._shape and torch.equal(self._values, other._values.to(self.device))

    def __repr__(self) -> str:
        return f"RaggedTensor({self.tolist()}, dtype={self.dtype})"


def _argsort_natively(values: Tensor, row_splits: Tensor, descending: bool) -> Tensor:
    wide = values.double() if values.is_floating_point() else values.long()
    order: Tensor = ops_for(wide, "values").ragged_argsort.default(wide, row_splits, descending)
    return order


def _argsort_in_torch(values: Tensor, row_splits: Tensor, descending: bool) -> Tensor:
    by_value = values.argsort(stable=True, descending=descending)
    lists = torch.repeat_interleave(row_splits.diff(), output_size=len(values))
    return by_value[lists[by_value].argsort(stable=True)].int()


def _regular_shape(sizes: torch.Size) -> RaggedShape:
    if len(sizes) < 2:
        raise ValueError(f"a ragged tensor has at least two axes, but the tensor has the shape {tuple(sizes)}")
    return RaggedShape(*(torch.arange(sizes[:axis].numel() + 1) * sizes[axis] for axis in range(1, len(sizes))))


def _read_text(text: str) -> Any:
    try:
        return json.loads(re.sub(r"(?<=[^\s,\[])\s+(?=[^\s,\]])|(?<=\])(?=\[)", ",", text))
    except json.JSONDecodeError:
        raise ValueError(f"{text!r} is not nested lists of numbers") from None


def _read_lists(items: Any, dtype: torch.dtype | None) -> tuple[RaggedShape, Tensor]:
    if not isinstance(items, list | tuple):
        raise TypeError(f"a RaggedTensor cannot be made from a {type(items).__name__}")
    splits: list[list[int]] = []
    while not splits or (items and isinstance(items[0], list | tuple)):
        if not all(isinstance(item, list | tuple) for item in items):
            raise ValueError("a ragged tensor is a list of lists, with all its values at one depth")
        splits.append([0, *itertools.accumulate(map(len, items))])
        items = list(itertools.chain.from_iterable(items))
    kinds = set(map(type, items))
    if kinds & {list, tuple}:
        raise ValueError("a ragged tensor is a list of lists, with all its values at one depth")
    if dtype is None:
        dtype = torch.float32 if kinds - {int} and torch.tensor(items).is_floating_point() else torch.int32
    try:
        return RaggedShape(*splits), torch.tensor(items, dtype=dtype)
    except RuntimeError as error:
        raise ValueError(f"the values do not fit {dtype}: {error}") from None

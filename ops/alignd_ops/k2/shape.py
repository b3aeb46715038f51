"""The shape of nested lists of uneven lengths."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from alignd_ops.indices import require_indices

Device = torch.device | str


def splits_of(sizes: Tensor) -> Tensor:
    """Where each of some rows begins, and then where the last ends."""
    return F.pad(sizes.cumsum(0), (1, 0)).int()


def spans(starts: Tensor, sizes: Tensor) -> Tensor:
    """The ranges of `sizes` numbers from `starts`, one after another."""
    shifts = (starts - splits_of(sizes)[:-1]).repeat_interleave(sizes)
    return shifts + torch.arange(len(shifts), dtype=shifts.dtype, device=shifts.device)


class RaggedShape:
    """Takes the row splits of axis 1, 2 and so on: `RaggedShape([0, 3, 3, 5])` is three lists, of 3, 0 and 2 values."""

    def __init__(self, *row_splits: Tensor | Sequence[int]) -> None:
        if not row_splits:
            raise ValueError("a ragged shape needs the row splits of at least one axis")
        self._splits: list[Tensor] = []
        for axis, given in enumerate(row_splits, 1):
            splits = torch.as_tensor(given)
            require_indices(splits, f"row_splits({axis})")
            if len(splits) == 0 or splits[0] != 0 or int(splits[-1]) >= 2**31 or (splits.diff() < 0).any():
                raise ValueError(f"row_splits({axis}) must begin at 0, never fall and fit int32, but is {splits}")
            if self._splits and len(splits) != self.numel() + 1:
                raise ValueError(
                    f"row_splits({axis}) has {len(splits)} values for {self.numel()} rows; it needs one more"
                )
            self._splits.append(splits.to(self.device if self._splits else splits.device, torch.int32).contiguous())

    @property
    def num_axes(self) -> int:
        return len(self._splits) + 1

    @property
    def dim0(self) -> int:
        return len(self._splits[0]) - 1

    @property
    def device(self) -> torch.device:
        return self._splits[0].device

    def numel(self) -> int:
        return int(self._splits[-1][-1])

    def tot_size(self, axis: int) -> int:
        """The number of items on an axis, over all lists."""
        return self.dim0 if axis == 0 else int(self.row_splits(axis)[-1])

    def row_splits(self, axis: int) -> Tensor:
        """For each item of the axis before, its first item on `axis`; then their number."""
        if not 1 <= axis < self.num_axes:
            raise ValueError(f"axis is {axis}, outside 1 to {self.num_axes - 1}")
        return self._splits[axis - 1]

    def row_ids(self, axis: int) -> Tensor:
        """For each item of `axis`, the item of the axis before that holds it."""
        return torch.repeat_interleave(self.row_splits(axis).diff())

    def to(self, device: Device) -> "RaggedShape":
        return unchecked_shape([splits.to(device) for splits in self._splits])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RaggedShape):
            return NotImplemented
        return self.num_axes == other.num_axes and all(map(torch.equal, self._splits, other.to(self.device)._splits))

    def __repr__(self) -> str:
        return f"RaggedShape({', '.join(str(splits.tolist()) for splits in self._splits)})"


def unchecked_shape(splits: list[Tensor]) -> RaggedShape:
    shape = RaggedShape.__new__(RaggedShape)
    shape._splits = splits
    return shape


def all_splits(shape: RaggedShape) -> list[Tensor]:
    return shape._splits


def take_rows(shape: RaggedShape, rows: Tensor) -> tuple[RaggedShape, Tensor]:
    """The shape of some items of axis 0, and the places of their values."""
    taken = []
    for splits in shape._splits:
        starts = splits[rows]
        sizes = splits[rows + 1] - starts
        taken.append(splits_of(sizes))
        rows = spans(starts, sizes)
    return unchecked_shape(taken), rows


def join_shapes(shapes: Sequence[RaggedShape]) -> RaggedShape:
    """Concatenates along axis 0."""
    axes = zip(*map(all_splits, shapes), strict=True)
    return unchecked_shape([splits_of(torch.cat([splits.diff() for splits in axis])) for axis in axes])

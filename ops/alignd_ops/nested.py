"""Gathers, selects and scatters every tensor of a nested structure at once, as a beam search does with its state.

A structure is one of torch's pytrees: dicts, lists, tuples and registered classes. None, Python scalars, strings and
0-d tensors pass through. All three functions are differentiable.
"""

import numbers
from collections.abc import Callable
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils import _pytree as pytree

from alignd_ops.indices import extremes, require_indices

__all__ = ["gather_nested", "masked_scatter_nested", "masked_select_nested"]

Structure = TypeVar("Structure")


def gather_nested(s: Structure, *, indices: Tensor) -> Structure:
    """`leaf[indices]` for indices (N,), and `leaf[b, indices[b, k]]` for indices (B, K). They may repeat."""
    require_indices(indices, "indices", (1, 2))
    compiling = torch.compiler.is_compiling()
    lowest, highest = (0, -1) if compiling else extremes(indices)
    axis = indices.dim() - 1

    def gather(leaf: Tensor, place: str) -> Tensor:
        if leaf.dim() <= axis or leaf.shape[:axis] != indices.shape[:axis]:
            raise _misfit("s" + place, leaf, f"indices of the shape {tuple(indices.shape)}")
        size = leaf.shape[axis]
        if lowest < -size or highest >= size:
            raise _misfit("s" + place, leaf, f"the index {highest if highest >= size else lowest}")
        rows = indices.to(leaf.device)
        # Copying whole rows is quicker than indexing, but knows no negative indices.
        whole_rows = not compiling and lowest >= 0 and leaf.is_contiguous()
        if axis == 0:
            return leaf.index_select(0, rows) if whole_rows else leaf[rows]
        batch = torch.arange(len(rows), device=leaf.device)[:, None]
        if not whole_rows:
            return leaf[batch, rows]
        return leaf.flatten(0, 1).index_select(0, (batch * size + rows).flatten()).view(*rows.shape, *leaf.shape[2:])

    return _map(gather, s)


def masked_select_nested(s: Structure, *, mask: Tensor) -> Structure:
    """`leaf[mask]`: the leading axes, which are those of the mask, become one with a row for each true entry."""
    _require_mask(mask)
    rows = mask.flatten().nonzero().squeeze(1)
    return _map(lambda leaf, place: _flatten("s" + place, leaf, mask).index_select(0, rows.to(leaf.device)), s)


def masked_scatter_nested(s: Structure, backup: Structure, *, mask: Tensor) -> Structure:
    """A new structure with row k of `s` at the k-th true entry of the mask, and `backup` elsewhere.

    Where a later axis differs in size, the shorter side is extended with zeros. What passes through comes from `s`.
    """
    _require_mask(mask)
    new, old = (dict(_places(structure)) for structure in (s, backup))
    for place in (*new, *old):
        if place not in new or place not in old:
            has, lacks = ("s", "backup") if place in new else ("backup", "s")
            raise ValueError(f"{has}{place} has no counterpart in {lacks}")
        if _is_mapped(new[place], "s" + place) != _is_mapped(old[place], "backup" + place):
            raise ValueError(f"only one of s{place} and backup{place} is a tensor with axes")
    flat = mask.flatten()
    count = flat.sum()
    chosen = None if torch.compiler.is_compiling() else int(count)
    # Rows of the backup followed by s.
    rows = torch.where(flat, flat.cumsum(0) + (len(flat) - 1), torch.arange(len(flat), device=mask.device))

    def scatter(leaf: Tensor, place: str) -> Tensor:
        whole = old[place]
        rest = _flatten("backup" + place, whole, mask)
        if chosen is None:
            torch._assert_async(count == len(leaf), "s must have a row for each true entry of the mask")
        elif len(leaf) != chosen:
            raise _misfit("s" + place, leaf, f"a mask with {chosen} true entries")
        if leaf.dim() != rest.dim():
            raise _misfit("s" + place, leaf, f"a backup of the shape {tuple(whole.shape)} and a {mask.dim()}-D mask")
        sizes = [max(pair) for pair in zip(leaf.shape[1:], rest.shape[1:], strict=True)]
        both = torch.cat([_extend(rest, sizes), _extend(leaf, sizes)])
        return both.index_select(0, rows.to(both.device)).view(*mask.shape, *sizes)

    return _map(scatter, s)


def _places(structure: Any) -> list[tuple[str, Any]]:
    return [(pytree.keystr(path), leaf) for path, leaf in pytree.tree_flatten_with_path(structure)[0]]


def _is_mapped(leaf: Any, place: str) -> bool:
    """Other objects are refused: one that hid a tensor would be left in the old order."""
    if isinstance(leaf, Tensor):
        return leaf.dim() > 0
    if leaf is None or isinstance(leaf, numbers.Number | str | bytes):
        return False
    raise TypeError(f"{place} is a {type(leaf).__name__}, not a tensor, a scalar or one of torch's pytrees")


def _map(function: Callable[[Tensor, str], Tensor], s: Structure) -> Structure:
    def visit(path: pytree.KeyPath, leaf: Any) -> Any:
        place = pytree.keystr(path)
        return function(leaf, place) if _is_mapped(leaf, "s" + place) else leaf

    mapped: Structure = pytree.tree_map_with_path(visit, s)
    return mapped


def _misfit(place: str, leaf: Tensor, other: str) -> ValueError:
    return ValueError(f"{place} has the shape {tuple(leaf.shape)}, which does not fit {other}")


def _require_mask(mask: Tensor) -> None:
    if not isinstance(mask, Tensor):
        raise TypeError(f"mask must be a torch.Tensor, not {type(mask).__name__}")
    if mask.dtype != torch.bool or mask.dim() == 0:
        raise ValueError(f"mask must be bool and have axes, but is {mask.dtype} of the shape {tuple(mask.shape)}")


def _flatten(place: str, leaf: Tensor, mask: Tensor) -> Tensor:
    if leaf.shape[: mask.dim()] != mask.shape:
        raise _misfit(place, leaf, f"a mask of the shape {tuple(mask.shape)}")
    return leaf.flatten(0, mask.dim() - 1)


def _extend(rows: Tensor, sizes: list[int]) -> Tensor:
    missing = [size - own for size, own in zip(sizes, rows.shape[1:], strict=True)]
    return F.pad(rows, [end for count in missing[::-1] for end in (0, count)]) if any(missing) else rows

"""Edit distances from a growing prefix to a reference, for beam searches and optimal completion distillation.

`a` (B, N) and `b` (B, M) are padded integers, with lengths (B,). The *row* of a prefix p is its distance to b[:j] for
each j from 0 to b_len, and is padded to M + 1 by repeating the last of these. All results are int32.
"""

from numbers import Integral

import torch
from torch import Tensor

from alignd_ops.edit import edit_distance
from alignd_ops.native import as_tensor, define, ops_for

_STEP = "Tensor last_row, Tensor a, Tensor a_n, Tensor a_ended, Tensor b, Tensor b_len"

define(
    "edit_rows(Tensor a, Tensor a_len, Tensor b, Tensor b_len) -> Tensor",
    fake=lambda a, a_len, b, b_len: a.new_empty(a.shape[0], b.shape[-1] + 1, dtype=torch.int32),
)
define(f"edit_step({_STEP}) -> Tensor", fake=lambda row, *_: row.new_empty(row.shape, dtype=torch.int32))
define(
    f"edit_reduce({_STEP}, bool optimal_completion, int? blank) -> Tensor",
    fake=lambda row, a, *_: row.new_empty(row.shape[0], a.shape[-1], dtype=torch.int32),
)


def optimal_completion_edit_distance(a: Tensor, a_len: Tensor, b: Tensor, b_len: Tensor) -> Tensor:
    """The least distance to `b` that any continuation of `a` can reach, (B,)."""
    return _rows(a, a_len, b, b_len).amin(1)


def optimal_completion_edit_distance_per_successor(
    a: Tensor, a_len: Tensor, b: Tensor, b_len: Tensor, successors: Tensor | int
) -> Tensor:
    """`optimal_completion_edit_distance` of `a` followed by each of `successors`, (B, K).

    `successors` is (K,), or the number K for 0 to K - 1.
    """
    rows = _rows(a, a_len, b, b_len)
    symbols = _successors(successors, rows, shared_only=True)
    return next_edit_distance_reduce(rows, symbols, a_len, False, b, b_len, optimal_completion=True)


def next_edit_distance_row(
    last_row: Tensor, a: Tensor, a_n: Tensor | int, a_ended: Tensor | bool, b: Tensor, b_len: Tensor
) -> Tensor:
    """The rows, (B, M + 1), after one more symbol `a` (B,). The first `last_row` is 0 to M for every sequence.

    `a_n` counts the symbols before this one. Where `a_ended` is true the row stays as it is. Each of the two is one
    value for the batch, or (B,).
    """
    step = ops_for(last_row, "last_row").edit_step.default
    rows: Tensor = step(last_row, *_tensors(last_row, a, a_n, a_ended, b, b_len))
    return rows


def next_edit_distance_reduce(
    last_row: Tensor,
    a: Tensor,
    a_n: Tensor | int,
    a_ended: Tensor | bool,
    b: Tensor,
    b_len: Tensor,
    optimal_completion: bool = False,
    a_blank_idx: int | None = None,
) -> Tensor:
    """For each candidate in `a`, (B, K) or (1, K), the distance to `b` after `next_edit_distance_row`: (B, K).

    With `optimal_completion` it is the least of that row instead. The candidate `a_blank_idx` leaves the row as it is.
    """
    reduce = ops_for(last_row, "last_row").edit_reduce.default
    results: Tensor = reduce(last_row, *_tensors(last_row, a, a_n, a_ended, b, b_len), optimal_completion, a_blank_idx)
    return results


def edit_distance_via_next_edit_distance_row(
    a: Tensor, a_len: Tensor, b: Tensor, b_len: Tensor, optimal_completion: bool = False, full_row_output: bool = False
) -> Tensor:
    """What stepping through `a` gives: the distance (B,), the optimal completion's (B,), or the row (B, M + 1)."""
    if optimal_completion and full_row_output:
        raise ValueError("optimal_completion and full_row_output cannot be combined")
    if full_row_output:
        return _rows(a, a_len, b, b_len)
    return (optimal_completion_edit_distance if optimal_completion else edit_distance)(a, a_len, b, b_len)


def optimal_completion_edit_distance_per_successor_via_next_edit_distance(
    a: Tensor, a_len: Tensor, b: Tensor, b_len: Tensor, successors: Tensor | int
) -> Tensor:
    """`optimal_completion_edit_distance_per_successor`, but a sequence shorter than N has ended and takes no successor.

    `successors` is (B, K), (1, K), or the number K for 0 to K - 1.
    """
    rows = _rows(a, a_len, b, b_len)
    symbols = _successors(successors, rows, shared_only=False)
    ended = as_tensor(a_len).long() < a.shape[1]
    return next_edit_distance_reduce(rows, symbols, a_len, ended, b, b_len, optimal_completion=True)


def _rows(a: Tensor, a_len: Tensor, b: Tensor, b_len: Tensor) -> Tensor:
    rows: Tensor = ops_for(a, "a").edit_rows.default(a, as_tensor(a_len), as_tensor(b), as_tensor(b_len))
    return rows


def _tensors(place: Tensor, *values: Tensor | int) -> list[Tensor]:
    """A number is filled in on the device: that needs no copy, and torch.compile does not take it for a constant."""
    return [
        place.new_full((), value, dtype=torch.int64) if isinstance(value, int) else as_tensor(value) for value in values
    ]


def _successors(given: Tensor | int, rows: Tensor, shared_only: bool) -> Tensor:
    """As the candidates of `next_edit_distance_reduce`."""
    if isinstance(given, Integral):
        if given < 0:
            raise ValueError(f"successors is {given}, but a number of symbols cannot be negative")
        return torch.arange(given, device=rows.device)[None]
    symbols, batch = as_tensor(given), rows.shape[0]
    if symbols.numel() > 0 and (symbols.is_floating_point() or symbols.dtype == torch.bool):
        raise ValueError("successors must hold integers")
    if shared_only and symbols.dim() == 1:
        return symbols[None]
    if not shared_only and symbols.dim() == 2 and symbols.shape[0] in (1, batch):
        return symbols
    shapes = "(K,)" if shared_only else f"(1, K) or ({batch}, K)"
    raise ValueError(f"successors must be a number or have the shape {shapes}, but has {tuple(symbols.shape)}")

"""The edit distance ops against RETURNN's, which compile for about a minute each on first use."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from returnn.torch.util import native_op

from alignd_ops import edit_rows
from benchmarks.workloads import Workload

PAIRS, TOKENS = 1000, 100


def workloads() -> Iterator[Workload]:
    size = f"{PAIRS:,} pairs of {TOKENS} tokens"
    for symbols in (32, 10_000):
        yield _workload(f"Edit distance, {size}, {symbols:,} symbols", "edit_distance", 20, *_pairs(symbols))
    for symbols in (32, 1000):
        yield _workload(
            f"Optimal completion per successor, {size}, {symbols:,} symbols",
            "optimal_completion_edit_distance_per_successor",
            10,
            *_pairs(symbols),
            torch.arange(symbols, dtype=torch.int32),
        )
    a, a_len, b, b_len = _pairs(32)
    rows = edit_rows.edit_distance_via_next_edit_distance_row(a, a_len // 2, b, b_len, full_row_output=True)
    step = rows, a[:, TOKENS // 2].contiguous(), a_len // 2, torch.zeros(PAIRS, dtype=torch.bool), b, b_len
    yield _workload(f"Next edit distance row, {size}", "next_edit_distance_row", 1.5, *step)


def _pairs(symbols: int) -> tuple[torch.Tensor, ...]:
    """Unrelated, so that neither a common start nor a narrow band helps."""
    a, b = torch.randint(symbols, (2, PAIRS, TOKENS), generator=torch.Generator().manual_seed(0), dtype=torch.int32)
    lengths = torch.full((PAIRS,), TOKENS, dtype=torch.int32)
    return a, lengths, b, lengths


def _workload(name: str, op: str, target: float, *arguments: Any) -> Workload:
    ours, theirs = (partial(getattr(module, op), *arguments) for module in (edit_rows, native_op))
    return Workload(name, f"RETURNN {op}", target, ours, theirs, torch.testing.assert_close)

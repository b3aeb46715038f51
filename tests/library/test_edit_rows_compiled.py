"""The edit distance ops under torch's own checks and its compiler."""

import pytest
import torch

from alignd_ops import edit_rows as ops
from alignd_ops.native import ops_for


def draw(batch, n, m):
    generator = torch.Generator().manual_seed(batch)
    a, b = (torch.randint(4, (batch, width), generator=generator) for width in (n, m))
    return a, n - torch.arange(batch) % 2, b.int(), m - torch.arange(batch) % 3


@pytest.mark.parametrize("name", ["edit_distance", "edit_rows", "edit_step", "edit_reduce"])
def test_opcheck(name):
    pairs = a, a_len, b, b_len = draw(3, 4, 5)
    rows = torch.arange(6).expand(3, -1)
    arguments = {
        "edit_step": (rows, a[:, 0], torch.tensor(0), a_len == 3, b, b_len),
        "edit_reduce": (rows, a[:1], a_len, a_len == 3, b, b_len, True, 2),
    }
    torch.library.opcheck(getattr(ops_for(a, "a"), name).default, arguments.get(name, pairs))


def everything(a, a_len, b, b_len, count):
    pairs = a, a_len, b, b_len
    rows = ops.edit_distance_via_next_edit_distance_row(*pairs, full_row_output=True)
    return [
        ops.edit_distance(*pairs),
        ops.optimal_completion_edit_distance(*pairs),
        ops.optimal_completion_edit_distance_per_successor(*pairs, count),
        ops.optimal_completion_edit_distance_per_successor(*pairs, a[0]),
        ops.optimal_completion_edit_distance_per_successor_via_next_edit_distance(*pairs, a),
        ops.next_edit_distance_row(rows, a[:, 0], count, a_len == 4, b, b_len),
        ops.next_edit_distance_reduce(rows, a, a_len, False, b, b_len, a_blank_idx=1),
    ]


def test_one_compiled_graph_serves_every_size_and_step():
    compiled = torch.compile(everything, fullgraph=True, dynamic=True, backend="aot_eager")
    for index, (batch, n, m, count) in enumerate([(3, 4, 5, 6), (7, 9, 8, 2)]):
        arguments = *draw(batch, n, m), count
        with torch.compiler.set_stance("fail_on_recompile" if index else "default"), torch.autocast("cpu"):
            torch.testing.assert_close(compiled(*arguments), everything(*arguments))

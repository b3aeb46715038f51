"""RaggedTensor.sort_."""

import itertools

import pytest
import torch

from alignd_ops import k2


@pytest.fixture(params=["native", "torch"], autouse=True)
def method(request, monkeypatch):
    """The way that GPUs take is tested on the CPU too."""
    if request.param == "torch":
        monkeypatch.setattr(k2.ragged, "_argsort_natively", k2.ragged._argsort_in_torch)


def test_sorting_in_place():
    ragged = k2.RaggedTensor([[4, 9, 4], [], [1, 7]])
    values = ragged.values
    assert ragged.sort_(descending=True, need_new2old_indexes=True).tolist() == [1, 0, 2, 4, 3]
    assert ragged.tolist() == [[9, 4, 4], [], [7, 1]]
    assert ragged.sort_() is None and values.tolist() == [4, 4, 9, 1, 7]
    assert k2.RaggedTensor([[], []]).sort_(need_new2old_indexes=True).tolist() == []


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64, torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("descending", [False, True])
def test_sorting_is_stable(rng, device, dtype, descending):
    lists = [
        [rng.integers(-3, 3, rng.choice([0, 1, 5, 16, 17, 33, 99])).tolist() for _ in range(n)] for n in (3, 0, 19)
    ]
    ragged = k2.RaggedTensor(lists, dtype=dtype, device=device)
    old, bounds = ragged.values.tolist(), itertools.pairwise(ragged.shape.row_splits(2).tolist())
    new2old = ragged.sort_(descending, need_new2old_indexes=True)
    assert new2old.dtype == torch.int32
    assert new2old.tolist() == [i for x in bounds for i in sorted(range(*x), key=old.__getitem__, reverse=descending)]
    assert ragged.tolist() == [[sorted(row, reverse=descending) for row in rows] for rows in lists]


@pytest.mark.parametrize(
    "values, dtype, ascending, descending",
    [
        (
            [0.0, torch.nan, -0.0, torch.inf, -torch.inf, -torch.nan],
            torch.float32,
            [4, 0, 2, 3, 1, 5],
            [1, 5, 3, 0, 2, 4],
        ),
        ([2**63 - 1, -(2**63), 2**63 - 2], torch.int64, [1, 2, 0], [0, 2, 1]),
    ],
)
def test_extreme_values(values, dtype, ascending, descending):
    orders = [k2.RaggedTensor([values], dtype=dtype).sort_(flag, True).tolist() for flag in (False, True)]
    assert orders == [ascending, descending]

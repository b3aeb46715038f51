"""Rows of edit distances, the steps between them and their reductions."""

import itertools
import re

import numpy as np
import pytest
import torch

from alignd_ops import edit_rows as ops
from tests.ops import golden, oracles
from tests.ops.test_edit_tokens import mutated, padded

OPS = [
    "edit_distance",
    "optimal_completion_edit_distance",
    "optimal_completion_edit_distance_per_successor",
    "next_edit_distance_row",
    "next_edit_distance_reduce",
    "edit_distance_via_next_edit_distance_row",
    "optimal_completion_edit_distance_per_successor_via_next_edit_distance",
]
per_successor, per_successor_or_ended = (getattr(ops, name) for name in OPS if "successor" in name)
INT32 = np.iinfo(np.int32)


def whole_rows(*arguments):
    return ops.edit_distance_via_next_edit_distance_row(*arguments, full_row_output=True)


def as_arguments(pairs, device, dtype=torch.int64):
    return [tensor for side in zip(*pairs, strict=True) for tensor in padded(side, device, dtype)]


def assert_equal(found, expected, device):
    assert (found.dtype, found.device.type) == (torch.int32, device.type)
    assert found.tolist() == expected


@pytest.mark.parametrize("integers", [torch.int32, torch.int64], ids=str)
@pytest.mark.parametrize("case", golden.cases(*OPS))
def test_golden(device, case, integers):
    case.check(out=getattr(ops, case.op)(**case.arguments(device, integers)))


def test_optimal_completions_are_the_best_of_all_continuations(device):
    strings = [list(string) for length in range(4) for string in itertools.product(range(2), repeat=length)]
    pairs = list(itertools.product(strings, strings))

    def best(a, b):
        return min(oracles.distance(a + rest, b) for rest in strings)

    a, a_len, b, b_len = as_arguments(pairs, device)
    now, after = [best(*pair) for pair in pairs], [[best([*a, c], b) for c in range(3)] for a, b in pairs]
    assert_equal(ops.optimal_completion_edit_distance(a, a_len, b, b_len), now, device)
    assert_equal(per_successor(a, a_len, b, b_len, 3), after, device)
    unless_ended = [row if len(a) == 3 else [least] * 3 for (a, _), least, row in zip(pairs, now, after, strict=True)]
    assert_equal(per_successor_or_ended(a[:, :3], a_len, b, b_len, 3), unless_ended, device)


# The symbols differ in one, two and all of their ten-bit digits, and some of them in only the highest.
@pytest.mark.parametrize("symbols", [[7, 8, 1023], [5, 6, 1029, 1030], [-1, 0, 2**20, 2**32, -(2**63), 2**63 - 1]])
def test_rows_at_sizes_around_a_stripe(rng, device, symbols):
    sizes = [0, 1, 17, 64, 65, 128, 129, 257]
    pairs = [(rng.choice(symbols, n), rng.choice(symbols, m)) for n in sizes[::2] for m in sizes]
    tokens = rng.integers(2, size=700)
    pairs.append((np.take(symbols, mutated(rng, tokens, 0.1, 3)), np.take(symbols, tokens)))
    arguments = as_arguments(pairs, device)
    rows = [oracles.row(a, b, arguments[2].shape[1]) for a, b in pairs]
    assert_equal(whole_rows(*arguments), rows, device)
    assert_equal(ops.edit_distance_via_next_edit_distance_row(*arguments), [row[-1] for row in rows], device)
    least = ops.edit_distance_via_next_edit_distance_row(*arguments, optimal_completion=True)
    assert_equal(least, [min(row) for row in rows], device)


def test_stepping_through_a_gives_its_row(rng, device):
    pairs = [(rng.integers(3, size=n), rng.integers(3, size=m)) for n, m in [(0, 4), (9, 0), (20, 70), (13, 33)]]
    a, a_len, b, b_len = as_arguments(pairs, device)
    rows = torch.arange(b.shape[1] + 1, device=device).expand(len(pairs), -1)
    for n in range(a.shape[1]):
        rows = ops.next_edit_distance_row(rows, a[:, n], n, n >= a_len, b, b_len)
    assert_equal(rows, [oracles.row(*pair, b.shape[1]) for pair in pairs], device)


# Flat rows make many symbols save a step. The last two hold "infinities", which must not wrap.
@pytest.mark.parametrize("values", [range(-3, 40), [4], [4, 5], [3, 9, INT32.max], [INT32.min, INT32.max, 2**40]])
def test_steps_and_reductions_follow_the_recurrence_from_any_row(rng, device, values):
    lengths, width = [0, 0, 1, 2, 5, 31, 32, 33, 63, 70, 70, 70], 70
    batch = len(lengths)
    last, counts = rng.choice(values, (batch, width + 1)), rng.choice(values, batch)
    b, candidates = rng.integers(-1, 30, (batch, width)), rng.integers(-1, 35, (batch, 40))
    candidates[::2] = np.arange(-1, 39)  # a range is indexed rather than searched
    ended = np.arange(batch) % 4 == 1

    def stepped(i, symbol, blank=None):
        stays = ended[i] or symbol == blank
        return oracles.next_row(last[i], None if stays else symbol, counts[i], b[i, : lengths[i]])

    rows, symbols, *others = (torch.tensor(x, device=device) for x in (last, candidates, counts, ended, b, lengths))
    expected = [stepped(i, candidates[i, 0]) for i in range(batch)]
    assert_equal(ops.next_edit_distance_row(rows, symbols[:, 0], *others), expected, device)
    for blank, shared in [(None, False), (-1, False), (int(candidates[0, 3]), True)]:
        new = [[stepped(i, c, blank) for c in candidates[0 if shared else i]] for i in range(batch)]
        for least in (False, True):
            found = ops.next_edit_distance_reduce(rows, symbols[:1] if shared else symbols, *others, least, blank)
            assert_equal(found, [[min(row) if least else row[-1] for row in own] for own in new], device)


@pytest.mark.parametrize("dtype", [torch.int16, torch.int32, torch.int64], ids=str)
def test_strides_and_types(rng, device, dtype):
    def strided(tensor):
        return tensor.to(dtype).t().repeat_interleave(2, 0).contiguous()[::2].t()

    pairs = [(rng.integers(4, size=n), rng.integers(4, size=m)) for n, m in [(9, 12), (3, 12), (7, 5)]]
    plain = a, a_len, b, b_len = as_arguments(pairs, device)
    symbols = torch.tensor(rng.integers(4, size=(3, 5)), device=device)
    step = whole_rows(*plain), symbols, a_len, a_len == 3, b, b_len
    for op, arguments in [
        (whole_rows, plain),
        (per_successor, (*plain, symbols[0])),
        (per_successor_or_ended, (a[:, :9], *plain[1:], symbols)),
        (ops.next_edit_distance_row, (step[0], symbols[:, 0], *step[2:])),
        (ops.next_edit_distance_reduce, step),
    ]:
        assert_equal(op(*map(strided, arguments)), op(*arguments).tolist(), device)


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64], ids=str)
def test_a_range_of_successors_at_the_ends_of_its_type(device, dtype):
    low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    b = torch.tensor([[high], [low], [0]], dtype=dtype, device=device)
    found = per_successor(b, [0] * 3, b, [1] * 3, b.new_tensor([high - 1, high, low]))
    assert_equal(found, [[1, 0, 1], [1, 1, 0], [1, 1, 1]], device)
    assert_equal(per_successor(b, [0] * 3, b, [1] * 3, torch.tensor([2**32])), [[1]] * 3, device)


def test_one_reference_for_a_whole_beam(device):
    a, b = torch.tensor([[1, 2], [1, 2], [3, 3]], device=device), torch.tensor([1, 2, 3], dtype=torch.int32)
    rows = whole_rows(a, [2, 2, 2], b.to(device).expand(3, -1), [1, 3, 3])
    assert_equal(rows, [[2, 1, 1, 1], [2, 1, 0, 1], [2, 2, 2, 2]], device)


@pytest.mark.parametrize(("batch", "n", "m", "k"), list(itertools.product([0, 2], repeat=4)))
def test_empty_axes(device, batch, n, m, k):
    a, b = (torch.full((batch, width), fill, device=device) for width, fill in [(n, 7), (m, 8)])
    arguments = a, [n] * batch, b, [m] * batch
    rows = whole_rows(*arguments)
    stepped = ops.next_edit_distance_row(rows, a.new_zeros(batch), n, False, *arguments[2:])
    for found, shape, value in [
        (rows, (batch, m + 1), [max(n, j) for j in range(m + 1)]),
        (stepped, (batch, m + 1), [max(n + 1, j) for j in range(m + 1)]),
        (ops.optimal_completion_edit_distance(*arguments), (batch,), n),
        (per_successor(*arguments, k), (batch, k), [n + 1] * k),
        (per_successor_or_ended(*arguments, k), (batch, k), [n + 1] * k),
    ]:
        assert (found.shape, found.tolist()) == (shape, [value] * batch)


STEP = {"last_row": [[0, 1, 2]] * 2, "a": [1, 2], "a_n": 0, "a_ended": [0, 1], "b": [[1, 2]] * 2, "b_len": [2, 1]}
REDUCE = STEP | {"a": [[1, 2, 3]]}
PAIRS = {"a": [[1], [2]], "a_len": [1, 1], "b": [[1, 2]] * 2, "b_len": [2, 1]}
step, reduce = ops.next_edit_distance_row, ops.next_edit_distance_reduce


@pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        (step, STEP | {"last_row": [0, 1, 2]}, "last_row must have the shape (batch, tokens + 1)"),
        (step, STEP | {"last_row": [[0, 1]] * 2}, "has the shape (2, 2), but b of the shape (2, 2) needs (2, 3)"),
        (step, STEP | {"last_row": [[0, 1, 2]]}, "last_row has the shape (1, 3)"),
        (step, STEP | {"last_row": [[0.0, 1, 2]] * 2}, "last_row must hold integers"),
        (step, STEP | {"a": [1]}, "a has 1 sequences, but b has 2"),
        (step, STEP | {"a": [[1], [2]]}, "a must have the shape (batch,)"),
        (step, STEP | {"a_n": [0]}, "a_n must be a scalar or hold a value for each of the 2 sequences, but has 1"),
        (step, STEP | {"a_n": 0.5}, "a_n must hold integers"),
        (step, STEP | {"a_ended": [[0, 1]]}, "a_ended must be a scalar or hold a value for each"),
        (step, STEP | {"a_ended": [0.5, 0]}, "a_ended, unless bool, must hold integers"),
        (step, STEP | {"b_len": [2, 3]}, "b_len[1] is 3, outside 0 to 2"),
        (reduce, STEP, "a must have the shape (batch, candidates) or (1, candidates)"),
        (reduce, REDUCE | {"a": [[1]] * 3}, "a has 3 sequences, but b has 2"),
        (reduce, REDUCE | {"b_len": [-1, 0]}, "b_len[0] is -1"),
        (ops.optimal_completion_edit_distance, PAIRS | {"a_len": [1, 2]}, "a_len[1] is 2, outside 0 to 1"),
        (per_successor, PAIRS | {"successors": -1}, "successors is -1"),
        (per_successor, PAIRS | {"successors": [0.5]}, "successors must hold integers"),
        (per_successor, PAIRS | {"successors": [[1]]}, "have the shape (K,), but has (1, 1)"),
        (per_successor_or_ended, PAIRS | {"successors": [[1]] * 3}, "(1, K) or (2, K), but has (3, 1)"),
        (
            ops.edit_distance_via_next_edit_distance_row,
            PAIRS | {"optimal_completion": True, "full_row_output": True},
            "cannot be combined",
        ),
    ],
)
def test_bad_input(device, op, arguments, message):
    placed = {name: torch.tensor(x, device=device) if isinstance(x, list) else x for name, x in arguments.items()}
    with pytest.raises(ValueError, match=re.escape(message)):
        op(**placed)

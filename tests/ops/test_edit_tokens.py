"""Edit distance and alignment of integer tokens."""

import numpy as np
import pytest
import torch

import alignd_ops as ops
from tests.ops import oracles

# A stripe is 64 tokens, and the first band is 128 diagonals to each side.
SIZES = [0, 1, 2, 3, 8, 63, 64, 65, 127, 128, 129, 200]


def padded(rows, device, dtype=torch.int64):
    tokens = np.full((len(rows), max(map(len, rows)) + 2), 1)
    for i, row in enumerate(rows):
        tokens[i, : len(row)] = row
    return torch.tensor(tokens, dtype=dtype, device=device), torch.tensor(list(map(len, rows)), device=device)


def check(pairs, device, dtype=torch.int64):
    references, hypotheses = zip(*pairs, strict=True)
    arguments = (*padded(references, device, dtype), *padded(hypotheses, device, dtype))
    distances, alignments = ops.edit_distance(*arguments), ops.align_tokens(*arguments)
    assert (distances.dtype, distances.device.type) == (torch.int32, device.type)
    assert distances.tolist() == [oracles.distance(*pair) for pair in pairs]
    expected = [oracles.edits(*pair) for pair in pairs]
    assert [edits.tolist() for edits in alignments.split()] == expected
    assert alignments.counts.tolist() == [[edits.count(kind) for kind in ops.Edit] for edits in expected]


def mutated(rng, tokens, rate, alphabet):
    kept = np.repeat(tokens, rng.choice(3, len(tokens), p=[rate / 3, 1 - 2 * rate / 3, rate / 3]))
    return np.where(rng.random(len(kept)) < rate / 3, rng.integers(alphabet, size=len(kept)), kept)


@pytest.mark.parametrize("alphabet", [1, 2, 5, 1000])
def test_unrelated_pairs_at_sizes_around_a_stripe(rng, device, alphabet):
    check([(rng.integers(alphabet, size=n), rng.integers(alphabet, size=m)) for n in SIZES for m in SIZES], device)


def test_every_short_binary_pair(device):
    strings = [[int(bit) for bit in f"{number:b}"[1:]] for number in range(1, 64)]
    check([(a, b) for a in strings for b in strings], device)


@pytest.mark.parametrize("alphabet", [2, 30, 5000])
def test_long_pairs_that_fit_the_first_band_or_outgrow_it(rng, device, alphabet):
    tokens = rng.integers(alphabet, size=2000)
    similar = [(tokens, mutated(rng, tokens, rate, alphabet)) for rate in (0, 0.02, 0.3, 1)]
    shifted = [(tokens[:-by], tokens[by:]) for by in (127, 128, 129, 193, 700)]
    lopsided = [(tokens, tokens[900:1000]), (tokens, tokens[500:1500:2]), (tokens, [alphabet])]
    pairs = [*similar, *shifted, *lopsided]
    check([*pairs, *(pair[::-1] for pair in pairs)], device)


def test_a_pair_too_large_to_keep_every_stripes_carries(rng):
    """All tokens differ but for one shared run, so the only cheapest alignment is known."""
    size, shift = 40_000, 17_000
    tokens, length = torch.from_numpy(rng.permutation(size + shift)), [size]
    edits = ops.align_tokens(tokens[None, :size], length, tokens[None, shift:], length).edits
    assert (
        edits.tolist() == [ops.Edit.DELETION] * shift + [ops.Edit.HIT] * (size - shift) + [ops.Edit.INSERTION] * shift
    )


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64], ids=str)
def test_any_integer_is_a_symbol(rng, device, dtype):
    limits = torch.iinfo(dtype)
    symbols = np.array([limits.min, limits.min + 1, 0, 1, limits.max // 2 + 1, limits.max])
    check([(rng.choice(symbols, 70), rng.choice(symbols, 50)) for _ in range(5)], device, dtype)


def test_strides_and_mixed_types(rng, device):
    a, b = (torch.tensor(rng.integers(4, size=(60, 6)), device=device) for _ in range(2))
    a, b, lengths = a.T[:, ::2], b.int().T[:, 30:], torch.tensor([30], device=device).expand(6)
    expected = [oracles.distance(*pair) for pair in zip(a.tolist(), b.tolist(), strict=True)]
    assert ops.edit_distance(a, lengths, b, lengths).tolist() == expected


@pytest.mark.parametrize("batch", [0, 2])
def test_empty_batches_and_widths(device, batch):
    a, b = (torch.zeros(batch, width, dtype=torch.int32, device=device) for width in (0, 3))
    assert ops.edit_distance(a, [0] * batch, b, [3] * batch).tolist() == [3] * batch
    assert [edits.tolist() for edits in ops.align_tokens(b, [3] * batch, a, [0] * batch).split()] == [[2] * 3] * batch

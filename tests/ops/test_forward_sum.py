"""The sum over all paths, through the ragged API."""

import numpy as np
import pytest
import torch

from alignd_ops import ragged
from tests.ops import cases, oracles
from tests.ops.cases import Case


def sums(batch, device, dtype=torch.float32):
    return ragged.log_likelihoods(*cases.as_ragged(batch, device, dtype)).tolist()


def check(batch, device, dtype=torch.float32, oracle=oracles.forward_sum):
    expected = [oracle(*case) for case in batch]
    assert np.isfinite(expected).any()
    tolerance = 1e-12 if dtype == torch.float64 else 1e-6
    np.testing.assert_allclose(sums(batch, device, dtype), expected, rtol=tolerance, atol=10 * tolerance)


@pytest.mark.parametrize("kind", [cases.log_softmax, cases.with_holes])
def test_agrees_with_path_enumeration(rng, device, label_loop, kind):
    check(cases.tiny(rng, kind, label_loop), device, oracle=oracles.enumerated_sum)


@pytest.mark.parametrize("kind", [cases.log_softmax, cases.with_holes])
def test_sizes_around_the_vector_widths(rng, device, label_loop, kind):
    check(cases.awkward(rng, kind, label_loop), device)


@pytest.mark.parametrize("dtype", cases.DTYPES[1:], ids=str)
def test_other_dtypes(rng, device, label_loop, dtype):
    check(cases.awkward(rng, cases.with_holes, label_loop)[::5], device, dtype)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_every_half_precision_value_is_read_exactly(device, dtype):
    values = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype).to(device)
    values = values[values.isfinite()][::7]
    totals = ragged.log_likelihoods(values.view(-1, 1, 1).unbind(), [ragged.Item(i, []) for i in range(len(values))])
    torch.testing.assert_close(totals, values.double(), rtol=1e-12, atol=1e-12)


def test_flat_scores_count_the_paths(device, label_loop):
    """No sum grows faster, so this is where a mantissa would overflow."""
    check([Case(np.zeros((2000, 3)), [1, 2] * 300, 0, label_loop)], device)


def test_a_long_sequence_is_as_exact_as_a_short_one(rng, device):
    check([cases.draw(rng, cases.log_softmax, 30_000, 100, 32)], device)


@pytest.mark.parametrize("scale", [100, 1e5, 1e12, 1e30])
def test_scores_far_too_low_for_a_plain_probability(rng, device, label_loop, scale):
    batch = cases.awkward(rng, cases.exact, label_loop)[::13]
    check([case._replace(scores=case.scores * scale) for case in batch], device)


@pytest.mark.parametrize("mask", [-1e4, -1e30, float(torch.finfo(torch.float32).min)])
def test_a_finite_mask_adds_nothing(rng, device, label_loop, mask):
    batch = [case for case in cases.awkward(rng, cases.with_holes, label_loop)[::3] if oracles.best_path(*case).spans]
    check([case._replace(scores=np.maximum(case.scores, mask)) for case in batch], device)


def test_positive_scores(rng, device):
    case = cases.draw(rng, cases.exact, 300, 40, 29)
    check([case._replace(scores=case.scores + 1000)], device)


@pytest.mark.parametrize("classes", [5, 29, 301])
def test_strides(rng, device, classes):
    emissions, items = cases.as_ragged([cases.draw(rng, cases.log_softmax, 61, 19, classes)], device)
    for name, view in cases.layouts(emissions[0]).items():
        assert ragged.log_likelihoods([view], items) == ragged.log_likelihoods(emissions, items), name


def test_no_path_is_minus_infinity_and_never_zero(device):
    blocked_frame, blocked_label = np.zeros((9, 3)), np.zeros((9, 3))
    blocked_frame[4] = blocked_label[:, 2] = -np.inf
    batch = [Case(blocked_frame, [1]), Case(blocked_label, [1, 2]), Case(np.zeros((2, 3)), [1, 1])]
    assert sums(batch, device) == [-np.inf] * 3


def test_float16_gives_the_sum_of_the_same_values_in_float32(rng, device):
    case = cases.draw(rng, cases.log_softmax, 30_000, 1000, 32)
    batch = [case._replace(scores=case.scores.astype(np.float16))]
    assert sums(batch, device, torch.float16) == sums(batch, device)


@pytest.mark.parametrize("poison", [np.nan, np.inf])
@pytest.mark.parametrize("classes", [5, 29, 301])
def test_nan_and_infinity_spoil_only_targets_that_use_the_class(rng, device, poison, classes):
    clean = Case(cases.exact(rng, (23, classes)), [1, 2, 1, 3])
    for frame in range(23):
        scores = clean.scores.copy()
        scores[frame, 4] = poison
        totals = sums([Case(scores, clean.labels), Case(scores, [1, 4]), Case(scores, [1], blank=4)], device)
        np.testing.assert_allclose(totals, [oracles.forward_sum(*clean), np.nan, np.nan], rtol=1e-6)


def test_candidates_share_one_source_and_get_what_they_get_alone(rng, device):
    emissions, _ = cases.as_ragged([cases.draw(rng, cases.log_softmax, 90, 0, 29)], device)
    items = [ragged.Item(0, rng.integers(1, 29, length).tolist(), 0, length % 2 == 0) for length in cases.LENGTHS]
    alone = [ragged.log_likelihoods(emissions, [item]).item() for item in items]
    assert ragged.log_likelihoods(emissions, items).tolist() == alone

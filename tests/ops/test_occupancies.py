"""The forward-backward pass."""

import numpy as np
import pytest
import torch

import alignd_ops as ops
from tests.ops import cases, oracles

SIZES = [(0, 0), (1, 0), (1, 1), (3, 5), (16, 4), (19, 7), (99, 33), (170, 70)]


def occupancies(batch, device, dtype=torch.float32):
    log_probs, *integers = cases.as_padded(batch, device, dtype)
    return ops.ctc_occupancies(log_probs.transpose(0, 1), *integers, batch[0].blank, label_loop=batch[0].label_loop)


def check(batch, device, dtype=torch.float32):
    totals, shares = occupancies(batch, device, dtype)
    assert (shares.dtype, shares.device.type) == (torch.promote_types(dtype, torch.float32), device.type)
    tolerance = 1e-10 if dtype == torch.float64 else 1e-4
    np.testing.assert_allclose(totals.cpu(), [oracles.forward_sum(*case) for case in batch], rtol=tolerance / 100)
    for case, found in zip(batch, shares.cpu().unbind(1), strict=True):
        frames = len(case.scores)
        np.testing.assert_allclose(found[:frames], oracles.occupancies(*case), rtol=tolerance, atol=1e-25)
        assert not found[frames:].any()


@pytest.mark.parametrize("dtype", cases.DTYPES, ids=str)
@pytest.mark.parametrize("classes", [3, 29])
def test_a_ragged_batch_padded_with_rubbish(rng, device, label_loop, dtype, classes):
    kinds = [cases.exact, cases.with_holes]
    check([cases.draw(rng, kind, *size, classes, label_loop, 2) for size in SIZES for kind in kinds], device, dtype)


def test_a_long_sequence_is_as_exact_as_a_short_one(rng, device):
    check([cases.draw(rng, cases.log_softmax, 3000, 700, 32)], device)


def test_awkward_sizes(rng, device, label_loop):
    for case in cases.awkward(rng, cases.with_holes, label_loop)[::5]:
        check([case], device)


@pytest.mark.parametrize("penalty", [-1e9, -1e30])
def test_shares_add_up_to_one_where_every_path_has_a_huge_penalty(rng, device, penalty):
    case = cases.draw(rng, cases.exact, 60, 12, 9, blank=0)
    case.scores[:, case.labels[5]] = penalty
    totals, shares = occupancies([case], device)
    assert totals[0].item() == pytest.approx(oracles.forward_sum(*case), rel=1e-5)
    np.testing.assert_allclose(shares[:60, 0].sum(1).cpu(), 1, rtol=1e-5)


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_an_invalid_score_spoils_only_its_own_sequence(rng, device, poison):
    batch = [cases.draw(rng, cases.exact, 30, 9, 5, blank=0) for _ in range(2)]
    batch[0].scores[29, batch[0].labels[0]] = poison
    totals, shares = occupancies(batch, device)
    assert totals[0].isnan() and not shares[:, 0].any()
    assert torch.equal(shares[:, 1], occupancies(batch[1:], device).shares[:, 0])


@pytest.mark.parametrize(("frames", "batch"), [(5, 0), (0, 2)])
def test_nothing_to_do(device, frames, batch):
    totals, shares = ops.ctc_occupancies(torch.zeros(frames, batch, 3, device=device), [], [0] * batch, [0] * batch)
    assert (totals.tolist(), shares.shape) == ([0] * batch, (frames, batch, 3))

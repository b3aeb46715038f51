"""CTC with real-valued targets, against a sum over every labelling that autograd differentiates."""

import re

import numpy as np
import pytest
import torch
from torch.distributions import Normal

import alignd_ops as ops
from tests.ops import cases, oracles

SIZES = [(0, 0), (1, 0), (1, 1), (2, 3), (3, 2), (4, 2), (5, 3), (5, 2), (5, 1), (4, 3)]


def draw(rng, device, dtype, sizes=SIZES, classes=3, dimensions=2, spread=1):
    """The first six arguments, with rubbish for padding. The blank is 1."""
    batch = [cases.draw(rng, cases.exact, *size, classes, blank=1) for size in sizes]
    log_probs, targets, frames, lengths = cases.as_padded(batch, device, dtype)

    def values(width, counts):
        drawn = torch.tensor(spread * rng.standard_normal((len(sizes), width, dimensions))).to(log_probs)
        return drawn.masked_fill(torch.arange(width, device=device)[:, None] >= counts[:, None, None], torch.nan)

    return (
        log_probs,
        targets,
        values(log_probs.shape[1], frames),
        values(targets.shape[1] + 1, lengths),
        frames,
        lengths,
    )


def enumerated(log_probs, labels, means, values, sigma, plain):
    totals = [(log_probs.sum() + means.sum()) * 0 - torch.inf]
    for _, states in oracles.labellings(log_probs.detach(), labels, 1, True):
        total = log_probs[:0].sum()
        for t, state in enumerate(states):
            label = labels[state // 2] if state % 2 else 1
            total = total + log_probs[t, label]
            if state % 2 and label != plain:
                total = total + Normal(means[t], sigma).log_prob(values[state // 2]).sum()
        totals.append(total)
    return -torch.stack(totals).logsumexp(0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize(("sigma", "plain", "spread"), [(1, 1, 1), (0.05, 2, 0.02), (2.5, 0, 1), (0.5, 1, 20)])
def test_the_loss_and_both_gradients(rng, device, dtype, sigma, plain, spread):
    log_probs, targets, means, values, frames, lengths = given = draw(rng, device, dtype, spread=spread)
    untracked = ops.custom_ctc_loss(*given, sigma, 1, plain, False)
    inputs = log_probs.requires_grad_(), means.requires_grad_()
    losses = ops.custom_ctc_loss(*given, sigma, 1, plain, False)
    assert losses.dtype == dtype and torch.equal(losses, untracked)
    weights = 1 + torch.arange(len(losses)).to(losses)
    gradients = torch.autograd.grad(losses, inputs, weights)
    tolerance = 1e-9 if dtype == torch.float64 else 1e-4
    for b, count in enumerate(frames.tolist()):
        own = [x[b, :count].detach().double().cpu().requires_grad_() for x in inputs]
        loss = enumerated(own[0], targets[b, : lengths[b]].tolist(), own[1], values[b].double().cpu(), sigma, plain)
        assert losses[b].item() == pytest.approx(loss.item(), rel=tolerance, abs=tolerance)
        for found, expected in zip(gradients, torch.autograd.grad((b + 1) * loss, own), strict=True):
            expected = expected if loss.isfinite() else torch.zeros_like(expected)
            np.testing.assert_allclose(found[b, :count].cpu(), expected, rtol=tolerance, atol=tolerance)
            assert not found[b, count:].any()


def test_the_gradients_are_right_in_float64(rng, device):
    log_probs, targets, means, *others = draw(rng, device, torch.float64, [(7, 3), (4, 1)])
    assert torch.autograd.gradcheck(
        lambda x, mu: ops.custom_ctc_loss(x, targets, mu, *others, 0.7, 1, 2, False),
        [x.nan_to_num(0, 0).requires_grad_() for x in (log_probs, means)],
    )


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_with_no_dimensions_it_is_the_ctc_loss(rng, device, reduction):
    log_probs, targets, *values, frames, lengths = draw(rng, device, torch.float32, [(190, 70), (40, 9)], 4, 0)
    joined = torch.cat([row[:length] for row, length in zip(targets, lengths, strict=True)])
    found = ops.custom_ctc_loss(
        log_probs.requires_grad_(), joined, *values, frames, lengths, BLANK=1, reduction=reduction
    )
    expected = ops.ctc_loss(log_probs.transpose(0, 1), targets, frames, lengths, 1, reduction)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss.sum(), log_probs)[0] for loss in (found, expected)))


def test_zero_infinity_leaves_the_loss_alone(rng, device):
    given = draw(rng, device, torch.float32, [(2, 3)])
    loss = ops.custom_ctc_loss(given[0].requires_grad_(), *given[1:], 1, 1, 1, True)
    assert loss.tolist() == [np.inf] and not torch.autograd.grad(loss, given[0])[0].any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sigma": 0}, "sigma must be above 0"),
        ({"sigma": np.nan}, "sigma must be above 0"),
        ({"BLANK_1": 4}, "BLANK_1 is 4, but the classes are 0 to 3"),
        ({"BLANK": 2}, "target 1 of sequence 0 is the blank"),
        ({"realval": torch.zeros(1, 4, 3)}, "1 sequences of 5 frames, but realval has 1 of 4"),
        ({"realval": torch.zeros(1, 5)}, "realval must have the shape"),
        ({"realval": torch.zeros(1, 5, 3, dtype=torch.int64)}, "realval must hold floating-point numbers"),
        ({"targets_realval": torch.zeros(1, 2, 2)}, "3 dimensions, but targets_realval has 1 and 2"),
        ({"targets_realval": torch.zeros(1, 1, 3)}, "sequence 0 has 2 labels, but targets_realval has values for 1"),
        ({"reduction": "max"}, "reduction is 'max'"),
    ],
)
def test_bad_input_is_refused(device, changes, message):
    good = {"log_probs": torch.zeros(1, 5, 4), "realval": torch.zeros(1, 5, 3), "targets_realval": torch.zeros(1, 2, 3)}
    given = {k: v.to(device) if torch.is_tensor(v) else v for k, v in (good | changes).items()}
    with pytest.raises(ValueError, match=re.escape(message)):
        ops.custom_ctc_loss(**given, targets=[[1, 2]], input_lengths=[5], target_lengths=[2])

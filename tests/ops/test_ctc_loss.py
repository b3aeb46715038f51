"""`ctc_loss` as a drop-in for the value of torch's."""

import pytest
import torch
import torch.nn.functional as F

import alignd_ops as ops
from tests.ops import cases, oracles

SIZES = [(0, 0), (1, 0), (1, 1), (19, 7), (3, 5), (99, 33), (64, 16)]


def time_major(rng, device, dtype=torch.float32, blank=0, sizes=SIZES):
    batch = [cases.draw(rng, cases.log_softmax, *size, 29, blank=blank) for size in sizes]
    log_probs, *integers = cases.as_padded(batch, device, dtype)
    return log_probs.transpose(0, 1), *integers


def check(log_probs, targets, *lengths, **options):
    loss = ops.ctc_loss(log_probs, targets, *lengths, **options)
    on_host = [value.cpu() if torch.is_tensor(value) else value for value in (targets.clamp(0, 28), *lengths)]
    expected = F.ctc_loss(log_probs.double().cpu(), *on_host, **options)
    torch.testing.assert_close(loss, expected.to(device=log_probs.device, dtype=loss.dtype))
    return loss


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("zero_infinity", [False, True])
@pytest.mark.parametrize("blank", [0, 28])
def test_equals_torchs(rng, device, reduction, zero_infinity, blank):
    check(*time_major(rng, device, blank=blank), blank=blank, reduction=reduction, zero_infinity=zero_infinity)


@pytest.mark.parametrize("dtype", cases.DTYPES, ids=str)
def test_the_loss_is_float32_or_better(rng, device, dtype):
    loss = check(*time_major(rng, device, dtype), reduction="none")
    assert loss.dtype == (torch.float64 if dtype == torch.float64 else torch.float32)


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64, torch.float32], ids=str)
def test_concatenated_targets_and_lengths_in_tuples(rng, device, dtype):
    log_probs, targets, frames, lengths = time_major(rng, device)
    joined = torch.cat([row[:length] for row, length in zip(targets, lengths, strict=True)]).to(dtype)
    check(log_probs, joined, tuple(frames.tolist()), tuple(lengths.tolist()), zero_infinity=True)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_a_single_sequence_without_a_batch_axis(rng, device, reduction):
    log_probs, targets, frames, lengths = time_major(rng, device, sizes=[(19, 7)])
    assert check(log_probs[:, 0], targets[0, :7], frames[0], lengths[0], reduction=reduction).shape == ()


def test_without_label_loop(rng, device):
    batch = [cases.draw(rng, cases.log_softmax, *size, 3, False, blank=0) for size in SIZES]
    log_probs, *integers = cases.as_padded(batch, device)
    losses = ops.ctc_loss(log_probs.transpose(0, 1), *integers, reduction="none", label_loop=False)
    assert losses.tolist() == pytest.approx([-oracles.forward_sum(*case) for case in batch], rel=1e-6)


def test_an_empty_batch(device):
    assert ops.ctc_loss(torch.zeros(5, 0, 3, device=device), [], [], [], reduction="sum") == 0


def test_training_on_it_is_an_error(rng, device):
    log_probs, *integers = time_major(rng, device, sizes=[(19, 7)])
    loss = check(log_probs.requires_grad_(), *integers)
    with pytest.raises(NotImplementedError, match="has no gradient"):
        loss.backward()

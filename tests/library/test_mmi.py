"""The MMI loss, against sums over every labelling."""

import copy
import itertools
import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from alignd_ops import k2
from alignd_ops.mmi import MMILoss, ngram_acceptor
from tests.ops.acceptors import as_fsa, draw, paths

TEXTS = [[1, 2, 2], [2], [], [1, 1]]


def free_loop(tokens):
    return as_fsa((2, [*((0, 0, token, 0) for token in tokens), (0, 1, -1, 0)]))


def text_scores(lm, longest):
    """The log of the sum over the paths that spell each text."""
    scores = {}
    for path in paths(lm, longest + 1):
        text = tuple(lm[1][arc][2] for arc in path[:-1])
        scores[text] = np.logaddexp(scores.get(text, -np.inf), sum(lm[1][arc][3] for arc in path))
    return scores


def enumerated_loss(log_probs, target, lm_scores, blank, boost):
    """None if the target has no labelling. It is differentiable."""
    frames, classes = log_probs.shape
    labellings = list(itertools.product(range(classes), repeat=frames))
    texts = [tuple(c for c, _ in itertools.groupby(labelling) if c != blank) for labelling in labellings]
    emits = F.one_hot(torch.tensor(labellings, dtype=torch.int64), classes).double()
    totals = (emits * log_probs).sum((1, 2)) + torch.tensor([lm_scores.get(text, -np.inf) for text in texts]).double()
    own = totals.masked_fill(torch.tensor([text != tuple(target) for text in texts]), -torch.inf)
    if own.max() == -torch.inf:
        return None
    difference = torch.einsum("p,ptc->tc", own.softmax(0) - totals.softmax(0), emits)
    return totals.logsumexp(0) - own.logsumexp(0) + boost * difference.abs().sum()


def padded(texts, filler=-1):
    width = max(map(len, texts)) + 1
    return torch.tensor([[*text, *[filler] * (width - len(text))] for text in texts]), list(map(len, texts))


def random_log_probs(rng, *shape, dtype=torch.float64):
    return torch.tensor(rng.normal(size=shape)).log_softmax(-1).to(dtype).requires_grad_()


@pytest.mark.parametrize("boost", [0, 0.7])
@pytest.mark.parametrize("blank", [0, 1, 3, -1])
def test_loss_mask_and_gradient_are_those_of_the_definition(rng, device, blank, boost):
    tokens = [c for c in range(4) if c != blank % 4]
    outcomes = set()
    for _ in range(8):
        lm = draw(rng, tokens, most_states=4, most_arcs=14)
        lm_scores = text_scores(lm, 4)
        choices = [*[text for text in lm_scores if len(text) < 4], (), *[(token, token) for token in tokens[:2]]]
        texts = [choices[i] for i in rng.integers(0, len(choices), 6)]
        frames = [4, 0, 2, 4, 1, 3]
        log_probs = torch.tensor(rng.normal(size=(6, 5, 4)) * 2)
        for b, length in enumerate(frames):
            log_probs[b, length:] = torch.nan
        log_probs.requires_grad_()
        targets, lengths = padded(texts)
        criterion = MMILoss(as_fsa(lm).to(device), blank, boost).to(device)
        loss, valid = criterion(log_probs.to(device), targets.to(device), torch.tensor(frames, device=device), lengths)
        expected = [enumerated_loss(log_probs[b, : frames[b]], texts[b], lm_scores, blank % 4, boost) for b in range(6)]
        assert valid.tolist() == [x is not None for x in expected] and valid.device.type == device.type
        outcomes.update(valid.tolist())
        expected = torch.stack([log_probs[0, 0, 0], *(x for x in expected if x is not None)])[1:]
        torch.testing.assert_close(loss.cpu(), expected, rtol=0, atol=1e-9)
        weights = torch.tensor(rng.normal(size=len(loss)))
        ours, theirs = (torch.autograd.grad(x, log_probs, weights)[0] for x in (loss.cpu(), expected))
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-9)
    assert outcomes == {True, False}


@pytest.mark.parametrize("boost", [0, 0.5])
def test_gradcheck(rng, boost):
    criterion, (targets, lengths) = MMILoss(ngram_acceptor(TEXTS), 0, boost), padded(TEXTS[:2])
    log_probs = random_log_probs(rng, 2, 6, 3)
    assert torch.autograd.gradcheck(lambda x: criterion(x, targets, [6, 3], lengths)[0], log_probs)


def test_the_penalty_has_the_right_slope_on_long_input(rng):
    texts = rng.integers(1, 6, (2, 100)).tolist()
    criterion, (targets, lengths) = MMILoss(ngram_acceptor(texts), 0, 1), padded(texts)
    log_probs = random_log_probs(rng, 2, 600, 6)
    step = 1e-7 * torch.tensor(rng.normal(size=log_probs.shape))
    low, middle, high = (criterion(log_probs + n * step, targets, [600, 451], lengths)[0].sum() for n in (-1, 0, 1))
    middle.backward()
    assert (high - low).item() / 2 == pytest.approx((log_probs.grad * step).sum().item(), rel=1e-4)


def test_with_no_model_it_is_the_ctc_loss(rng, device):
    texts = [rng.integers(1, 9, size).tolist() for size in (30, 0, 7)]
    logits, frames = torch.tensor(rng.normal(size=(3, 99, 9)), device=device, requires_grad=True), [99, 19, 70]
    targets, lengths = padded(texts, 0)
    expected = F.ctc_loss(logits.log_softmax(2).transpose(0, 1), targets.to(device), frames, lengths, reduction="none")
    for given in (targets, targets[targets > 0].int()):
        loss, _ = MMILoss(free_loop(range(1, 9)), 0)(logits.float().log_softmax(2), given, frames, lengths)
        torch.testing.assert_close(loss, expected.float())
        slopes = (torch.autograd.grad(x.sum(), logits, retain_graph=True)[0] for x in (loss, expected))
        torch.testing.assert_close(*slopes, rtol=0, atol=1e-5)


def test_the_loss_is_never_negative(rng):
    targets, lengths = padded([[1, 2, 1]] * 40)
    log_probs = random_log_probs(rng, 40, 50, 3, dtype=torch.float32)
    loss, _ = MMILoss(k2.linear_fsa([[1, 2, 1]]), 0)(log_probs, targets, [50] * 40, lengths)
    assert len(loss) == 40 and loss.min() >= 0 and loss.max() < 1e-4


@pytest.mark.parametrize("boost", [0, 0.5])
def test_invalid_sequences_leave_the_others_alone(rng, boost):
    criterion = MMILoss(ngram_acceptor(TEXTS, smooth=False), 0, boost)
    targets, lengths = padded([[2], [2, 1], [1, 1], [2], [2], [3], [1, 2]])
    log_probs, frames = random_log_probs(rng, 7, 5, 4).detach(), torch.tensor([5, 5, 2, 5, 5, 5, 4])
    log_probs[3, 1, 1], log_probs[4, 2], log_probs[6, 0, 2] = torch.nan, -torch.inf, -torch.inf
    loss, valid = criterion(log_probs.requires_grad_(), targets, frames, lengths)
    assert valid.tolist() == [True, False, False, False, False, False, True]
    alone, _ = criterion(log_probs[valid], targets[valid], frames[valid], [1, 2])
    torch.testing.assert_close(loss, alone)
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), log_probs)[0] for x in (loss, alone)))


@pytest.mark.parametrize("boost", [0, 0.5])
@pytest.mark.parametrize("batch", [0, 2])
def test_no_frames_or_no_sequences(boost, batch):
    log_probs, zeros = torch.zeros(batch, 0, 3, requires_grad=True), torch.zeros(batch, dtype=torch.int32)
    loss, valid = MMILoss(ngram_acceptor(TEXTS), 0, boost)(log_probs, zeros[:0].view(batch, 0), zeros, zeros)
    loss.sum().backward()
    assert loss.tolist() == pytest.approx([0] * batch) and valid.tolist() == [True] * batch


@pytest.mark.parametrize("boost", [0, 0.5])
def test_autocast(rng, device, boost):
    criterion, (targets, lengths) = MMILoss(ngram_acceptor(TEXTS), 0, boost).half(), padded(TEXTS)
    logits = random_log_probs(rng, 4, 9, 3, dtype=torch.float32)
    with torch.autocast(device.type, torch.bfloat16):
        rounded = logits.to(device) @ torch.eye(3, device=device)
        loss, _ = criterion(rounded, targets, [9] * 4, lengths)
    expected, _ = MMILoss(ngram_acceptor(TEXTS), 0, boost)(rounded.double(), targets, [9] * 4, lengths)
    assert (rounded.dtype, loss.dtype) == (torch.bfloat16, torch.float32)
    torch.testing.assert_close(loss, expected.float())
    slopes = (torch.autograd.grad(x.sum(), logits, retain_graph=True)[0] for x in (loss, expected))
    torch.testing.assert_close(*slopes, rtol=0, atol=0.02)


def test_inside_a_compiled_function(rng):
    criterion, (targets, lengths) = MMILoss(ngram_acceptor(TEXTS), 0, 0.5), padded(TEXTS)
    logits = random_log_probs(rng, 4, 9, 3)

    def step(x):
        return criterion(x.log_softmax(2), targets, [9] * 4, lengths)[0].sum()

    losses = step(logits), torch.compile(step, backend="eager")(logits)
    torch.testing.assert_close(*((loss, *torch.autograd.grad(loss, logits)) for loss in losses))


def test_training_can_follow_inference_and_the_model_is_copied(rng):
    lm, (targets, lengths) = ngram_acceptor([[0, 1], [1]]), padded([[1, 0]])
    criterion, log_probs = MMILoss(lm.requires_grad_(True), -1, 0.5), random_log_probs(rng, 1, 5, 3)
    with torch.inference_mode():
        first, _ = criterion(log_probs, targets, [5], lengths)
    lm.scores.data.zero_()
    for module in (criterion, copy.deepcopy(criterion)):
        loss, _ = module(log_probs, targets, [5], lengths)
        loss.backward()
        assert loss.item() == first.item() and lm.grad is None and log_probs.grad.any()


@pytest.mark.parametrize(
    "lm, blank, target, message",
    [
        (lambda: free_loop([0, 1]), 0, 1, "labelled with the blank, 0"),
        (lambda: free_loop([1, 2]), -1, 1, "labelled with the blank, 2"),
        (lambda: free_loop([1, 3]), 0, 1, "the label 3, but log_probs has 3 classes"),
        (lambda: free_loop([1, -2]), 0, 1, "arc 1 of token_lm has the label -2"),
        (lambda: k2.Fsa.from_str("0 1 -1 nan\n1"), 0, 1, "arc 0 of token_lm .* the score nan"),
        (lambda: k2.Fsa.from_str(""), 0, 1, "no states"),
        (lambda: k2.linear_fsa([[1], [2]]), 0, 1, "a batch of 2"),
        (lambda: free_loop([1]), 3, 1, "blank is 3"),
        (lambda: free_loop([1]), 0, 0, "is the blank"),
        (lambda: free_loop([1]), 0, 3, "target 0 of sequence 0 is 3"),
    ],
)
def test_bad_arguments_are_refused(lm, blank, target, message):
    with pytest.raises(ValueError, match=message):
        MMILoss(lm(), blank)(torch.zeros(1, 2, 3), torch.tensor([[target]]), [2], [1])


def witten_bell(texts, vocabulary, history, token, smooth):
    """Counts afresh each time. "<" starts a text and ">" ends it."""
    marked = [("<", *text, ">") for text in texts]
    size = len(history)
    after = [text[i] for text in marked for i in range(max(size, 1), len(text)) if text[i - size : i] == history]
    if not smooth:
        return after.count(token) / max(len(after), 1)
    shorter = witten_bell(texts, vocabulary, history[1:], token, True) if history else 1 / (len(vocabulary) + 1)
    return (after.count(token) + len(set(after)) * shorter) / (len(after) + len(set(after))) if after else shorter


@pytest.mark.parametrize("smooth", [True, False])
@pytest.mark.parametrize("order", [1, 2, 3, 9])
def test_ngram_probabilities(rng, order, smooth):
    texts, vocabulary = [rng.choice([0, 2, 5], size).tolist() for size in (0, 1, 3, 3, 4, 7)], [5, 0, 2, 8]
    lm = ngram_acceptor(map(torch.tensor, texts), order, vocabulary=vocabulary, smooth=smooth)
    queries = [*texts, *(list(text) for size in range(4) for text in itertools.product(vocabulary, repeat=size))]
    spelt = k2.intersect_device(lm, k2.linear_fsa(queries), torch.zeros(len(queries), dtype=torch.int32), True)
    for query, probability in zip(queries, spelt.get_tot_scores(True, True).exp().tolist(), strict=True):
        text = ("<", *query, ">")
        steps = [(text[max(i - order + 1, 0) : i], text[i]) for i in range(1, len(text))]
        expected = math.prod(witten_bell(texts, vocabulary, *step, smooth) for step in steps)
        assert probability == pytest.approx(expected, rel=1e-5, abs=0)
    sums = torch.bincount(lm.arcs.values()[:, 0], lm.scores.exp())
    torch.testing.assert_close(sums, torch.ones(lm.shape[0] - 1))


@pytest.mark.parametrize(
    "arguments, error, message",
    [
        ({"transcripts": []}, ValueError, "no transcripts"),
        ({"transcripts": [[1], [2, -1]]}, ValueError, "transcript 1 has the token -1"),
        ({"transcripts": ["text"]}, TypeError, "transcript 0 must be a sequence of class numbers"),
        ({"transcripts": [[1]], "order": 0}, ValueError, "order is 0"),
        ({"transcripts": [[1, 4]], "vocabulary": range(3)}, ValueError, "the token 4, which is not in the vocabulary"),
    ],
)
def test_bad_transcripts_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        ngram_acceptor(**arguments)

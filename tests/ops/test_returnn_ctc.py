"""RETURNN's forms of CTC, against every labelling."""

import itertools
import re

import numpy as np
import pytest
import torch

from alignd_ops import returnn
from tests.ops import automata, cases, oracles

SIZES = [(frames, length) for frames in range(6) for length in range(4)]


def arguments(batch, device, dtype=torch.float32, **options):
    names = "logits", "targets", "logits_seq_lens", "targets_seq_lens"
    tensors = dict(zip(names, cases.as_padded(batch, device, dtype), strict=True))
    return {**tensors, "blank_index": batch[0].blank, "label_loop": batch[0].label_loop, **options}


def normalised(case):
    return case._replace(scores=case.scores - np.logaddexp.reduce(case.scores, axis=1, keepdims=True))


@pytest.mark.parametrize("max_approx", [False, True])
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16], ids=str)
def test_the_loss_and_its_gradient(rng, device, label_loop, max_approx, normalize, dtype):
    batch = [cases.draw(rng, cases.exact, *size, 3, label_loop, blank=1) for size in SIZES]
    given = arguments(batch, device, dtype, logits_normalize=normalize, max_approx=max_approx)
    logits = given["logits"].requires_grad_()
    losses = returnn.ctc_loss(**given)
    assert losses.dtype == torch.promote_types(dtype, torch.float32)
    assert 4 < losses.isinf().sum() < 16
    losses.backward(torch.ones_like(losses))
    for case, loss, found in zip(batch, losses.tolist(), logits.grad.double().cpu(), strict=True):
        used = normalised(case) if normalize else case
        best = oracles.enumerated_best_path(*used)
        assert loss == pytest.approx(-(best.score if max_approx else oracles.enumerated_sum(*used)), abs=1e-5)
        expected = np.zeros(found.shape)
        if best.classes is not None:
            shares = np.eye(3)[best.classes] if max_approx else oracles.occupancies(*used)
            expected[: len(shares)] = normalize * np.exp(used.scores) - shares
        np.testing.assert_allclose(found, expected, atol=1e-2 if dtype == torch.bfloat16 else 1e-6)


@pytest.mark.parametrize("max_approx", [False, True])
@pytest.mark.parametrize("normalize", [False, True])
def test_the_gradient_is_right_in_float64(rng, device, max_approx, normalize):
    batch = [cases.draw(rng, cases.log_softmax, *size, 3, blank=2) for size in [(6, 2), (3, 1)]]
    given = arguments(batch, device, torch.float64, logits_normalize=normalize, max_approx=max_approx)
    logits = given.pop("logits").nan_to_num(0, 0).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: returnn.ctc_loss(logits=x, **given), logits)


@pytest.mark.parametrize("kind", [cases.tied, cases.with_holes])
@pytest.mark.parametrize("time_major", [False, True])
def test_the_best_path_and_its_ties(rng, device, label_loop, kind, time_major):
    batch = [cases.draw(rng, kind, *size, 3, label_loop, blank=2) for size in SIZES]
    given = arguments(batch, device, logits_time_major=time_major, blank_index=-1)
    given["logits"] = given["logits"].transpose(0, int(time_major))
    found = returnn.ctc_best_path(**given)
    assert found.dtype == torch.int32
    for case, column in zip(batch, found.T.tolist(), strict=True):
        classes = oracles.enumerated_best_path(*case).classes or []
        assert column == classes + [0] * (len(found) - len(classes))


def test_on_flat_scores_labels_come_late_and_the_blank_is_last(device):
    given = {
        "logits_seq_lens": torch.tensor([6]),
        "targets": torch.tensor([[1, 1, 2]]),
        "targets_seq_lens": torch.tensor([3]),
    }
    path = returnn.ctc_best_path(logits=torch.zeros(1, 6, 4, device=device), **given)
    assert path[:, 0].tolist() == [3, 3, 1, 3, 1, 2]


@pytest.mark.parametrize("max_approx", [False, True])
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("frames", [1, 5])
def test_nan_in_an_unused_class_spoils_only_its_own_sequence(rng, device, max_approx, normalize, frames):
    batch = [cases.Case(cases.exact(rng, (count, 4)), [1, 2]) for count in (frames, 5)]
    batch[0].scores[-1, 3] = np.nan
    given = arguments(batch, device, logits_normalize=normalize)
    losses = returnn.ctc_loss(**{**given, "max_approx": max_approx, "logits": given["logits"].requires_grad_()})
    losses[1].backward()
    assert losses.isnan().tolist() == [True, False]
    assert given["logits"].grad.isfinite().all()
    assert returnn.ctc_best_path(**given).any(0).tolist() == [False, True]


@pytest.mark.parametrize("max_approx", [False, True])
@pytest.mark.parametrize(("frame", "expected"), [([-np.inf] * 3, np.inf), ([0, 0, np.inf], np.nan)])
def test_a_frame_with_no_softmax_gets_no_gradient(rng, device, max_approx, frame, expected):
    case = cases.Case(cases.exact(rng, (3, 3)), [1])
    case.scores[1] = frame
    given = arguments([case], device, max_approx=max_approx)
    given["logits"].requires_grad_()
    loss = returnn.ctc_loss(**given)
    np.testing.assert_equal(loss.item(), expected)
    assert not torch.autograd.grad(loss, given["logits"])[0].any()


@pytest.mark.parametrize("op", [returnn.ctc_loss, returnn.ctc_best_path])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"targets": [[1, 3]]}, "target 1 of sequence 0 is the blank, 3"),
        ({"targets": [[4, 1]]}, "target 0 of sequence 0 is 4"),
        ({"targets": [1, 2]}, "targets must have the shape (batch, labels)"),
        ({"targets_seq_lens": [3]}, "is 3, outside 0 to 2"),
        ({"logits_seq_lens": [6]}, "is 6, outside 0 to 5"),
        ({"logits_seq_lens": [5, 5]}, "logits_seq_lens must have the shape (1,)"),
        ({"logits": [[0.0] * 4] * 5}, "logits must have the shape (batch, frames, classes)"),
        ({"blank_index": -5}, "blank_index is -5, but there are 4 classes"),
        ({"blank_index": 4}, "blank_index is 4"),
    ],
)
def test_bad_input_is_refused(device, op, changes, message):
    good = {"logits": [[[0.0] * 4] * 5], "logits_seq_lens": [5], "targets": [[1, 2]], "targets_seq_lens": [2]}
    given = {k: torch.tensor(v, device=device) if isinstance(v, list) else v for k, v in (good | changes).items()}
    with pytest.raises(ValueError, match=re.escape(message)):
        op(**given)


@pytest.mark.parametrize(("frames", "batch"), [(4, 0), (0, 2)])
@pytest.mark.parametrize("max_approx", [False, True])
def test_nothing_to_do(device, frames, batch, max_approx):
    zeros = torch.zeros(batch, dtype=torch.int32)
    given = {"logits_seq_lens": zeros, "targets": zeros.new_zeros(batch, 0), "targets_seq_lens": zeros}
    given["logits"] = torch.zeros(batch, frames, 3, device=device, requires_grad=True)
    losses = returnn.ctc_loss(**given, max_approx=max_approx)
    assert losses.tolist() == [0] * batch
    assert torch.autograd.grad(losses.sum(), given["logits"])[0].shape == (batch, frames, 3)
    assert returnn.ctc_best_path(**given).shape == (frames, batch)


def test_the_automata_have_one_path_for_each_labelling(device, label_loop):
    targets = [list(labels) for length in range(4) for labels in itertools.product([0, 2], repeat=length)]
    padded = torch.tensor([labels + [-1] * (4 - len(labels)) for labels in targets], device=device)
    lengths = torch.tensor(list(map(len, targets)), device=device)
    found = edges, weights, ends = returnn.get_ctc_fsa_fast_bw(
        targets=padded, seq_lens=lengths, blank_idx=1, label_loop=label_loop
    )
    assert [(x.dtype, x.device) for x in found] == [
        (t, padded.device) for t in (torch.int32, torch.float32, torch.int32)
    ]
    assert not weights.any() and (ends[0, 1:] > ends[1, :-1]).all()
    assert ((ends[0, edges[3]] <= edges[:2]) & (edges[:2] <= ends[1, edges[3]])).all()

    def reduced(classes):
        return [c for c in ([c for c, _ in itertools.groupby(classes)] if label_loop else classes) if c != 1]

    for (labels, graph), frames in itertools.product(zip(targets, automata.split(*found), strict=True), range(1, 6)):
        valid = [list(classes) for classes in itertools.product(range(3), repeat=frames) if reduced(classes) == labels]
        assert sorted(automata.classes(graph, path) for path in automata.paths(graph, frames)) == valid


@pytest.mark.parametrize(
    ("targets", "length", "blank", "message"),
    [
        ([[1, 0]], 2, 0, "is the blank"),
        ([[1, -1]], 2, 0, "is -1"),
        ([[1]], 2, 0, "outside 0 to 1"),
        ([[1]], 1, -1, "blank is -1"),
    ],
)
def test_bad_targets_get_no_automaton(targets, length, blank, message):
    with pytest.raises(ValueError, match=message):
        returnn.get_ctc_fsa_fast_bw(targets=torch.tensor(targets), seq_lens=torch.tensor([length]), blank_idx=blank)

"""The CTC and automaton ops under opcheck, torch.compile and autocast."""

import pytest
import torch

import alignd_ops as ops
from alignd_ops import jit, native, returnn

FRAMES, LENGTHS = torch.tensor([9, 6]), torch.tensor([3, 2])
TARGETS = torch.tensor([[1, 1, 2], [3, 2, 0]])
CTC = TARGETS, FRAMES, LENGTHS


def draw(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(len(shape)), dtype=dtype)


def graph():
    return returnn.get_ctc_fsa_fast_bw(targets=TARGETS, seq_lens=LENGTHS, blank_idx=0)


def samples(dtype):
    scores = draw(9, 2, 4, dtype=dtype)
    tracked = scores.clone().requires_grad_()
    values = draw(2, 9, 2, dtype=dtype).requires_grad_(), draw(2, 3, 2, dtype=dtype)
    batch_major = scores.transpose(0, 1)
    return {
        "forced_align": (batch_major, *CTC, 0, True),
        "ctc_forward": (scores, *CTC, 0, True),
        "ctc_best_paths": (scores, *CTC, 0, False),
        "ctc_occupancies": (tracked, *CTC, 0, True),
        "ctc_automata": (TARGETS, LENGTHS, 0, True),
        "custom_ctc": (batch_major.clone().requires_grad_(), TARGETS, *values, FRAMES, LENGTHS, 0.5, 0, 2, True),
        "graph_best_paths": (scores, FRAMES, *graph()),
        "graph_forward": (scores, FRAMES, *graph()),
        "graph_log_occupancies": (scores, FRAMES, *graph()),
        "graph_occupancies": (tracked, FRAMES, *graph()),
        "mask_lengths": (torch.ones(9, 2),),
        "edit_distance": (TARGETS, LENGTHS, TARGETS.flip(0), LENGTHS),
    }


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_opcheck(dtype):
    jit.load()
    for name, arguments in samples(dtype).items():
        assert native.definitions[name].fake
        torch.library.opcheck(getattr(torch.ops.alignd, name).default, arguments)


def everything(features, weight, edges, weights, ends):
    """A loss from each differentiable op, and the results of the others."""
    logits = features @ weight
    log_probs = logits.log_softmax(2)
    ctc = {"logits": logits, "logits_seq_lens": FRAMES, "targets": TARGETS, "targets_seq_lens": LENGTHS}
    ctc |= {"logits_time_major": True, "blank_index": 0}
    automata = {"am_scores": log_probs, "edges": edges, "weights": weights, "start_end_states": ends}
    batch_major = log_probs.transpose(0, 1)
    losses = [
        ops.ctc_loss(log_probs, *CTC),
        ops.custom_ctc_loss(batch_major, TARGETS, batch_major[..., :2], weight.view(2, 3, 2).detach(), FRAMES, LENGTHS),
        -ops.graph_log_likelihoods(log_probs, FRAMES, edges, weights, ends).float(),
        returnn.ctc_loss(**ctc),
        returnn.ctc_loss(**ctc, max_approx=True),
    ]
    others = [
        returnn.fast_viterbi(**automata, am_seq_len=FRAMES)[1],
        *returnn.fast_baum_welch(**automata, seq_mask=torch.arange(9)[:, None] < FRAMES),
    ]
    return losses, others, [returnn.ctc_best_path(**ctc), ops.forced_align(batch_major, *CTC)[0]]


def run(function):
    weight = draw(3, 4).requires_grad_()
    losses, others, paths = function(draw(9, 2, 3), weight, *graph())
    return [*losses, *others, *torch.autograd.grad(sum(loss.sum() for loss in losses), weight)], paths


@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.slow)])
def test_they_compile_to_one_graph(backend):
    torch.testing.assert_close(run(torch.compile(everything, fullgraph=True, backend=backend)), run(everything))


def test_under_autocast_the_results_are_float32():
    torch.testing.assert_close(
        run(torch.autocast("cpu", torch.bfloat16)(everything))[0], run(everything)[0], rtol=0.05, atol=0.3
    )


def test_torch_func_gives_the_same_gradient():
    def total(weight):
        return sum(loss.sum() for loss in everything(draw(9, 2, 3), weight, *automata)[0])

    automata = graph()
    torch.testing.assert_close(torch.func.grad(total)(draw(3, 4)), run(everything)[0][-1])
    with pytest.raises(NotImplementedError, match="jvp"):
        torch.func.jvp(total, (draw(3, 4),), (draw(3, 4),))

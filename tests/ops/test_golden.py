"""The automaton and CTC ops against RETURNN's results, and custom_ctc_loss against its definition's."""

import pytest
import torch

import alignd_ops as ops
from alignd_ops import returnn
from tests.ops import automata, golden


@pytest.fixture(params=[torch.int32, torch.int64], ids=str)
def arguments(request, case, device):
    return case.arguments(device, request.param)


@pytest.mark.parametrize("case", golden.cases("fast_baum_welch"))
def test_fast_baum_welch(case, arguments):
    fwdbwd, obs_scores = returnn.fast_baum_welch(**arguments)
    case.check(fwdbwd=fwdbwd, obs_scores=obs_scores)


@pytest.mark.parametrize("case", golden.cases("fast_viterbi"))
def test_fast_viterbi(case, arguments):
    alignment, scores = returnn.fast_viterbi(**arguments)
    case.check(alignment=alignment, scores=scores)


@pytest.mark.parametrize("case", golden.cases("get_ctc_fsa_fast_bw"))
def test_get_ctc_fsa_fast_bw(case, arguments):
    graphs = automata.split(*returnn.get_ctc_fsa_fast_bw(**arguments))
    case.check(
        num_paths=[[len(automata.paths(graph, frames)) for frames in range(1, 8)] for graph in graphs],
        paths_4=[sorted(automata.classes(graph, path) for path in automata.paths(graph, 4)) for graph in graphs],
    )


@pytest.mark.parametrize("case", golden.cases("ctc_loss"))
def test_ctc_loss(case, arguments):
    logits = arguments["logits"].requires_grad_()
    loss = returnn.ctc_loss(**arguments)
    case.check(loss=loss, grad_logits=golden.gradients(loss, logits)[0])


@pytest.mark.parametrize("case", golden.cases("ctc_best_path"))
def test_ctc_best_path(case, arguments):
    case.check(alignment=returnn.ctc_best_path(**arguments))


@pytest.mark.parametrize("case", golden.cases("custom_ctc_loss"))
def test_custom_ctc_loss(case, arguments):
    log_probs, realval = arguments["log_probs"].requires_grad_(), arguments["realval"].requires_grad_()
    loss = ops.custom_ctc_loss(**arguments)
    by_class, by_mean = golden.gradients(loss, log_probs, realval)
    normalised = ops.custom_ctc_loss(**{**arguments, "log_probs": log_probs.log_softmax(2)})
    (by_logit,) = golden.gradients(normalised, log_probs)
    case.check(neg_log_likelihood=loss, grad_log_probs=by_class, grad_realval=by_mean, grad_logits=by_logit)

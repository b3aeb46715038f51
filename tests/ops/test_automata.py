"""Viterbi and Baum-Welch on any automaton, in our form and in RETURNN's."""

import re

import numpy as np
import pytest
import torch

import alignd_ops as ops
from alignd_ops import returnn
from tests.ops import automata, cases


def signed(rng, shape):
    return cases.with_holes(rng, shape) + 3


def baum_welch(scores, lengths, edges, weights, ends):
    mask = torch.arange(len(scores), device=scores.device)[:, None] < lengths
    return returnn.fast_baum_welch(
        am_scores=-scores, seq_mask=mask, edges=edges, weights=-weights, start_end_states=ends
    )


def viterbi(scores, lengths, edges, weights, ends):
    return returnn.fast_viterbi(
        am_scores=scores, am_seq_len=lengths, edges=edges, weights=weights, start_end_states=ends
    )


def check(rng, graphs, matrices, oracle, device, dtype=torch.float32, spread=1):
    """Returns how many have a path."""
    arguments, places = automata.batch(rng, graphs, matrices, device, dtype, spread)
    best, summed = ops.graph_best_paths(*arguments), ops.graph_occupancies(*arguments)
    assert torch.equal(ops.graph_log_likelihoods(*arguments), summed.log_likelihoods)
    (costs, observed), (alignment, scores) = baum_welch(*arguments), viterbi(*arguments)
    real = torch.promote_types(dtype, torch.float32)
    assert [x.dtype for x in (costs, observed, scores, alignment)] == [real, real, real, torch.int32]
    assert torch.equal(alignment, best.classes) and torch.equal(scores, best.scores.to(real))

    def close(found, expected, floor=None):
        tolerance = 1e-10 if dtype == torch.float64 else 3e-5
        np.testing.assert_allclose(found.cpu(), expected, rtol=tolerance, atol=floor or tolerance)

    for b, (graph, matrix) in enumerate(zip(graphs, matrices, strict=True)):
        score, path, total, log_shares = oracle(graph, matrix)
        frames, rest = len(matrix), len(alignment) - len(path or [])
        assert best.scores[b] == score
        assert best.edges[:, b].tolist() == places[b][path or []].tolist() + [-1] * rest
        assert best.classes[:, b].tolist() == automata.classes(graph, path or []) + [0] * rest
        close(summed.log_likelihoods[b], total)
        close(summed.shares[:frames, b], np.exp(log_shares), floor=1e-25)
        close(costs[:frames, b], -log_shares)
        close(observed[:frames, b], np.full(frames, -total))
        assert not summed.shares[frames:, b].any() and not observed[frames:, b].any()
        assert costs[frames:, b].isposinf().all()
    return int(best.scores.isfinite().sum())


@pytest.mark.parametrize("kind", [cases.tied, signed])
@pytest.mark.parametrize("dtype", cases.DTYPES, ids=str)
def test_small_automata_against_all_their_paths(rng, device, kind, dtype):
    sizes = [(states, edges, frames) for states in (1, 2, 4) for edges in (0, 1, 3, 6) for frames in range(5)]
    graphs = [automata.scattered(rng, states, edges, 3, kind) for states, edges, _ in sizes]
    matrices = [kind(rng, (frames, 3)) for *_, frames in sizes]
    assert 10 < check(rng, graphs, matrices, automata.enumerated, device, dtype) < 55


@pytest.mark.parametrize("shape", [automata.scattered, automata.banded])
@pytest.mark.parametrize(("kind", "classes"), [(cases.tied, 5), (signed, 33), (cases.exact, 901)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_larger_automata_at_awkward_sizes(rng, device, shape, kind, classes, dtype):
    sizes = [
        (3, 200, 9),
        (7, 30, 16),
        (8, 50, 17),
        (9, 40, 19),
        (16, 99, 35),
        (17, 400, 12),
        (33, 200, 41),
        (99, 700, 66),
    ]
    graphs = [shape(rng, states, edges, classes, kind) for states, edges, _ in sizes]
    matrices = [kind(rng, (frames, classes)) for *_, frames in sizes]
    assert check(rng, graphs, matrices, automata.textbook, device, dtype) > 4


def test_a_long_sequence_goes_in_segments_and_is_as_exact(rng, device):
    graph = automata.scattered(rng, 1200, 4000, 20, cases.exact)
    assert check(rng, [graph], [cases.exact(rng, (601, 20))], automata.textbook, device) == 1


def test_costs_stay_exact_where_the_shares_underflow(rng, device):
    graph = automata.banded(rng, 12, 60, 6, lambda rng, shape: 64 * signed(rng, shape))
    scores = 64 * cases.exact(rng, (30, 6)) + 4096
    log_shares = automata.textbook(graph, scores)[3]
    assert log_shares[log_shares > -np.inf].min() < -300
    costs, _ = baum_welch(*automata.batch(rng, [graph], [scores], device)[0])
    np.testing.assert_allclose(costs[:30, 0].cpu(), -log_shares, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("penalty", [-1e9, -1e30])
def test_shares_add_up_to_one_where_every_path_has_a_huge_penalty(rng, device, penalty):
    graph = returnn.get_ctc_fsa_fast_bw(targets=torch.tensor([[1, 2, 3, 1]]), seq_lens=torch.tensor([4]), blank_idx=0)
    scores = torch.tensor(cases.exact(rng, (40, 1, 4)), dtype=torch.float32, device=device)
    scores[..., 3] = penalty
    totals, shares = ops.graph_occupancies(scores, [40], *graph)
    assert totals.item() == pytest.approx(penalty, rel=1e-5)
    np.testing.assert_allclose(shares.sum(2).cpu(), 1, rtol=1e-5)


@pytest.mark.parametrize(("weight", "score"), [(1e8, 0), (1e30, 0), (0, 1e7)])
def test_what_lies_on_no_path_has_no_effect(device, weight, score):
    scores = torch.tensor([-1.0, 0, score], device=device).expand(20, 1, 3)
    dead_end, unreachable = [[0, 1, 2], [1, 1, 2]], [[5, 5, 2], [5, 0, 2]]
    edges = torch.tensor([*dead_end, [0, 0, 0], [0, 0, 1], *unreachable]).T
    arguments = scores, [20], edges, [weight, 0, 0, 0, weight, 0], [0, 0]
    assert ops.graph_log_likelihoods(*arguments).item() == pytest.approx(20 * np.log1p(np.exp(-1)))
    assert ops.graph_best_paths(*arguments).edges[:, 0].tolist() == [3] * 20


def test_returnns_filler_edges_are_absent_in_both_of_its_ops(device):
    graph = {"edges": torch.tensor([[0, 0], [0, 0], [0, 1], [0, 0]]), "weights": torch.tensor([torch.inf, 0])}
    graph |= {"am_scores": torch.zeros(2, 1, 2, device=device), "start_end_states": torch.tensor([[0], [0]])}
    assert returnn.fast_viterbi(**graph, am_seq_len=torch.tensor([2]))[0].tolist() == [[1], [1]]
    assert returnn.fast_baum_welch(**graph, seq_mask=torch.ones(2, 1))[0].tolist() == [[[np.inf, 0]]] * 2


def test_huge_state_numbers_take_no_memory(rng, device):
    graphs = [automata.scattered(rng, 3, 12, 4, cases.exact) for _ in range(3)]
    assert check(rng, graphs, [cases.exact(rng, (9, 4))] * 3, automata.textbook, device, spread=2**50) > 0


def test_one_automaton_for_the_whole_batch(rng, device):
    graph = automata.scattered(rng, 9, 60, 5, cases.exact)
    matrices = [cases.exact(rng, (frames, 5)) for frames in (23, 0, 7, 23)]
    separate, _ = automata.batch(rng, [graph] * 4, matrices, device)
    shared = (*separate[:2], graph.edges, graph.weights, [graph.start, graph.end])
    torch.testing.assert_close(ops.graph_occupancies(*shared), ops.graph_occupancies(*separate))
    torch.testing.assert_close(ops.graph_best_paths(*shared)[:2], ops.graph_best_paths(*separate)[:2])


def test_the_gradient_is_right_in_float64(rng, device):
    graphs = [automata.scattered(rng, 2, 12, 3, cases.exact) for _ in range(2)]
    (scores, *others), _ = automata.batch(
        rng, graphs, [cases.exact(rng, (n, 3)) for n in (5, 3)], device, torch.float64
    )
    assert torch.autograd.gradcheck(
        lambda x: ops.graph_log_likelihoods(x, *others), scores.nan_to_num(0, 0).requires_grad_()
    )


@pytest.mark.parametrize("emitted", [True, False])
def test_nan_in_a_real_frame_spoils_only_its_own_sequence(rng, device, emitted):
    graphs = [automata.scattered(rng, 2, 20, 3, cases.exact) for _ in range(2)]
    arguments, _ = automata.batch(rng, graphs, [cases.exact(rng, (9, 4)) for _ in range(2)], device)
    clean = *viterbi(*arguments), *baum_welch(*arguments)
    arguments[0][8, 0, 0 if emitted else 3] = torch.nan
    spoilt = alignment, scores, costs, observed = *viterbi(*arguments), *baum_welch(*arguments)
    assert scores[0].isnan() and observed[:9, 0].isnan().all() and not alignment[:, 0].any()
    assert costs[:, 0].isposinf().all()
    for before, after in zip(clean, spoilt, strict=True):
        assert torch.equal(before.select(min(1, before.dim() - 1), 1), after.select(min(1, after.dim() - 1), 1))


def test_any_strides(rng, device):
    graphs = [automata.banded(rng, 9, 50, 11, cases.exact) for _ in range(3)]
    (scores, *others), _ = automata.batch(rng, graphs, [cases.exact(rng, (n, 11)) for n in (14, 3, 8)], device)
    for name, layout in cases.layouts(scores).items():
        for op in (ops.graph_best_paths, ops.graph_occupancies):
            torch.testing.assert_close(op(layout, *others), op(scores, *others), msg=name)


@pytest.mark.parametrize(("frames", "batch"), [(4, 0), (0, 2)])
def test_nothing_to_do(device, frames, batch):
    nothing = torch.zeros(4, 0, dtype=torch.int32), torch.zeros(0), torch.arange(batch).expand(2, batch)
    arguments = (
        torch.zeros(frames, batch, 3, device=device),
        torch.zeros(batch, dtype=torch.int32, device=device),
        *nothing,
    )
    assert [x.shape for x in baum_welch(*arguments)] == [(frames, batch, 3), (frames, batch)]
    alignment, scores = viterbi(*arguments)
    assert (alignment.shape, scores.tolist()) == ((frames, batch), [0] * batch)


EDGES = [[0, 1, 2], [1, 1, 3], [2, 0, 1], [0, 0, 1]]


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("edges", (0, 1), -1, "edge 1 has the state -1"),
        ("edges", (1, 2), 1, "edge 2 of sequence 1 has the state 1, which belongs to sequence 0"),
        ("edges", (2, 0), 3, "edge 0 emits class 3, but the classes are 0 to 2"),
        ("edges", (2, 0), -1, "edge 0 emits class -1"),
        ("edges", (3, 2), 2, "edge 2 is of sequence 2, but there are 2 sequences"),
        ("weights", 1, torch.nan, "edge 1 has a weight that is NaN"),
        ("ends", (0, 1), -4, "the start state of sequence 1 is -4"),
        ("ends", (1, 1), 0, "the end state of sequence 1 is 0, which belongs to sequence 0"),
        ("edges", None, EDGES[:3], "edges must have the shape (4, edges)"),
        ("edges", None, [[0.5] * 3] * 4, "edges must hold integers"),
        ("weights", None, [0.0, 0.0], "weights must have the shape (3,)"),
        ("ends", None, [[0], [1]], "start_end_states must have the shape (2, 2)"),
        ("scores", None, [[0.0] * 2] * 4, "am_scores must have the shape (frames, batch, classes)"),
        ("scores", None, [[[0] * 3] * 2] * 4, "am_scores must hold floating-point numbers"),
    ],
)
@pytest.mark.parametrize("op", [viterbi, baum_welch])
def test_malformed_automata_are_refused(device, op, name, place, value, message):
    given = {"scores": [[[0.0] * 3] * 2] * 4, "lengths": [4, 1], "edges": EDGES, "weights": [0.0] * 3}
    given = {**given, "ends": [[0, 2], [1, 3]], **({name: value} if place is None else {})}
    tensors = {key: torch.tensor(values, device=device) for key, values in given.items()}
    if place is not None:
        tensors[name][place] = value
    with pytest.raises(ValueError, match=re.escape(message)):
        op(**tensors)


def test_an_infinitely_good_edge_is_refused(device):
    with pytest.raises(ValueError, match="edge 2 has a weight that is NaN or infinitely good"):
        ops.graph_best_paths(torch.zeros(4, 2, 3, device=device), [4, 1], EDGES, [0, 0, np.inf], [[0, 2], [1, 3]])


def test_bad_lengths_and_masks_are_refused(device):
    given = {
        "edges": torch.tensor(EDGES),
        "weights": torch.zeros(3),
        "start_end_states": torch.tensor([[0, 2], [1, 3]]),
    }
    given["am_scores"] = torch.zeros(2, 2, 3, device=device)
    for lengths, message in [([2, 3], "is 3, outside 0 to 2"), ([-1, 2], "is -1"), ([2], "must have the shape")]:
        with pytest.raises(ValueError, match=message):
            returnn.fast_viterbi(**given, am_seq_len=torch.tensor(lengths))
    for mask, message in [
        ([[1, 0], [1, 1]], "sequence 1 is not"),
        ([[0.5, 1], [0, 1]], "sequence 0"),
        ([1, 1], "shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            returnn.fast_baum_welch(**given, seq_mask=torch.tensor(mask))

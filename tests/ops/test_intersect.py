"""The native ops on k2's automata: products and total scores."""

import itertools

import numpy as np
import pytest
import torch

from alignd_ops import k2
from tests.ops import acceptors
from tests.ops.acceptors import as_batch, as_fsa, draw, read_back

EMPTY = (0, [])
LOOP = (2, [(0, 0, 1, 0.5), (0, 0, 0, 0.25), (0, 1, -1, 0.0)])


def int32(values, device="cpu"):
    return torch.tensor(values, dtype=torch.int32, device=device)


def first_arcs(automata):
    return [0, *itertools.accumulate(len(arcs) for _, arcs in automata)]


def check_products(a, b, partners, result):
    fsas, a_map, b_map = result
    assert fsas.shape == (len(b), None, None) and a_map.dtype == b_map.dtype == torch.int32
    origins = zip(a_map.tolist(), b_map.tolist(), strict=True)
    a_first, b_first = first_arcs(a), first_arcs(b)
    for n, partner in enumerate(partners):
        x, y = a[partner], b[n]
        states, arcs = read_back(fsas[n])
        pairs, taken = acceptors.product(x, y)
        own = [(i - a_first[partner], j - b_first[n]) for i, j in itertools.islice(origins, len(arcs))]
        assert sorted(own) == taken and states == len(pairs)
        numbers = {(0, 0): 0, (x[0] - 1, y[0] - 1): states - 1} if pairs else {}
        for arc, (i, j) in zip(arcs, own, strict=True):
            assert arc[2:] == (x[1][i][2], x[1][i][3] + y[1][j][3])
            for end in (0, 1):
                assert numbers.setdefault((x[1][i][end], y[1][j][end]), arc[end]) == arc[end]
        assert sorted(numbers.values()) == list(range(states))


@pytest.mark.parametrize("sort", [False, True])
@pytest.mark.parametrize(
    "labels, states, arcs", [((0, 1, 2), 5, 12), ((0, 7), 12, 50), ((-5, 2**31 - 2, *range(20)), 3, 60)]
)
def test_products_are_those_of_the_definition(rng, device, sort, labels, states, arcs):
    a, b = ([*(draw(rng, labels, states, arcs) for _ in range(count)), EMPTY] for count in (5, 30))
    partners = rng.integers(0, len(a), len(b)).tolist()
    a_fsas = as_batch(a, device)
    if sort:
        a_fsas = k2.arc_sort(a_fsas)
        a = list(map(read_back, a_fsas))
    result = k2.intersect_device(a_fsas, as_batch(b, device), int32(partners, device), sort, ret_arc_maps=True)
    assert result[0].num_arcs > 50 and result[0].device.type == result[1].device.type == device.type
    check_products(a, b, partners, result)


def test_a_product_far_larger_than_its_factors():
    def ring(size):
        return size + 1, [(0, size, -1, 0.0), *((s, (s + 1) % size, 0, 0.0) for s in range(size))]

    states, arcs = read_back(k2.intersect_device(as_fsa(ring(61)), as_fsa(ring(59)), int32([0]))[0])
    assert states == 61 * 59 + 1 == len(arcs) == len({arc[1] for arc in arcs})


def test_zero_is_no_epsilon_and_dead_ends_stay():
    fsas = k2.intersect_device(k2.linear_fsa([[3, 0, 4]]), k2.linear_fsa([[3, 4], [3, 0, 4]]), int32([0, 0]))
    assert read_back(fsas[0]) == (3, [(0, 1, 3, 0)])
    assert fsas[1].labels.tolist() == [3, 0, 4, -1]


@pytest.mark.parametrize("batch_size", [1, 3, 11, 500])
def test_the_batched_form_gives_the_same(rng, device, batch_size):
    a_fsas = as_batch([draw(rng) for _ in range(3)] + [LOOP], device).requires_grad_(True)
    b_fsas = as_batch([draw(rng) for _ in range(10)] + [EMPTY], device)
    b_fsas.words = torch.arange(b_fsas.num_arcs, device=device)
    arguments = a_fsas, b_fsas, int32([3, 0, 3, 1, 2, 3, 3, 0, 3, 3, 1], device), False, True
    whole, *maps = k2.intersect_device(*arguments)
    sliced, *sliced_maps = k2.intersect_device_batched(*arguments, batch_size=batch_size)
    assert sliced.arcs.shape() == whole.arcs.shape() and sliced.requires_grad and whole.num_arcs > 0
    for x, y in zip(
        [whole.arcs.values(), whole.words, *maps], [sliced.arcs.values(), sliced.words, *sliced_maps], strict=True
    ):
        assert x.dtype == y.dtype and torch.equal(x, y)


@pytest.mark.parametrize("intersect", [k2.intersect_device, k2.intersect_device_batched])
def test_no_automata(intersect):
    for a in ([], [LOOP]):
        assert intersect(as_batch(a), as_batch([]), int32([])).shape == (0, None, None)


def test_threads_change_nothing(rng):
    a_fsas, b_fsas = as_batch([LOOP]), k2.linear_fsa(rng.integers(0, 2, (40, 100)).tolist())
    threads, results = torch.get_num_threads(), []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            fsas = k2.intersect_device(a_fsas, b_fsas, int32([0] * 40))
            results.append((fsas.arcs.values().tolist(), fsas.get_tot_scores(True, True).tolist()))
    finally:
        torch.set_num_threads(threads)
    assert results[0] == results[1]


def test_attributes_follow_the_maps(rng, device):
    a_fsas, b_fsas = as_batch([LOOP, LOOP], device), as_batch([draw(rng) for _ in range(8)], device)
    a_fsas.aux_labels = k2.RaggedTensor([[1, 2], [], [3], [4], [5, 6, 7], []], device=device)
    b_fsas.places = torch.arange(2 * b_fsas.num_arcs, device=device).view(-1, 2)
    for fsas in (a_fsas, b_fsas):
        fsas.lm_scores = torch.rand(fsas.num_arcs, device=device, requires_grad=True)
        fsas.requires_grad_(True)
    a_fsas.name, b_fsas.name, b_fsas.note = "a", "b", "kept"
    fsas, a_map, b_map = k2.intersect_device(a_fsas, b_fsas, int32([0, 1] * 4, device), ret_arc_maps=True)
    assert fsas.aux_labels.tolist() == [a_fsas.aux_labels.tolist()[i] for i in a_map.tolist()]
    assert torch.equal(fsas.places, b_fsas.places[b_map])
    assert torch.equal(fsas.lm_scores, a_fsas.lm_scores[a_map] + b_fsas.lm_scores[b_map])
    assert (fsas.name, fsas.note) == ("a", "kept")
    (fsas.scores + 2 * fsas.lm_scores).sum().backward()
    for side, arc_map in ((a_fsas, a_map), (b_fsas, b_map)):
        uses = torch.bincount(arc_map, minlength=side.num_arcs).float()
        assert uses.any() and torch.equal(side.grad, uses) and torch.equal(side.lm_scores.grad, 2 * uses)


@pytest.mark.parametrize(
    "other", [int32([1, 2, 3]), torch.ones(3).double(), torch.ones(3, 1), k2.RaggedTensor([[1.0], [], []])]
)
def test_only_float32_attributes_are_added(other):
    a_fsas, b_fsas = as_batch([LOOP]), as_batch([LOOP])
    a_fsas.extra, b_fsas.extra = other if other.dtype != torch.float32 else torch.ones(3), other
    with pytest.raises(ValueError, match="both sides have the attribute extra"):
        k2.intersect_device(a_fsas, b_fsas, int32([0]))


@pytest.mark.parametrize("intersect", [k2.intersect_device, k2.intersect_device_batched])
@pytest.mark.parametrize(
    "partners, sort, message",
    [
        (int32([0, -1]), False, r"b_to_a_map\[1\] is -1, outside 0 to 0"),
        (int32([1, 0]), False, r"b_to_a_map\[0\] is 1, outside 0 to 0"),
        (int32([0]), False, "1 entries, but b_fsas has 2"),
        (int32([[0, 0]]), False, "must be 1-D"),
        (torch.zeros(2), False, "must be int32"),
        (int32([0, 0]), True, "arc 1 of a_fsas is out of order"),
    ],
)
def test_bad_arguments_are_refused(intersect, partners, sort, message):
    with pytest.raises(ValueError, match=message):
        intersect(as_batch([LOOP]), as_batch([LOOP, LOOP]), partners, sort)


def test_the_final_label_sorts_last():
    fsas = as_batch([(2, [(0, 1, -1, 0), (0, 0, 5, 0)])])
    with pytest.raises(ValueError, match="out of order"):
        k2.intersect_device(fsas, fsas, int32([0]), sorted_match_a=True)


def test_an_automaton_spoilt_in_place_is_refused():
    fsas = as_batch([LOOP])
    fsas.labels[2] = 4
    with pytest.raises(ValueError, match="arc 2 of b_fsas has the label 4 and enters state 1"):
        k2.intersect_device(as_batch([LOOP]), fsas, int32([0]))
    fsas.arcs.row_splits(2)[1] = 9
    with pytest.raises(ValueError, match="row splits"):
        fsas.get_tot_scores(True, True)


@pytest.mark.parametrize("log_semiring", [True, False])
def test_total_scores_are_those_of_the_paths(rng, device, log_semiring):
    automata = [draw(rng, most_states=7, acyclic=True) for _ in range(40)] + [EMPTY]
    # Numbered backwards, so that the order of the states is not topological.
    for n, (states, arcs) in enumerate(automata[:20]):
        number = [0, *range(states - 2, 0, -1), states - 1]
        automata[n] = states, sorted((number[s], number[d], *rest) for s, d, *rest in arcs)
    fsas = as_batch(automata, device)
    fsas.scores = torch.tensor(rng.normal(size=fsas.num_arcs), device=device, requires_grad=True)
    totals = fsas.get_tot_scores(use_double_scores=True, log_semiring=log_semiring)
    weights = rng.normal(size=len(automata))
    totals.backward(torch.tensor(weights, device=device))
    scores, expected = fsas.scores.detach().cpu().numpy(), np.zeros(fsas.num_arcs)
    for automaton, first, total, weight in zip(automata, first_arcs(automata), totals.tolist(), weights, strict=False):
        paths = [np.array(path) + first for path in acceptors.paths(automaton, 7)]
        sums = [-np.inf, *(scores[path].sum() for path in paths)]
        assert total == pytest.approx(np.logaddexp.reduce(sums) if log_semiring else max(sums))
        for path, score in zip(paths, sums[1:], strict=True):
            expected[path] += weight * (np.exp(score - total) if log_semiring else score == max(sums))
    np.testing.assert_allclose(fsas.grad.cpu(), expected, atol=1e-12)


def test_only_a_cycle_on_a_path_is_refused():
    aside = "0 1 5 1\n0 2 -1 0.5\n1 1 5 1\n2"
    assert k2.Fsa.from_str(aside).get_tot_scores(False, True).tolist() == [0.5]
    for automaton in (LOOP, (3, [(0, 1, 4, 0), (1, 1, 4, 0), (1, 2, -1, 0)])):
        with pytest.raises(ValueError, match="automaton 1 has a cycle"):
            as_batch([EMPTY, automaton]).get_tot_scores(True, True)


@pytest.mark.parametrize("log_semiring, gradient", [(True, [0, 0.5, 0.5]), (False, [0, 1, 0])])
def test_scores_that_are_not_finite_or_are_tied(log_semiring, gradient):
    fsas = as_batch([(2, [(0, 1, -1, first), (0, 1, -1, 0), (0, 1, -1, 0)]) for first in ("-inf", "nan")])
    totals = fsas.requires_grad_(True).get_tot_scores(True, log_semiring)
    totals[0].backward()
    assert totals[1].isnan() and fsas.grad.tolist() == pytest.approx([*gradient, 0, 0, 0])


def test_gradients_through_a_product(rng):
    a_fsas, b_fsas = as_batch([LOOP]), k2.linear_fsa([[0, 1, 1], [], [0]])

    def totals(a_scores, b_scores):
        a_fsas.scores, b_fsas.scores = a_scores, b_scores
        return k2.intersect_device(a_fsas, b_fsas, int32([0, 0, 0])).get_tot_scores(True, True)

    assert torch.autograd.gradcheck(totals, [torch.tensor(rng.normal(size=n), requires_grad=True) for n in (3, 7)])

import itertools
import math

import numpy as np
import pytest
import torch

from alignd_ops.word_graph import WordGraph, search
from tests.ops import oracles

CLASSES = 12


def pack(edges):
    """Each edge is (from, to, labels, cost)."""
    return WordGraph(
        torch.tensor([(a, b, len(labels)) for a, b, labels, _ in edges], dtype=torch.int32).view(-1, 3),
        torch.tensor([cost for *_, cost in edges], dtype=torch.float32),
        torch.tensor([label for _, _, labels, _ in edges for label in labels], dtype=torch.int32),
    )


def routes(edges, node, last, frames):
    if node == last:
        yield []
    for edge in edges:
        if edge[0] == node and len(edge[2]) <= frames:
            yield from ([edge, *rest] for rest in routes(edges, edge[1], last, frames - len(edge[2])))


def check_path(found, scores, edges, label_loop=True):
    """The path is one of the graph's, and has the score that it claims."""
    taken = [edges[index] for index in found.edges.tolist()]
    assert [0, *(edge[1] for edge in taken)] == [*(edge[0] for edge in taken), max((e[1] for e in edges), default=0)]
    classes, reached = np.zeros(len(scores), int), 0
    for label, (start, end) in zip((x for edge in taken for x in edge[2]), found.spans.tolist(), strict=True):
        assert reached <= start < end <= len(scores) and (label_loop or end == start + 1)
        classes[start:end], reached = label, end
    total = scores[np.arange(len(scores)), classes].sum(dtype=float) - sum(edge[3] for edge in taken)
    assert found.score == pytest.approx(total, rel=1e-5, abs=1e-4)
    return taken


def test_small_graphs_match_enumeration(rng, label_loop):
    for _ in range(150):
        nodes, edges = rng.integers(1, 5), []
        for node in range(nodes):
            for to in [*([node + 1] if node + 1 < nodes else []), *rng.integers(node, nodes, rng.integers(3))]:
                labels = rng.integers(1, 4, rng.integers(to == node, 4)).tolist()
                # With a first label that ends no edge, no blank is ever needed between edges.
                edges.append((node, to, [4, *labels] if labels else [], rng.integers(-4, 8) / 4))
        scores = rng.integers(-8, 1, (rng.integers(0, 8), 5)) / 4
        scores[rng.random(scores.shape) < 0.05] = -math.inf
        best = max(
            (
                oracles.best_path(scores, [x for edge in route for x in edge[2]], 0, label_loop).score
                - sum(edge[3] for edge in route)
                for route in routes(edges, 0, nodes - 1, len(scores))
            ),
            default=-math.inf,
        )
        found = search(torch.from_numpy(scores), pack(edges), first_looping=0 if label_loop else 5)
        assert (found.score, found.exact) == (best, True)
        if best > -math.inf:
            check_path(found, scores, edges, label_loop)


def chain(labels, size):
    return [(i, i + 1, labels[at : at + size], 0) for i, at in enumerate(range(0, len(labels), size))]


@pytest.mark.parametrize(("frames", "count"), [(1, 1), (255, 70), (256, 150), (257, 0), (513, 300), (1500, 700)])
def test_a_chain_is_plain_ctc(rng, label_loop, frames, count):
    scores, labels = rng.integers(-16, 1, (frames, 4)) / 4, rng.integers(1, 4, count).tolist()
    edges = chain(labels, 3)
    found = search(torch.from_numpy(scores), pack(edges), first_looping=0 if label_loop else 4)
    assert found.score == oracles.best_path(scores, labels, 0, label_loop).score
    check_path(found, scores, edges, label_loop)


def spoken(rng, words):
    """Noisy scores for these words; the last class matches any frame at a price."""
    classes = np.array([x for word in words for label in word for x in (label, 0, 0)])
    scores = rng.integers(-32, -12, (len(classes), CLASSES + 1)) / 4
    scores[np.arange(len(classes)), classes] = 0
    scores[:, CLASSES] = np.where(classes == 0, 0, -2)
    return scores.astype(np.float32)


def lenient(words):
    """Node 2i is before word i, and node 2i + 1 is within a run of skipped words that includes it."""
    edges = []
    for i, word in enumerate(words):
        edges += [(2 * i, 2 * i + 2, word, -len(word)), (2 * i, 2 * i, [CLASSES], 10), (2 * i, 2 * i + 1, [], 10)]
        edges += [(2 * i + 1, 2 * i + 2, [], 0)] + [(2 * i + 1, 2 * i + 3, [], 0.125)] * (i + 1 < len(words))
    return [*edges, (2 * len(words), 2 * len(words), [CLASSES], 10)]


def draw_words(rng, count):
    return [rng.integers(1, CLASSES, rng.integers(3, 8)).tolist() for _ in range(count)]


@pytest.mark.parametrize("damage", ["none", "extra speech", "unsaid text", "late start", "early end"])
@pytest.mark.parametrize("pace", [1, 0.4])
def test_pruning_finds_the_exact_score(rng, damage, pace):
    words, other = draw_words(rng, 700), draw_words(rng, 1500 if damage == "unsaid text" else 400)
    said, text = {
        "none": (words, words),
        "extra speech": (words[:300] + other + words[300:], words),
        "unsaid text": (words, words[:300] + other + words[300:]),
        "late start": (words, other + words),
        "early end": (words, words + other),
    }[damage]
    scores, edges = spoken(rng, said), lenient(text)
    exact, pruned = (
        search(torch.from_numpy(scores), pack(edges), exact_cells=cells, pace=pace) for cells in (10**12, 0)
    )
    assert exact.exact and not pruned.exact and pruned.score == exact.score
    for found in (exact, pruned):
        assert [edge[2] for edge in check_path(found, scores, edges) if edge[3] < 0] == words


@pytest.mark.parametrize("place", range(300, 318, 3))
def test_pruning_gets_past_a_word_with_many_readings(rng, place):
    words = draw_words(rng, 400)
    others = [(2 * place, 2 * place + 2, rng.integers(1, CLASSES, 100).tolist(), 0) for _ in range(30)]
    edges, scores = sorted(lenient(words) + others, key=lambda edge: edge[0]), spoken(rng, words)
    found = search(torch.from_numpy(scores), pack(edges), exact_cells=0)
    assert [edge[2] for edge in check_path(found, scores, edges) if edge[3] < 0] == words


def test_a_pruned_chain_survives_speech_that_it_lacks(rng):
    words = draw_words(rng, 900)
    scores = spoken(rng, words[:400] + draw_words(rng, 500) + words[400:])
    edges = chain(list(itertools.chain(*words)), 16)
    exact, pruned = (search(torch.from_numpy(scores), pack(edges), exact_cells=cells) for cells in (10**12, 0))
    assert not pruned.exact and pruned.score == exact.score


@pytest.mark.parametrize("spare", [-1, 0, 1, 3000])
def test_pruning_reaches_the_end_whenever_the_frames_allow(rng, spare):
    labels = rng.integers(1, 4, 5000).tolist()
    scores = np.zeros((oracles.frames_needed(labels) + spare, 4), np.float32)
    scores[:, 1:] = -0.125  # waiting looks best until it is too late
    edges = chain(labels, 16)
    found = search(torch.from_numpy(scores), pack(edges), exact_cells=0)
    assert (found.score > -math.inf) == (spare >= 0)
    if spare >= 0:
        check_path(found, scores, edges)


def test_a_stopped_search_finds_nothing():
    graph, scores = pack(chain([1], 1)), torch.zeros(3, 2)
    assert search(scores, graph).score == 0
    assert search(scores, graph, stop=torch.tensor(True)).score == -math.inf


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([(1, 2, [1], 0), (0, 1, [1], 0)], "edge 1 is out of order"),
        ([(-1, 1, [1], 0)], "edge 0 is out of order"),
        ([(0, 0, [], 0)], "edge 0 leads"),
        ([(0, 2**30, [1], 0)], "edge 0 leads"),
        ([(0, 1, [0], 0)], "label 0 is 0"),
        ([(0, 1, [1, 2], 0)], "label 1 is 2"),
        ([(0, 1, [1], math.nan)], "cost of edge 0"),
    ],
)
def test_a_bad_graph_is_refused(edges, message):
    with pytest.raises(ValueError, match=message):
        search(torch.zeros(3, 2), pack(edges))


def test_bad_scores_are_refused():
    with pytest.raises(ValueError, match="NaN"):
        search(torch.full((3, 2), math.nan), pack(chain([1], 1)))


def test_equal_neighbours_can_meet_with_no_blank():
    graph, scores = pack([(0, 1, [1, 1], 0), (1, 2, [1], 0)]), torch.tensor([[-1.0, 0.0]] * 5)
    assert (search(scores, graph).score, search(scores, graph, parts_repeats=False).score) == (-2, 0)
    assert search(scores[:3], graph, parts_repeats=False).spans.tolist() == [[0, 1], [1, 2], [2, 3]]

"""Random automata, their batches, and slow, plain references for the ops on them."""

from typing import NamedTuple

import numpy as np
import torch


class Graph(NamedTuple):
    edges: np.ndarray  # (3, E): source, target, class
    weights: np.ndarray
    start: int
    end: int

    @property
    def states(self):
        return max(self.start, self.end, self.edges[:2].max(initial=0)) + 1


def scattered(rng, states, edges, classes, weights):
    """Cycles, parallel edges and dead ends, with several classes into most states."""
    rows = np.stack([rng.integers(high, size=edges) for high in (states, states, classes)])
    return Graph(rows, weights(rng, edges), *map(int, rng.integers(states, size=2)))


def banded(rng, states, edges, classes, weights):
    """Like an HMM: short hops, and one class for each state; but some edges are anywhere."""
    sources = rng.integers(states, size=edges)
    targets = np.where(rng.random(edges) < 0.1, rng.integers(states, size=edges), sources + rng.integers(-1, 3, edges))
    targets = targets.clip(0, states - 1)
    rows = np.stack([sources, targets, rng.integers(classes, size=states)[targets]])
    return Graph(rows, weights(rng, edges), *map(int, rng.choice(targets, size=2)))


def batch(rng, graphs, matrices, device, dtype=torch.float32, spread=1):
    """The ops' arguments, with the sequences' states and edges mingled and rubbish for padding; and for each graph,
    where its edges went."""
    scores = np.full((max(map(len, matrices)) + 2, len(graphs), matrices[0].shape[1]), np.nan)
    scores[::2] = np.inf
    state_owners = rng.permutation(np.repeat(range(len(graphs)), [graph.states for graph in graphs]))
    edge_owners = rng.permutation(np.repeat(range(len(graphs)), [len(graph.weights) for graph in graphs]))
    edges, weights = np.zeros((4, len(edge_owners)), int), np.zeros(len(edge_owners))
    ends, places = [], []
    for b, (graph, matrix) in enumerate(zip(graphs, matrices, strict=True)):
        scores[: len(matrix), b] = matrix
        numbers = np.flatnonzero(state_owners == b) * spread
        places.append(np.flatnonzero(edge_owners == b))
        edges[:2, places[b]], edges[2, places[b]], edges[3, places[b]] = numbers[graph.edges[:2]], graph.edges[2], b
        weights[places[b]] = graph.weights
        ends.append(numbers[[graph.start, graph.end]])
    lengths = list(map(len, matrices))
    tensors = [torch.tensor(values, device=device) for values in (scores, lengths, edges, weights, np.transpose(ends))]
    return (tensors[0].to(dtype), *tensors[1:]), places


def split(edges, weights, start_end_states):
    edges, weights = edges.cpu().numpy(), weights.cpu().numpy()
    columns = enumerate(start_end_states.T.tolist())
    return [Graph(edges[:3, edges[3] == b], weights[edges[3] == b], *ends) for b, ends in columns]


def paths(graph, frames):
    """Every list of so many edges from the start to the end."""
    found = [([], graph.start)]
    for _ in range(frames):
        found = [([*path, e], graph.edges[1, e]) for path, at in found for e in np.flatnonzero(graph.edges[0] == at)]
    return [path for path, at in found if at == graph.end]


def classes(graph, path):
    return graph.edges[2, path].tolist()


def enumerated(graph, scores):
    """The best score and path, the log of the sum over paths, and the logs of the occupancies.

    Among equal paths the best has the lowest edges, compared from the last frame back.
    """
    frames, shares = np.arange(len(scores)), np.full(scores.shape, -np.inf)
    totals = [(graph.weights[p].sum() + scores[frames, classes(graph, p)].sum(), p) for p in paths(graph, len(scores))]
    totals = [(total, path) for total, path in totals if total > -np.inf]
    best = min(totals, key=lambda found: (-found[0], found[1][::-1]), default=(-np.inf, None))
    whole = np.logaddexp.reduce([-np.inf, *(total for total, _ in totals)])
    for total, path in totals:
        np.logaddexp.at(shares, (frames, np.array(classes(graph, path), int)), total - whole)
    return *best, whole, shares


def textbook(graph, scores):
    """The same by the recurrences, in float64."""
    sources, targets, labels = graph.edges
    steps = graph.weights + scores[:, labels]

    def sweep(combine, first, tails, heads, steps):
        rows = np.full((len(steps) + 1, graph.states), -np.inf)
        rows[0, first] = 0
        for t, step in enumerate(steps):
            combine.at(rows[t + 1], heads, rows[t, tails] + step)
        return rows

    best = sweep(np.maximum, graph.start, sources, targets, steps)
    alphas = sweep(np.logaddexp, graph.start, sources, targets, steps)
    betas = sweep(np.logaddexp, graph.end, targets, sources, steps[::-1])[::-1]
    whole, shares = alphas[-1, graph.end], np.full(scores.shape, -np.inf)
    if whole == -np.inf:
        return whole, None, whole, shares
    path, state = [], graph.end
    for t in reversed(range(len(scores))):
        np.logaddexp.at(shares[t], labels, alphas[t, sources] + steps[t] + betas[t + 1, targets] - whole)
        path.append(int(np.where(targets == state, best[t, sources] + steps[t], -np.inf).argmax()))
        state = sources[path[-1]]
    return best[-1, graph.end], path[::-1], whole, shares

"""Slow, plain references for the kernels. `scores` is anything that numpy reads as frames x classes."""

import itertools
from typing import NamedTuple

import numpy as np

HIT, SUBSTITUTION, DELETION, INSERTION = range(4)


class BestPath(NamedTuple):
    """`classes` and `spans` are None if there is no path."""

    score: float
    classes: list[int] | None = None
    spans: list[list[int]] | None = None


def frames_needed(labels, label_loop=True):
    return len(labels) + label_loop * sum(a == b for a, b in itertools.pairwise(labels))


def labellings(scores, labels, blank, label_loop):
    """Tries every class on every frame. Yields the total and the states of those that reduce to `labels`."""
    scores = np.asarray(scores, dtype=np.float64)
    for classes in itertools.product(range(scores.shape[1]), repeat=len(scores)):
        emitted, states = [], []
        for t, c in enumerate(classes):
            if c != blank and not (label_loop and t > 0 and c == classes[t - 1]):
                emitted.append(c)
            states.append(2 * len(emitted) - (c != blank))
        if emitted == list(labels):
            yield sum(scores[t, c] for t, c in enumerate(classes)), states


def _describe(score, states, labels, blank):
    if score == -np.inf:
        return BestPath(-np.inf)
    spans = {}
    for t, state in enumerate(states):
        if state % 2:
            spans.setdefault(state, [t, t])[1] = t + 1
    classes = [int(labels[state // 2]) if state % 2 else blank for state in states]
    return BestPath(float(score), classes, list(spans.values()))


def enumerated_best_path(scores, labels, blank=0, label_loop=True):
    """Among equals, the path with the lowest states, compared from the last frame back."""
    paths = labellings(scores, labels, blank, label_loop)
    score, states = min(paths, key=lambda path: (-path[0], path[1][::-1]), default=(-np.inf, []))
    return _describe(score, states, labels, blank)


def enumerated_sum(scores, labels, blank=0, label_loop=True):
    totals = [total for total, _ in labellings(scores, labels, blank, label_loop)]
    return float(np.logaddexp.reduce([-np.inf, *totals]))


def _lattice(labels, blank, label_loop):
    """The 2L + 1 states: their classes, their scores before the first frame, and a function from one frame's scores
    to what each state may inherit from two states below, from one below and from itself."""
    classes = np.full(2 * len(labels) + 1, blank)
    classes[1::2] = labels
    is_label = np.arange(len(classes)) % 2 == 1
    may_skip = is_label & ((classes != np.roll(classes, 2)) | (not label_loop))
    may_stay = ~is_label | label_loop

    def incoming(row):
        padded = np.concatenate([[-np.inf, -np.inf], row])
        return np.stack([np.where(may_skip, padded[:-2], -np.inf), padded[1:-1], np.where(may_stay, row, -np.inf)])

    return classes, np.where(np.arange(len(classes)) == 0, 0.0, -np.inf), incoming


def best_path(scores, labels, blank=0, label_loop=True):
    """Viterbi with back-pointers, in float64. argmax takes the first of equals, which is the lowest state."""
    classes, row, incoming = _lattice(labels, blank, label_loop)
    moves = []
    for frame in np.asarray(scores, dtype=np.float64):
        options = incoming(row)
        moves.append((2 - options.argmax(0)).astype(np.int8))
        row = options.max(0) + frame[classes]
    state = max(len(row) - 2, 0) + int(row[-2:].argmax())
    score, states = row[state], []
    for move in reversed(moves) if score > -np.inf else ():
        states.append(state)
        state -= int(move[state])
    return _describe(score, states[::-1], labels, blank)


def forward_sum(scores, labels, blank=0, label_loop=True):
    classes, row, incoming = _lattice(labels, blank, label_loop)
    for frame in np.asarray(scores, dtype=np.float64):
        row = np.logaddexp.reduce(incoming(row), axis=0) + frame[classes]
    return float(np.logaddexp.reduce(row[-2:]))


def occupancies(scores, labels, blank=0, label_loop=True):
    """Each frame's posterior over the classes, from the textbook alphas and betas; zeros if there is no path."""
    scores = np.asarray(scores, dtype=np.float64)
    shares, total = np.zeros_like(scores), forward_sum(scores, labels, blank, label_loop)
    classes, row, incoming = _lattice(labels, blank, label_loop)
    alphas = [row := np.logaddexp.reduce(incoming(row), axis=0) + frame[classes] for frame in scores]
    allowed = incoming(np.zeros(len(classes)))
    beta = np.where(np.arange(len(classes)) >= len(classes) - 2, 0.0, -np.inf)
    for t in reversed(range(len(scores))) if total > -np.inf else ():
        np.add.at(shares[t], classes, np.exp(alphas[t] + beta - total))
        onward = np.pad(allowed + beta + scores[t, classes], ((0, 0), (0, 2)), constant_values=-np.inf)
        beta = np.logaddexp.reduce([onward[0, 2:], onward[1, 1:-1], onward[2, :-2]])
    return shares


def confidences(scores, labels, spans):
    scores = np.asarray(scores, dtype=np.float64)
    probabilities = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
    return [probabilities[start:end, label].mean() for label, (start, end) in zip(labels, spans, strict=True)]


def _distances(a, b):
    """The whole Wagner-Fischer matrix. The running minimum is the chain of insertions along a row."""
    numbers = {}
    a, b = (np.array([numbers.setdefault(token, len(numbers)) for token in side], dtype=int) for side in (a, b))
    columns = np.arange(len(b) + 1, dtype=np.int32)
    table = np.empty((len(a) + 1, len(b) + 1), dtype=np.int32)
    table[0] = columns
    for i, token in enumerate(a, 1):
        table[i, 0] = i
        table[i, 1:] = np.minimum(table[i - 1, 1:] + 1, table[i - 1, :-1] + (b != token))
        table[i] = np.minimum.accumulate(table[i] - columns) + columns
    return table


def distance(a, b):
    return int(_distances(a, b)[-1, -1])


def row(a, b, width):
    """The distances between `a` and each prefix of `b`, padded as if `b` were `width` long."""
    return np.pad(_distances(a, b)[-1], (0, width - len(b)), mode="edge").tolist()


def next_row(last, symbol, count, b):
    """A step from any row, or none if `symbol` is None, padded as `last` is. Cells stop at the ends of int32."""
    limits = -(2**31), 2**31 - 1
    new = last = np.clip(last, *limits).tolist()
    if symbol is not None:
        new = [int(np.clip(count, *limits)) + 1]
        for j, token in enumerate(b, 1):
            new.append(min(last[j] + 1, new[j - 1] + 1, last[j - 1] + int(token != symbol)))
    return np.clip(new[: len(b) + 1] + [new[len(b)]] * (len(last) - len(b) - 1), *limits).tolist()


def _common_prefix(a, b):
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def edits(reference, hypothesis):
    """A cheapest alignment, by jiwer's rule: the common prefix and then the common suffix are hits; between them,
    from the end, delete if that is optimal, else insert if the cell to the left is below the one above it."""
    prefix = _common_prefix(reference, hypothesis)
    a, b = reference[prefix:], hypothesis[prefix:]
    suffix = _common_prefix(a[::-1], b[::-1])
    i, j = len(a) - suffix, len(b) - suffix
    table, backwards = _distances(a[:i], b[:j]), []
    while i or j:
        if i and table[i, j] == table[i - 1, j] + 1:
            edit = DELETION
        elif not i or table[i, j - 1] < table[i - 1, j - 1]:
            edit = INSERTION
        else:
            edit = HIT if a[i - 1] == b[j - 1] else SUBSTITUTION
        backwards.append(edit)
        i, j = i - (edit != INSERTION), j - (edit != DELETION)
    return [HIT] * prefix + backwards[::-1] + [HIT] * suffix


def counts(reference, hypothesis):
    return np.bincount(np.array(edits(reference, hypothesis), dtype=int), minlength=4).tolist()

"""Slow, plain references for CTC decoding. Each gives a map from token tuples to log-scores, the best first."""

import itertools
import math
from collections import defaultdict

import numpy as np


def _in_order(scores):
    return dict(sorted(((key, s) for key, s in scores.items() if s > -math.inf), key=lambda pair: -pair[1]))


def spelt(classes, blank, label_loop):
    merged = (c for c, _ in itertools.groupby(classes)) if label_loop else classes
    return tuple(int(c) for c in merged if c != blank)


def enumerated(scores, blank, label_loop):
    """Tries every class on every frame."""
    rows, totals = np.asarray(scores, np.float64).tolist(), defaultdict(list)
    for classes in itertools.product(*(range(len(row)) for row in rows)):
        totals[spelt(classes, blank, label_loop)].append(sum(map(list.__getitem__, rows, classes)))
    return _in_order({tokens: np.logaddexp.reduce(paths) for tokens, paths in totals.items()})


def searched(scores, blank, label_loop, size, threshold=math.inf):
    """The textbook search, which extends every prefix by every class. A prefix's two scores are those of its paths
    that end with a blank and with a label."""
    beam, totals = {(): (0.0, -math.inf)}, {(): 0.0}
    for row in np.asarray(scores, np.float64).tolist():
        grown = defaultdict(lambda: [-math.inf, -math.inf])
        for prefix, (on_blank, on_label) in beam.items():
            for c, score in enumerate(row):
                moves = [(prefix, 0, totals[prefix])] if c == blank else [((*prefix, c), 1, totals[prefix])]
                if label_loop and prefix[-1:] == (c,):
                    moves = [(prefix, 1, on_label), ((*prefix, c), 1, on_blank)]
                for to, end, before in moves:
                    grown[to][end] = np.logaddexp(grown[to][end], before + score)
        ranked = list(_in_order({prefix: np.logaddexp(*ends) for prefix, ends in grown.items()}).items())
        totals = {prefix: total for prefix, total in ranked[:size] if total >= ranked[0][1] - threshold}
        beam = {prefix: grown[prefix] for prefix in totals}
    return totals

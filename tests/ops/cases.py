"""Random CTC inputs, and the two ways to hand them to the ops."""

from typing import NamedTuple

import numpy as np
import torch

from alignd_ops import ragged

DTYPES = [torch.float32, torch.float64, torch.float16, torch.bfloat16]

# Vectors hold 4, 8 or 16 positions and go up to three at a time; a target has one more position than labels.
LENGTHS = [0, 1, 2, 3, 4, 6, 7, 8, 14, 15, 16, 23, 24, 30, 31, 32, 47, 48, 63, 64, 65, 99]
# Below a vector, around one, around several, and so many that only the used ones are read.
CLASSES = [2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 29, 32, 33, 64, 65, 301]


class Case(NamedTuple):
    """In the order of the oracles' arguments."""

    scores: np.ndarray
    labels: list[int]
    blank: int = 0
    label_loop: bool = True


def tied(rng, shape):
    """So few values that most paths tie. They and their sums are exact in every dtype."""
    return -rng.integers(0, 3, shape).astype(float)


def exact(rng, shape):
    """Seldom tied, but sums are still exact in float32, so the best path is the same as in float64."""
    return -rng.integers(0, 128, shape) / 16


def with_holes(rng, shape):
    return np.where(rng.random(shape) < 0.12, -np.inf, exact(rng, shape))


def log_softmax(rng, shape):
    logits = 3 * rng.standard_normal(shape)
    return (logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)).astype(np.float32).astype(float)


def draw(rng, kind, frames, length, classes, label_loop=True, blank=None):
    blank = int(rng.integers(classes)) if blank is None else blank
    labels = (blank + rng.integers(1, classes, length)) % classes
    return Case(kind(rng, (frames, classes)), labels.tolist(), blank, label_loop)


def tiny(rng, kind, label_loop):
    """Small enough to enumerate. Some have too few frames."""
    sizes = [(frames, length) for frames in range(7) for length in range(5)]
    return [draw(rng, kind, *size, classes, label_loop) for size in sizes for classes in (2, 3, 3)]


def awkward(rng, kind, label_loop):
    """Every pair of LENGTHS and CLASSES, with anything from no spare frame to many."""
    return [
        draw(rng, kind, length + int(rng.integers(2 * length + 10)), length, classes, label_loop)
        for length in LENGTHS
        for classes in CLASSES
    ]


def as_ragged(cases, device, dtype=torch.float32):
    emissions = [torch.tensor(case.scores, dtype=dtype, device=device) for case in cases]
    return emissions, [ragged.Item(i, *case[1:]) for i, case in enumerate(cases)]


def as_padded(cases, device, dtype=torch.float32):
    """(log_probs, targets, input_lengths, target_lengths), batch-major, wider than need be and padded with rubbish."""
    frames, lengths = [len(case.scores) for case in cases], [len(case.labels) for case in cases]
    log_probs = np.full((len(cases), max(frames) + 3, cases[0].scores.shape[1]), np.nan)
    log_probs[:, ::2] = np.inf
    targets = np.full((len(cases), max(lengths) + 2), -1)
    targets[:, ::2] = 2**31 - 1
    for b, case in enumerate(cases):
        log_probs[b, : frames[b]] = case.scores
        targets[b, : lengths[b]] = case.labels
    integers = (torch.tensor(values, device=device) for values in (targets, frames, lengths))
    return torch.tensor(log_probs, dtype=dtype, device=device), *integers


def layouts(matrices):
    """The same values with other strides, by name. The gaps hold NaN."""
    *leading, frames, classes = matrices.shape

    def inside(shape, index):
        return matrices.new_full((*leading, *shape), torch.nan)[(..., *index)].copy_(matrices)

    backwards = list(range(matrices.dim()))[::-1]
    return {
        "reversed axes": matrices.permute(backwards).contiguous().permute(backwards),
        "first axes swapped": matrices.transpose(0, 1).contiguous().transpose(0, 1),
        "every other class": inside((frames, 2 * classes), (slice(None), slice(1, None, 2))),
        "every other frame": inside((2 * frames, classes), (slice(None, None, 2), slice(None))),
        "unaligned window": inside((frames + 2, classes + 3), (slice(1, -1), slice(1, -2))),
    }

"""Emissions made to say something."""

import numpy as np

from tests.service.harness import encoded

LETTERS = ["<pad>", "<unk>", "|", "'", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ"]


def saying(tokens, vocabulary=LETTERS, blank=0, classes=None):
    """Each token takes one frame, and a blank follows it."""
    scores = np.zeros((2 * len(tokens), classes or len(vocabulary)), np.float32)
    scores[1::2, blank] = 18
    scores[np.arange(0, len(scores), 2), [vocabulary.index(token) for token in tokens]] = 18
    return encoded(scores)

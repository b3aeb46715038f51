"""Fits the phone model, which learnt English, to the speech of another language."""

import numpy as np
from torch import Tensor

from alignd.speech.models.confidence import Values
from alignd.speech.search.fit import Fit


def blended(scores: Tensor) -> Tensor:
    return scores


def word_confidences(fit: Fit) -> Values:
    return np.exp(-(fit.of_words()[:, 2] ** 2) / 3)

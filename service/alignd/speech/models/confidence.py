"""Three small networks that turn how well phones fit the sound into confidences. `training/confidence.py` fits them."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

FILE_NAME = "confidence.safetensors"

Values = NDArray[np.floating]


class Scorer(NamedTuple):
    """One hidden layer, from rows of features to probabilities."""

    hidden: Values
    hidden_bias: Values
    out: Values
    out_bias: Values

    def probabilities(self, features: Values) -> Values:
        logits = np.tanh(features @ self.hidden + self.hidden_bias) @ self.out + self.out_bias
        probabilities: Values = (1 + np.tanh(logits / 2)) / 2
        return probabilities


class Confidences(NamedTuple):
    word: Callable[[Values], Values]  # that a word is the one spoken, by the phone model alone
    heard_word: Callable[[Values], Values]  # the same, where a CTC model has heard it too
    phone: Callable[[Values], Values]  # how well a phone was pronounced

    @classmethod
    def load(cls, folder: Path) -> "Confidences":
        stored = load_file(folder / FILE_NAME)
        word, heard_word, phone = (
            Scorer(*(stored[f"{name}.{part}"] for part in Scorer._fields)) for name in cls._fields
        )
        return cls(word.probabilities, heard_word.probabilities, phone.probabilities)

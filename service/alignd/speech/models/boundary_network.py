"""Scores the moments near a word's first and last letters as its start and end.

CTC marks a few frames inside each sound, so its spans start late and end early. A network of one small hidden layer
looks at the loudness around each moment, the distance to the marks, and the kinds of letter on either side.
`benchmarks.speech.fit_boundaries` makes its weights.
"""

import functools
import json
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from anyascii import anyascii
from numpy.typing import NDArray
from torch import Tensor

from alignd.speech.audio.envelope import Envelope
from alignd.speech.search.matching import Match
from alignd.speech.text.vocabulary import Vocabulary

WEIGHTS = Path(__file__).with_name("boundary_network.json")
SIDES = "start", "end"

# In steps of the envelope, counted outwards from the word's own mark.
OFFSETS = range(-16, 64)
_AROUND = (-12, -6, -3, -1, 1, 3, 6, 12)
_DECIBELS = 50
_KINDS = ("aiou", "e", "bdg", "ptkcq", "szxj", "fv", "mn", "l", "r", "wy", "h")
_KIND_OF = {letter: index for index, letters in enumerate(_KINDS) for letter in letters}
_NO_KIND = len(_KINDS)
KIND_INPUTS = 4 * (_NO_KIND + 1)
_FAR_SECONDS = 1e6
_WORDS_AT_A_TIME = 128


class Calibration(NamedTuple):
    """Turns one model's CTC spans into word boundaries."""

    vocabulary: Vocabulary
    frame_seconds: float

    def boundaries(self, found: Match, envelope: Envelope) -> NDArray[np.float64]:
        """The start and end in seconds of each word that has labels. Neighbours may overlap."""
        decibels, columns = torch.from_numpy(envelope.decibels()), []
        for name, sides in zip(SIDES, sides_of(found, self.vocabulary, self.frame_seconds), strict=True):
            parts = []
            for first in range(0, len(sides.marks), _WORDS_AT_A_TIME):
                some = slice(first, first + _WORDS_AT_A_TIME)
                part = Sides(sides.direction, sides.marks[some], sides.kinds[some])
                times, inputs = features(part, decibels, envelope.step)
                parts.append(median(times, score(fitted()[name], inputs, part.kinds)))
            columns.append(torch.cat(parts).numpy())
        return np.column_stack(columns)


class Sides(NamedTuple):
    """One edge of each timed word. Outwards is earlier for a start, and later for an end."""

    direction: int
    marks: Tensor  # (words, 5) seconds: the word's edge, its letter's other edge, the delimiter's two, the neighbour's
    kinds: Tensor  # (words, 4) of its outer two letters, and the neighbour's


def sides_of(found: Match, vocabulary: Vocabulary, frame_seconds: float) -> tuple[Sides, Sides]:
    places = np.array([(word.labels.start, word.labels.stop - 1) for word in found.words if word.labels])
    labels, spans = found.labels.tolist(), found.spans * frame_seconds
    spelt = functools.cache(lambda label: anyascii(vocabulary.read([label])).lower())
    letters = ["".join(map(spelt, labels[first : last + 1])) for first, last in places.tolist()]
    kinds = np.array(
        [[_KIND_OF.get(letter, _NO_KIND) for letter in (w[:1], w[1:2], w[-1:], w[-2:-1])] for w in letters]
    )
    both = []
    for side, direction in enumerate((-1, 1)):
        own, beside = places[:, side], (places[:, side] + direction).clip(0, len(labels) - 1)
        is_delimiter = (found.labels[beside] == vocabulary.delimiter)[:, None]
        delimiter = np.where(
            is_delimiter,
            spans[beside],
            spans[own, side, None] + direction * frame_seconds * np.array([[0, 2] if side else [2, 0]]),
        )
        neighbour = np.roll(spans[places[:, 1 - side], 1 - side], -direction)
        its_kinds = np.roll(kinds[:, 2 - 2 * side : 4 - 2 * side], -direction, 0)
        neighbour[-side], its_kinds[-side] = direction * _FAR_SECONDS, _NO_KIND
        marks = np.column_stack([spans[own, side], spans[own, 1 - side], delimiter, neighbour])
        all_kinds = np.hstack([kinds[:, 2 * side : 2 * side + 2], its_kinds])
        both.append(Sides(direction, torch.from_numpy(marks), torch.from_numpy(all_kinds)))
    return both[0], both[1]


def features(sides: Sides, decibels: Tensor, step: float) -> tuple[Tensor, Tensor]:
    """The candidates' times (words, candidates), and what is known of each (words, candidates, features).

    In memory the words come last, so that each feature is a few long rows and is copied or computed as such.
    """
    marks, count, reach = sides.marks.numpy(), len(OFFSETS), max(_AROUND)
    outwards = np.arange(OFFSETS[0] - reach, OFFSETS[-1] + reach + 1)
    steps = np.rint(marks[:, 0] / step).astype(np.int64) + sides.direction * outwards[:, None]
    levels = decibels.index_select(0, torch.from_numpy(steps.clip(0, len(decibels) - 1).ravel()))
    bands = levels.T.float().contiguous().numpy().reshape(-1, *steps.shape)  # (bands, steps, words)
    # Against the loudest moment at the word's own end of the candidates, so that the volume does not matter.
    peak = bands[:, : count // 4 + 2 * reach].max((0, 1))
    bands = (bands - peak).clip(-_DECIBELS, _DECIBELS / 2) * (2 / _DECIBELS) + 1
    starts = [reach + sides.direction * offset for offset in _AROUND]
    pairs = [sorted(pair) for pair in pairwise(starts)]
    changes = {lag: np.abs(bands[:, lag:] - bands[:, :-lag]).mean(0) * 4 for lag in {b - a for a, b in pairs}}
    times = steps[reach:-reach] * step
    apart = ((times - marks.T[:, None]) * (sides.direction / 0.1)).astype(np.float32)
    rows = [
        *(bands[:, start : start + count] for start in starts),
        *(changes[b - a][None, a : a + count] for a, b in pairs),
        apart.clip(-3, 3),
        np.abs(apart).clip(max=1),
    ]
    return torch.from_numpy(times.T), torch.from_numpy(np.concatenate(rows).T)


def score(weights: dict[str, Tensor], inputs: Tensor, kinds: Tensor) -> Tensor:
    """Each candidate's log-probability (words, candidates), but for a constant.

    The hidden layer's last inputs are the kinds of letter, one-hot, which are the same for all of a word's candidates.
    """
    words, candidates, known = inputs.shape
    hidden = 2 * weights["hidden"]
    of_kinds = hidden[:, known + kinds + (_NO_KIND + 1) * torch.arange(kinds.shape[1])].sum(2)
    sums = (hidden[:, :known] @ inputs.permute(2, 1, 0).flatten(1)).view(-1, candidates, words)
    sums += (of_kinds + 2 * weights["bias"][:, None])[:, None]
    # tanh(x) is 2 sigmoid(2x) - 1, and the sigmoid takes a third of the time.
    return (2 * weights["out"] @ sums.sigmoid_().flatten(1)).view(candidates, words).T


def median(times: Tensor, scores: Tensor) -> Tensor:
    """The candidate with the least expected error."""
    return times.gather(1, (scores.softmax(1).cumsum(1) < 0.5).sum(1, keepdim=True))[:, 0]


@functools.cache
def fitted() -> dict[str, dict[str, Tensor]]:
    stored = json.loads(WEIGHTS.read_text())
    return {side: {name: torch.tensor(values) for name, values in stored[side].items()} for side in SIDES}

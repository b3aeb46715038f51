"""Guesses a word's phones from its letters, with an n-gram model of graphones: letters paired with their phones."""

from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alignd.speech.text.pronunciations.phones import Pronunciation, from_arpabet

MODEL = Path(__file__).with_name("guesser.npz")
VERSION = 1
START, END = 0, 1  # the first two graphones
STEPS = 8  # stored costs are bytes, with this many steps to a nat
_BEAM = 24
_ODD_STRESS = 4.0  # the cost of a second primary stress, or of none
_MOST_GUESSES = 4
_MARGIN = 3.5  # guesses that cost this much more than the best are dropped

Array = NDArray[Any]


class Guesser:
    """The n-grams are the nodes of a trie, numbered breadth first from the empty one.

    Each has its last graphone (`labels`), that graphone's cost after the rest, a cost of backing off to its suffix,
    and a count of its `children`. A graphone is written as its letter and then its phones.
    """

    def __init__(self, stored: Mapping[str, Array]) -> None:
        if stored["version"] != VERSION:
            raise ValueError(f"the guesser's model has version {stored['version']}, not {VERSION}")
        graphones: list[str] = stored["graphones"].tolist()
        self._phones = [graphone[1:] for graphone in graphones]
        self._primaries = np.array([phones.count("1") for phones in self._phones])
        letters = np.array([graphone[0] for graphone in graphones])
        self._spelling = {letter: np.flatnonzero(letters == letter) for letter in set(letters.tolist())}
        self._costs, self._backoffs = (stored[name] / np.float32(STEPS) for name in ("costs", "backoffs"))
        labels, children = stored["labels"], stored["children"]
        parents = np.concatenate([[-1], np.repeat(np.arange(len(labels)), children)])
        self._keys = parents * len(graphones) + labels
        self._suffixes = np.zeros(len(labels), np.int64)
        start = 1 + int(children[0])
        while start < len(labels):
            level = slice(start, int(np.searchsorted(parents, start)))
            wanted = self._suffixes[parents[level]] * len(graphones) + labels[level]
            self._suffixes[level] = np.searchsorted(self._keys, wanted)
            start = level.stop

    def guess(self, word: str, whole: bool = True) -> list[str]:
        """ARPAbet strings, the likeliest first. Unless `whole`, the letters are only the start of a word."""
        states, costs, stressed = np.array([1 + START]), np.zeros(1), np.zeros(1, np.int64)
        said = [""]
        for letter in word:
            labels = self._spelling[letter]
            after, added = self._step(states, labels)
            primaries = stressed[:, None] + self._primaries[labels]
            totals = costs[:, None] + added + _ODD_STRESS * ((primaries > 1) & (self._primaries[labels] > 0))
            rows, columns = np.unravel_index(np.argsort(totals, axis=None, kind="stable")[:_BEAM], totals.shape)
            states, costs, stressed = after[rows, columns], totals[rows, columns], primaries[rows, columns]
            chosen = zip(rows.tolist(), labels[columns].tolist(), strict=True)
            said = [said[row] + self._phones[label] for row, label in chosen]
        if whole:
            costs = costs + self._step(states, np.array([END]))[1][:, 0] + _ODD_STRESS * (stressed == 0)
        return _ranked(said, costs)

    def _step(self, states: Array, labels: Array) -> tuple[Array, Array]:
        """For each state and label, the longest n-gram that ends so, and the label's cost."""
        contexts, wanted = np.repeat(states, len(labels)), np.tile(labels, len(states))
        nodes, costs, pending = np.zeros_like(contexts), np.zeros(len(contexts)), np.arange(len(contexts))
        while len(pending):
            keys = contexts * len(self._phones) + wanted[pending]
            nodes[pending] = at = np.searchsorted(self._keys[:-1], keys)
            absent = self._keys[at] != keys
            pending, contexts = pending[absent], contexts[absent]
            costs[pending] += self._backoffs[contexts]
            contexts = self._suffixes[contexts]
        return nodes.reshape(len(states), -1), (costs + self._costs[nodes]).reshape(len(states), -1)


def _ranked(said: list[str], costs: Array) -> list[str]:
    """Guesses that differ only in stress pool their probability, under the likeliest's stress."""
    best: dict[str, str] = {}
    mass: dict[str, float] = {}
    for at in np.argsort(costs, kind="stable"):
        if plain := "".join(character for character in said[at] if not character.isdigit()):
            best.setdefault(plain, said[at].strip())
            mass[plain] = mass.get(plain, 0.0) + float(np.exp(costs.min() - costs[at]))
    ranked = sorted(mass, key=mass.__getitem__, reverse=True)[:_MOST_GUESSES]
    return [best[plain] for plain in ranked if mass[plain] >= mass[ranked[0]] * np.exp(-_MARGIN)]


@cache
def _shipped() -> Guesser:
    with np.load(MODEL) as stored:
        return Guesser(stored)


@lru_cache(maxsize=4096)
def guess(word: str, whole: bool = True) -> tuple[Pronunciation, ...]:
    """`word` has only lower-case ASCII letters and apostrophes."""
    return tuple(from_arpabet(symbols, guessed=True) for symbols in _shipped().guess(word, whole))

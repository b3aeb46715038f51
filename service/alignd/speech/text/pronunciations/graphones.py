"""Aligns the letters of dictionary words with their phones, by expectation maximisation."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from alignd.speech.text.pronunciations.guesser import Array
from alignd.speech.text.pronunciations.phones import ARPABET, PHONES

Entry = tuple[str, list[str]]

_ROUNDS = 6
_LETTERS = 128
_CHUNKS = 1 + len(PHONES) + len(PHONES) ** 2  # a letter has no phone, one or two
_TWO_PHONES = 0.1  # against pairs, which would otherwise take their neighbours' phones
_INDEX = {symbol: PHONES.index(phone.unstressed) for symbol, phone in ARPABET.items()}


class _Batch(NamedTuple):
    """Entries with as many letters and as many phones as each other."""

    entries: list[Entry]
    letters: Array  # [letter, entry]
    chunks: list[Array]  # for each number of phones, [first phone, entry]

    def cells(self, at: int, size: int) -> Array:
        cells: Array = self.letters[at] * _CHUNKS + self.chunks[size]
        return cells


def align(entries: list[Entry]) -> list[list[str]]:
    """Each entry as graphones, such as "x K S". Those with over two phones to a letter are left out."""
    shapes = defaultdict(list)
    for word, phones in entries:
        if len(phones) <= 2 * len(word):
            shapes[len(word), len(phones)].append((word, phones))
    batches = [_batch(alike) for alike in shapes.values()]
    table = np.ones(_LETTERS * _CHUNKS)
    for _ in range(_ROUNDS):
        counts = np.full_like(table, 1e-6)
        for batch in batches:
            _count(batch, table, counts)
        by_letter = counts.reshape(_LETTERS, _CHUNKS)
        by_letter /= by_letter.sum(1, keepdims=True)
        by_letter[:, 1 + len(PHONES) :] *= _TWO_PHONES
        table = counts
    return [graphones for batch in batches for graphones in _best(batch, table)]


def _batch(entries: list[Entry]) -> _Batch:
    letters = np.array([list(word.encode()) for word, _ in entries]).T
    phones = np.array([[_INDEX[symbol] for symbol in symbols] for _, symbols in entries]).T
    none = np.zeros((len(phones) + 1, len(entries)), np.int64)
    return _Batch(entries, letters, [none, 1 + phones, 1 + len(PHONES) * (1 + phones[:-1]) + phones[1:]])


def _forward(batch: _Batch, table: Array, combine: np.ufunc) -> Array:
    """The scores of [letters used, phones used, entry]."""
    scores = np.zeros((len(batch.letters) + 1, *batch.chunks[0].shape))
    scores[0, 0] = 1
    for at in range(len(batch.letters)):
        for size, chunks in enumerate(batch.chunks):
            arriving = scores[at, : len(chunks)] * table[batch.cells(at, size)]
            scores[at + 1, size:] = combine(scores[at + 1, size:], arriving)
    return scores


def _count(batch: _Batch, table: Array, counts: Array) -> None:
    forward = _forward(batch, table, np.add)
    backward = np.zeros_like(forward[0])
    backward[-1] = 1 / forward[-1, -1]
    for at in reversed(range(len(batch.letters))):
        earlier = np.zeros_like(backward)
        for size, chunks in enumerate(batch.chunks):
            cells = batch.cells(at, size)
            onward = table[cells] * backward[size:]
            earlier[: len(chunks)] += onward
            np.add.at(counts, cells.ravel(), (forward[at, : len(chunks)] * onward).ravel())
        backward = earlier


def _best(batch: _Batch, table: Array) -> list[list[str]]:
    forward = _forward(batch, table, np.maximum)
    every = np.arange(len(batch.entries))
    ends = [np.full(len(every), len(batch.chunks[1]))]
    for at in reversed(range(len(batch.letters))):
        arriving = np.zeros((len(batch.chunks), *forward.shape[1:]))
        for size, chunks in enumerate(batch.chunks):
            # The earlier of two like letters takes the phone, whatever the rounding.
            arriving[size, size:] = forward[at, : len(chunks)] * table[batch.cells(at, size)] * 0.999**size
        ends.append(ends[-1] - arriving[:, ends[-1], every].argmax(0))
    return [
        [" ".join([letter, *phones[cuts[at] : cuts[at + 1]]]) for at, letter in enumerate(word)]
        for (word, phones), cuts in zip(batch.entries, np.array(ends[::-1]).T.tolist(), strict=True)
    ]

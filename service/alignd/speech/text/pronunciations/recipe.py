"""Trains the guesser on CMUdict: `python -m alignd.speech.text.pronunciations.recipe [--measure]`."""

import argparse
import re
import zlib
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from alignd.speech.text.pronunciations import cmudict, graphones
from alignd.speech.text.pronunciations.graphones import Entry
from alignd.speech.text.pronunciations.guesser import END, MODEL, START, STEPS, VERSION, Array, Guesser

_ORDER = 8
_RAREST_GRAPHONE = 5
_LEAST_GAIN = 1.5  # an n-gram stays if it adds this many nats to the likelihood of the training words
_HELD_OUT = 25  # one word in so many


class _Trie(NamedTuple):
    """Every n-gram seen, numbered breadth first from the empty one."""

    parents: Array
    labels: Array
    suffixes: Array
    counts: Array
    levels: list[slice]


def train(entries: list[Entry]) -> dict[str, Array]:
    """The arrays of a `Guesser`."""
    aligned = graphones.align(entries)
    seen = Counter(graphone for word in aligned for graphone in word)
    words = [word for word in aligned if min(map(seen.__getitem__, word)) >= _RAREST_GRAPHONE]
    names = ["^", "$", *sorted({graphone for word in words for graphone in word})]
    labels = {name: label for label, name in enumerate(names)}
    trie = _count([[START, *map(labels.__getitem__, word), END] for word in words], len(names))
    probabilities = _kneser_ney(trie)
    kept = _prune(trie, probabilities)
    nodes = np.flatnonzero(kept)[1:]
    parents = trie.parents[nodes]
    left, below = (
        np.maximum(1 - np.bincount(parents, probabilities[these], len(kept)), 1e-9)
        for these in (nodes, trie.suffixes[nodes])
    )
    return {
        "version": np.array(VERSION),
        "graphones": np.array(names),
        "labels": trie.labels[kept].astype(np.uint16),
        "children": np.bincount(parents, minlength=len(kept))[kept].astype(np.uint16),
        "costs": _quantised(probabilities[kept]),
        "backoffs": _quantised((left / below)[kept]),
    }


def _quantised(probabilities: Array) -> Array:
    costs: Array = np.clip(np.round(-np.log(probabilities) * STEPS), 0, 255).astype(np.uint8)
    return costs


def _count(words: list[list[int]], size: int) -> _Trie:
    text = np.concatenate(words)
    offsets = np.concatenate([np.arange(len(word)) for word in words])
    columns = [[np.zeros(1, np.int64)] * 4]
    levels = [slice(0, 1)]
    ending = np.zeros(len(text), np.int64)  # the longest n-gram so far that ends at each place
    for order in range(_ORDER):
        places = np.flatnonzero(offsets >= order)
        keys, first, which, counts = np.unique(ending[places - 1] * size + text[places], True, True, True)
        columns.append([keys // size, keys % size, ending[places[first]], counts])
        levels.append(slice(levels[-1].stop, levels[-1].stop + len(keys)))
        ending[places] = levels[-1].start + which
    parents, labels, suffixes, counts = map(np.concatenate, zip(*columns, strict=True))
    return _Trie(parents, labels, suffixes, counts, levels[1:])


def _kneser_ney(trie: _Trie) -> Array:
    """The probability of each n-gram's last label after the rest, interpolated, with three discounts to an order."""
    size = len(trie.counts)
    contexts = np.bincount(trie.suffixes, minlength=size)
    adjusted = np.where(contexts > 0, contexts, trie.counts)
    probabilities = np.full(size, 1 / trie.levels[0].stop)
    for level in trie.levels:
        counts, parents = adjusted[level], trie.parents[level]
        often = np.bincount(counts, minlength=5)[1:5] + 1
        steps = np.arange(1, 4)
        discounts = steps - (steps + 1) * often[0] / (often[0] + 2 * often[1]) * often[1:] / often[:-1]
        taken = np.clip(discounts, 0.1, steps - 0.05)[np.minimum(counts, 3) - 1]
        totals, spare = (np.bincount(parents, weights, size)[parents] for weights in (counts, taken))
        probabilities[level] = (counts - taken + spare * probabilities[trie.suffixes[level]]) / totals
    return probabilities


def _prune(trie: _Trie, probabilities: Array) -> Array:
    """Which n-grams to keep: those that matter, with their prefixes and suffixes."""
    kept: Array = trie.counts * np.abs(np.log(probabilities / probabilities[trie.suffixes])) >= _LEAST_GAIN
    kept[: trie.levels[0].stop] = True
    for level in reversed(trie.levels):
        kept[trie.parents[level][kept[level]]] = kept[trie.suffixes[level][kept[level]]] = True
    return kept


def measure(entries: list[Entry]) -> str:
    """Trains without some words, and compares its guesses at them with their nearest listed variants, less stress."""
    held_out = defaultdict(list)
    for word, phones in entries:
        if zlib.crc32(word.encode()) % _HELD_OUT == 0:
            held_out[word].append(_unstressed(phones))
    guesser = Guesser(train([entry for entry in entries if entry[0] not in held_out]))
    first, best = [], []
    for word, variants in held_out.items():
        guesses = [_unstressed(guess.split()) for guess in guesser.guess(word)] or [[]]
        scores = [min((_edits(guess, variant), len(variant)) for variant in variants) for guess in guesses]
        first.append(scores[0])
        best.append(min(scores))
    return f"{len(held_out):,} held-out words" + "".join(
        f"\n{name}: {edits.sum() / lengths.sum():.1%} of phones and {np.mean(edits > 0):.1%} of words wrong"
        for name, (edits, lengths) in (("first guess", np.array(first).T), ("best guess", np.array(best).T))
    )


def _unstressed(phones: list[str]) -> list[str]:
    return [phone.rstrip("012") for phone in phones]


def _edits(one: list[str], other: list[str]) -> int:
    row = list(range(len(other) + 1))
    for phone in one:
        above, row = row, [row[0] + 1]
        for at, wanted in enumerate(other):
            row.append(min(above[at] + (phone != wanted), above[at + 1] + 1, row[-1] + 1))
    return row[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the model that guesses pronunciations, and replace its file.")
    parser.add_argument("--measure", action="store_true", help="only report error rates on held-out words")
    measuring = parser.parse_args().measure
    listed = map(cmudict.read_line, cmudict.lines())
    entries = [(word, phones.split()) for word, phones in listed if re.fullmatch("[a-z']{2,}", word)]
    if measuring:
        print(measure(entries))
    else:
        np.savez_compressed(MODEL, allow_pickle=False, **train(entries))


if __name__ == "__main__":
    main()

"""Damages transcripts and counts what is flagged: python -m benchmarks.speech.damage [RECORDING|OPTION=VALUE…]

A word is flagged if it is `missing`. A run is flagged if speech within it is `unmatched` or half its words are.
"""

import sys
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from benchmarks.speech.corpus import Clip, given_or_synthetic, word_times

KINDS = "delete", "insert", "replace", "swap"
LENGTHS = 1, 2, 3, 4, 6


class Trial(NamedTuple):
    flagged: bool
    moves: list[float]  # of the words three or more away, in seconds; NaN for one that was lost


def damage(kind: str, count: int, at: int, length: int) -> list[int | None]:
    """The new text as positions in the old, with None for a word from elsewhere."""
    before, run, after = list(range(at)), list(range(at, at + length)), list(range(at + length, count))
    middle = {"delete": [], "insert": [None] * length + run, "replace": [None] * length}
    return before + after[:length] + run + after[length:] if kind == "swap" else before + middle[kind] + after


def trial(clip: Clip, kind: str, length: int, others: list[str], rng: np.random.Generator) -> Trial | None:
    words, span = clip.text.split(), length * (2 if kind == "swap" else 1)
    if len(words) < span + 3:
        return None
    at, first = rng.integers(len(words) - span + 1), rng.integers(len(others) - length)
    order, foreign = damage(kind, len(words), at, length), iter(others[first:])
    if (damaged := [next(foreign) if i is None else words[i] for i in order]) == words:
        return None
    clean, found = clip.align(), clip.align(" ".join(damaged))
    start, end = word_times(clean)[[at, at + span - 1], [0, 1]]
    missing = sum(word.status == "missing" for word in found.words[at : at + span]) * (kind != "delete")
    flagged = 2 * missing >= length or any(speech.start < end and speech.end > start for speech in found.unmatched)
    old, new, stop = word_times(clean), word_times(found), at + span * (kind != "insert")
    far = [(i, j) for j, i in enumerate(order) if i is not None and not at - 3 < i < stop + 2 and old[i, 0] >= 0]
    return Trial(flagged, [float(np.abs(old[i] - new[j]).mean()) for i, j in far])


def report(clips: list[Clip], rounds: int) -> None:
    rng, trials = np.random.default_rng(0), defaultdict(list)
    for clip in clips:
        others = " ".join(other.text for other in clips if other.text != clip.text).split()
        for kind, length in ((k, n) for k in KINDS for n in LENGTHS for _ in range(rounds)):
            if result := trial(clip, kind, length, others, rng):
                trials[kind, min(length, 3)].append(result)
    print("| runs flagged | 1 word | 2 words | 3 or more |\n|---|---|---|---|")
    for kind in KINDS:
        print(
            f"| {kind} | " + " | ".join(f"{np.mean([t.flagged for t in trials[kind, n]]):.1%}" for n in (1, 2, 3)), "|"
        )
    long = [one for kind in KINDS for one in trials[kind, 3]]
    print(f"\n{np.mean([one.flagged for one in long]):.1%} of {len(long)} runs of three or more words flagged")
    moves = np.array([move for group in trials.values() for one in group for move in one.moves])
    print(f"words three or more away: moved {1000 * np.nanmean(moves):.1f} ms, {np.isnan(moves).mean():.2%} lost")
    clean = [clip.align() for clip in clips]
    statuses = [word.status for found in clean for word in found.words]
    stray = sum(len(found.unmatched) for found in clean)
    print(f"undamaged: {statuses.count('missing')} of {len(statuses)} words missing, {stray} stretches unmatched")


if __name__ == "__main__":
    chosen = given_or_synthetic(sys.argv[1:])
    report(chosen, rounds=max(100 // len(chosen), 1))

"""Seeded references and hypotheses."""

import itertools
import random
import string

UTTERANCES, VOCABULARY, ERROR_RATE = 20_000, 10_000, 0.15


def corpus() -> tuple[list[str], list[str]]:
    """Utterances of 5 to 35 Zipf-distributed words, with substitutions, deletions and insertions as 3 : 1 : 1."""
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(VOCABULARY)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))

    def draw(count: int) -> list[str]:
        return rng.choices(words, cum_weights=weights, k=count)

    def hear(word: str) -> list[str]:
        if rng.random() >= ERROR_RATE:
            return [word]
        return rng.choices([draw(1), [], [word, *draw(1)]], weights=[3, 1, 1])[0]

    references = [draw(rng.randint(5, 35)) for _ in range(UTTERANCES)]
    hypotheses = [[heard for word in reference for heard in hear(word)] for reference in references]
    return list(map(" ".join, references)), list(map(" ".join, hypotheses))

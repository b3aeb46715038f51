"""Times the error rates of meetings beside meeteval, from SegLST segments in memory to the result, on one thread."""

import gc
import logging
import random
import timeit
from functools import partial
from typing import Any

import meeteval
import torch

import alignd

Segments = list[dict[str, Any]]
COLLAR = 5
# The metric, the minutes, the speakers, and whether the hypothesis has a segment for each word.
ROWS = [("tcp", 60, 4, False), ("tcp", 60, 4, True), ("tcorc", 60, 4, False), ("orc", 5, 2, False)]


def meeting(minutes: int, speakers: int, by_word: bool) -> tuple[Segments, Segments]:
    """Turns of up to 25 words, some of which overlap. A fifth of the words are wrong, and a tenth of the speakers."""
    rng, reference, hypothesis, time = random.Random(0), [], [], 0.0
    vocabulary = ["".join(rng.choices("abcdefghij", k=rng.randint(2, 8))) for _ in range(3000)]

    def segment(speaker: int, start: float, end: float, words: list[str]) -> dict[str, Any]:
        return {
            "session_id": "m",
            "speaker": str(speaker),
            "start_time": start,
            "end_time": end,
            "words": " ".join(words),
        }

    while time < 60 * minutes:
        speaker, said = (
            rng.randrange(speakers),
            [vocabulary[int(3000 ** rng.random()) - 1] for _ in range(rng.randint(1, 25))],
        )
        length = 0.33 * len(said)
        reference.append(segment(speaker, time, time + length, said))
        heard = [
            w for word in said for w in ([word] if rng.random() < 0.8 else rng.choices(vocabulary, k=rng.randrange(3)))
        ]
        stream, start = (speaker + 1 + (rng.random() < 0.1)) % speakers, time + rng.uniform(0, 0.3)
        parts = [[word] for word in heard] if by_word else [heard]
        step = length / max(len(parts), 1)
        hypothesis += [segment(stream, start + n * step, start + (n + 1) * step, part) for n, part in enumerate(parts)]
        time += length * rng.uniform(0.8, 1.2)
    return reference, hypothesis


def main() -> None:
    torch.set_num_threads(1)
    logging.disable(logging.WARNING)
    gc.disable()  # collections would charge meeteval, which makes many objects, for walking torch's as well
    print(
        "| metric | minutes | speakers | words | hypothesis | meeteval, ms | alignd, ms | ratio |"
        "\n|---|--:|--:|--:|---|--:|--:|--:|"
    )
    for metric, minutes, speakers, by_word in ROWS:
        sides = meeting(minutes, speakers, by_word)
        options: dict[str, Any] = {"collar": COLLAR} if metric.startswith("tc") else {}
        ours = partial(alignd.wer_speakers, *sides, metric=metric, **options)
        theirs = partial(getattr(meeteval.wer, f"{metric}wer"), *map(meeteval.io.SegLST, sides), **options)
        result = ours()
        assert result.errors == theirs()["m"].errors
        our_time, their_time = map(
            min, zip(*([timeit.timeit(call, number=1) for call in (ours, theirs)] for _ in range(5)), strict=True)
        )
        size = f"{minutes} | {speakers} | {result.reference_length:,} | by {'word' if by_word else 'turn'}"
        print(
            f"| {metric} | {size} | {their_time * 1e3:,.0f} | {our_time * 1e3:,.1f} | {their_time / our_time:.0f}x |",
            flush=True,
        )
        gc.collect()


if __name__ == "__main__":
    main()

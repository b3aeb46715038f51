"""Word edges in seconds. CTC marks a few frames inside each sound, so its spans are shorter than the words."""

from collections.abc import Sequence
from itertools import pairwise

# A shorter gap between two words is no pause, and they meet in its middle.
_SHORTEST_PAUSE_SECONDS = 0.2


def word_edges(spans: Sequence[tuple[int, int]], frame_seconds: float, duration: float) -> list[list[float]]:
    edges = [[start * frame_seconds, min(end * frame_seconds, duration)] for start, end in spans]
    for before, after in pairwise(edges):
        if after[0] - before[1] < _SHORTEST_PAUSE_SECONDS - frame_seconds / 2:
            before[1] = after[0] = (before[1] + after[0]) / 2
    return edges

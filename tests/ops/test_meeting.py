import itertools

import numpy as np
import pytest
import torch

from alignd_ops import Edit, meeting


def words(rng, most, sorted_times):
    starts = rng.integers(12, size=rng.integers(most + 1))
    starts = np.sort(starts) if sorted_times else starts
    return [(int(rng.integers(3)), float(start), float(start + rng.integers(5))) for start in starts]


def streams(*sequences):
    flat = torch.tensor([word for sequence in sequences for word in sequence], dtype=torch.float64).reshape(-1, 3)
    return meeting.Streams(flat[:, 0].long(), flat[:, 1:], torch.tensor(list(map(len, sequences))))


def table(a, b, timed=True):
    costs = np.add.outer(np.arange(len(a) + 1), np.arange(len(b) + 1))
    for (i, x), (j, y) in itertools.product(enumerate(a), enumerate(b)):
        paired = costs[i, j] + (x[0] != y[0]) if not timed or (x[1] < y[2] and y[1] < x[2]) else 10**6
        costs[i + 1, j + 1] = min(paired, costs[i, j + 1] + 1, costs[i + 1, j] + 1)
    return costs


def kaldis_edits(a, b):
    costs, edits, i, j = table(a, b), [], len(a), len(b)
    while i or j:
        if j and costs[i, j - 1] + 1 == costs[i, j]:
            edits.append(Edit.INSERTION)
        elif i and costs[i - 1, j] + 1 == costs[i, j]:
            edits.append(Edit.DELETION)
        else:
            edits.append(Edit.HIT if a[i - 1][0] == b[j - 1][0] else Edit.SUBSTITUTION)
        i, j = i - (edits[-1] != Edit.INSERTION), j - (edits[-1] != Edit.DELETION)
    return edits[::-1]


@pytest.mark.parametrize("sorted_times", [True, False])
def test_distances_and_edits_equal_the_full_table(sorted_times):
    rng = np.random.default_rng(sorted_times)
    said, heard = ([words(rng, 12, sorted_times) for _ in range(size)] for size in (14, 15))
    for timed in (True, False):
        expected = [[table(a, b, timed)[-1, -1] for b in heard] for a in said]
        assert meeting.stream_distances(streams(*said), streams(*heard), timed).tolist() == expected
    for a, b in itertools.product(said, heard):
        assert meeting.timed_edits(streams(a), streams(b)).tolist() == kaldis_edits(a, b)


@pytest.mark.parametrize("sorted_times", [True, False])
def test_no_combination_is_better(sorted_times):
    rng = np.random.default_rng(sorted_times)

    def errors(segments, heard, chosen):
        joined = [
            [word for one, to in zip(segments, chosen, strict=True) if to == s for word in one]
            for s in range(len(heard))
        ]
        return sum(table(a, b)[-1, -1] for a, b in zip(joined, heard, strict=True))

    for _ in range(60):
        segments = [words(rng, 3, sorted_times) for _ in range(rng.integers(1, 5))]
        heard = [words(rng, 7, sorted_times) for _ in range(rng.integers(1, 4))]
        chosen = meeting.combine_segments(streams(*segments), streams(*heard)).tolist()
        every = itertools.product(range(len(heard)), repeat=len(segments))
        assert errors(segments, heard, chosen) == min(errors(segments, heard, other) for other in every)


def test_work_follows_the_windows_and_a_huge_search_is_refused():
    spread, together = [(0, t, t + 1) for t in range(1000)], [(0, 0, 1)] * 1000
    assert meeting.alignment_work(streams(spread), streams(spread)).memory == 1000
    assert meeting.alignment_work(streams(together), streams(together)).memory == 1000**2
    with pytest.raises(ValueError, match="too large"):
        meeting.combine_segments(streams(together), streams(*[together] * 8))


@pytest.mark.parametrize(
    "change", [{"lengths": torch.tensor([3])}, {"lengths": torch.tensor([-1, 3])}, {"times": torch.zeros(2)}]
)
def test_shapes_are_checked(change):
    good = streams([(0, 0, 1), (1, 1, 2)])
    with pytest.raises(ValueError, match="must"):
        meeting.stream_distances(good._replace(**change), good, True)

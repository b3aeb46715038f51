import itertools
import math

import numpy as np
import pytest
import torch

from alignd_ops.phone_lattice import PhoneLattice, time_phones

PAUSE, PAUSE_COST, SKIP_COST, SCALE = 6, 0.75, 1.25, 0.4


def pack(words):
    """Each word is (first frame, stop frame, [(phones, cost)]), and a phone is its three classes."""
    pronunciations = [each for _, _, own in words for each in own]
    return PhoneLattice(
        torch.tensor([(a, b, len(own)) for a, b, own in words], dtype=torch.int32).view(-1, 3),
        torch.tensor([len(phones) for phones, _ in pronunciations], dtype=torch.int32),
        torch.tensor([cost for _, cost in pronunciations], dtype=torch.float32),
        torch.tensor([phone for phones, _ in pronunciations for phone in phones], dtype=torch.int32).view(-1, 3),
    )


def timed(scores, words, **options):
    options = {"pause_cost": PAUSE_COST, "skip_cost": SKIP_COST, "scale": SCALE} | options
    return time_phones(torch.from_numpy(scores), pack(words), PAUSE, **options)


def paths(scores, steps, t=0):
    """Every way for the steps, of which None is a pause, to take the frames from t on: its score and phone spans."""
    if not steps:
        yield from [(0.0, [])] if t == len(scores) else []
        return
    step, ways = steps[0], []
    for end in range(t, len(scores) + 1):
        if step is None:
            ways.append((end, scores[t:end, PAUSE].sum() - PAUSE_COST * (end > t)))
        for a, b in itertools.combinations_with_replacement(range(t + 1, end), 2) if step else ():
            own = scores[t:a, step[0]].sum() + scores[a:b, step[1]].sum() + scores[b:end, step[2]].sum()
            ways.append((end, own - SKIP_COST * (a == b)))
    for end, own in ways:
        yield from ((own + rest, [(t, end)] * bool(step) + spans) for rest, spans in paths(scores, steps[1:], end))


def steps_of(words, choices):
    return [None, *(step for (*_, own), choice in zip(words, choices, strict=True) for step in [*own[choice][0], None])]


def test_small_lattices_match_enumeration(rng):
    possible = 0
    for _ in range(200):
        frames = int(rng.integers(0, 10))
        scores = rng.normal(0, 2, (frames, PAUSE + 1)).astype(np.float32)
        scores[rng.random(scores.shape) < 0.03] = -math.inf
        words = []
        for _ in range(rng.integers(0, 3)):
            own = [(rng.integers(0, PAUSE, (rng.integers(1, 3), 3)).tolist(), rng.random()) for _ in range(2)]
            words.append((min(rng.integers(3), frames // 2), max(frames - rng.integers(3), frames // 2), own))
        candidates = [(-math.inf, (), [])]
        for choices in itertools.product(range(2), repeat=len(words)):
            chosen = [own[choice] for (*_, own), choice in zip(words, choices, strict=True)]
            limits = [word[:2] for word, (phones, _) in zip(words, chosen, strict=True) for _ in phones]
            for score, spans in paths(scores, steps_of(words, choices)):
                if all(a <= start and end <= b for (a, b), (start, end) in zip(limits, spans, strict=True)):
                    candidates.append((score - sum(cost for _, cost in chosen), choices, spans))
        score, choices, spans = max(candidates, key=lambda candidate: candidate[0])
        reach = int(rng.choice([0, 1, 99]))
        found = timed(scores, words, reach=reach)
        assert found.score == pytest.approx(score, abs=1e-4)
        assert tuple(found.choices.tolist()) == choices and len(found.spans) == len(spans)
        if not spans:
            continue
        possible += 1
        steps, best = steps_of(words, choices), found.spans.numpy()
        everyone = list(paths(scores, steps))
        # Paths can tie where neighbouring states have one class.
        own_score = max(s for s, its in everyone if np.array_equal(its, best))
        assert own_score == pytest.approx(max(s for s, its in everyone if its == spans), abs=1e-4)
        for phone, (start, end), share in zip(filter(None, steps), best, found.scores, strict=True):
            assert share == pytest.approx(max(s for s, _ in paths(scores[start:end], [phone])), abs=1e-4)
        near = [(s, its) for s, its in everyone if np.abs(np.array(its) - best).max() <= reach]
        weights = np.exp(SCALE * np.array([s for s, _ in near], float))
        assert found.boundaries.numpy() == pytest.approx(np.average([its for _, its in near], 0, weights), abs=1e-3)
    assert possible > 30


def test_a_long_recording_keeps_its_precision(rng):
    """Each word is the same sound, so each must get the same times, however much comes before it."""
    sound = rng.normal(-6, 1, (40, PAUSE + 1)).astype(np.float32)
    sound[np.arange(40), np.repeat([PAUSE, 0, 1, 2, 3, 4, 5, PAUSE], [12, 3, 2, 4, 3, 2, 2, 12])] = -1
    own = [([[3, 4, 5]], 0), ([[0, 1, 2], [3, 4, 5]], 0)]
    found = timed(np.tile(sound, (3000, 1)), [(40 * i, 40 * i + 40, own) for i in range(3000)], reach=5)
    offsets = found.boundaries.numpy().reshape(3000, 4) - 40 * np.arange(3000)[:, None]
    assert found.choices.tolist() == [1] * 3000 and offsets[0] == pytest.approx([12, 21, 21, 28], abs=0.5)
    assert np.ptp(offsets, axis=0).max() < 1e-3


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        ([(0, 9, [([[0, 1, 2]], 0)])], {}, "word 0 has the frames 0 to 9 of 8"),
        ([(3, 2, [([[0, 1, 2]], 0)])], {}, "word 0 has the frames 3 to 2"),
        ([(0, 8, [])], {}, "0 pronunciations"),
        ([(0, 8, [([], 0)])], {}, "pronunciation 0 has no phones"),
        ([(0, 8, [([[0, 1, 2]], math.nan)])], {}, "not finite"),
        ([(0, 8, [([[0, 1, 7]], 0)])], {}, "the state 7"),
        ([], {"scale": 0}, "scale"),
        ([], {"reach": -1}, "reach"),
        ([], {"pause_cost": math.nan}, "pause_cost"),
    ],
)
def test_a_bad_lattice_is_refused(words, options, message):
    with pytest.raises(ValueError, match=message):
        timed(np.zeros((8, PAUSE + 1), np.float32), words, **options)

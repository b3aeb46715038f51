import math

import numpy as np
import pytest
import torch

from alignd_ops.decode import ctc_beam_decode, ctc_greedy_decode
from tests.ops import decoding


def all_of(scores, size, **options):
    (found,) = ctc_beam_decode(torch.as_tensor(scores)[None], beam_size=size, nbest=size, **options)
    return found


def assert_same(found, expected):
    assert [tuple(hypothesis.tokens) for hypothesis in found] == list(expected)
    assert [hypothesis.score for hypothesis in found] == pytest.approx(list(expected.values()), rel=1e-12, abs=1e-9)


def draw(rng, frames, classes, spread=2.0):
    """Some classes are forbidden, but never all of a frame's."""
    scores = rng.normal(0, spread, (frames, classes))
    scores[(rng.random(scores.shape) < rng.choice([0, 0.3])) & (scores < scores.max(1, keepdims=True))] = -math.inf
    return scores


@pytest.mark.parametrize("classes", [1, 2, 3, 5, 8, 9, 16, 17, 24, 33, 48, 49, 100, 1031])
def test_greedy_takes_each_frames_first_best_class(rng, device, label_loop, classes):
    scores = rng.integers(-classes, 1, (3, 40, classes)).repeat(2, axis=1)
    blank = int(scores[0, 4].argmax())
    for dtype in (torch.float32, torch.float64):
        found = ctc_greedy_decode(torch.tensor(scores).to(device, dtype), blank=blank, label_loop=label_loop)
        assert found == [(list(decoding.spelt(s.argmax(1), blank, label_loop)), s.max(1).sum()) for s in scores]


def test_a_wide_beam_equals_enumeration(rng, label_loop):
    for _ in range(40):
        classes = int(rng.integers(1, 5))
        scores, blank = draw(rng, rng.integers(0, 6), classes, rng.choice([1, 900])), int(rng.integers(classes))
        found = all_of(scores, 10**6, blank=blank, label_loop=label_loop)
        expected = decoding.enumerated(scores, blank, label_loop)
        assert len(found) == len(expected) and [h.score for h in found] == sorted(h.score for h in found)[::-1]
        assert {tuple(tokens): score for tokens, score in found} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("frames", "classes"), [(60, 3), (25, 6), (8, 19), (4, 131)])
def test_a_narrow_beam_equals_the_textbook_search(rng, label_loop, frames, classes):
    """With few classes, prefixes often leave the beam and come back while their children are still in it."""
    for size in (1, 2, 3, 5, 8, 13) * 2:
        scores, blank = draw(rng, frames, classes, rng.choice([1, 4])), int(rng.integers(classes))
        scores, threshold = scores.astype(rng.choice(["f4", "f8"])), rng.choice([math.inf, math.inf, 2.5])
        found = all_of(scores, size, blank=blank, label_loop=label_loop, beam_threshold=threshold)
        assert_same(found, decoding.searched(scores, blank, label_loop, size, threshold))


def test_the_sum_over_paths_can_beat_the_best_path():
    scores = torch.tensor([[[0.6, 0.4]] * 2], dtype=torch.float64).log()
    assert ctc_greedy_decode(scores) == [([], pytest.approx(math.log(0.36)))]
    assert ctc_beam_decode(scores) == [[([1], pytest.approx(math.log(0.64)))]]


def test_ties_go_to_the_older_prefix_and_the_lower_class():
    assert [h.tokens for h in all_of(torch.zeros(1, 100), 4, blank=1)] == [[], [0], [2], [3]]
    scores = torch.tensor([[-math.inf, 0, 0, -math.inf, -math.inf], [-math.inf, -math.inf, -math.inf, 0, 0]])
    assert all_of(scores, 3) == [([1, 3], 0), ([1, 4], 0), ([2, 3], 0)]
    assert all_of(scores, 9, beam_threshold=0) == all_of(scores, 4)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 1, 0)])
def test_a_padded_batch_of_any_type_and_layout_equals_its_sequences(rng, device, dtype, order):
    lengths = [70, 0, 33, 1, 69]
    batch = torch.tensor(rng.normal(0, 3, (5, 70, 21))).to(dtype)
    alone = [batch[b : b + 1, :length].double() for b, length in enumerate(lengths)]
    for b, length in enumerate(lengths):
        batch[b, length:] = math.nan
    batch = batch.to(device).permute(order).contiguous().permute(order).requires_grad_()
    assert ctc_greedy_decode(batch, lengths, 20) == [ctc_greedy_decode(one, blank=20)[0] for one in alone]
    found = ctc_beam_decode(batch, torch.tensor(lengths, device=device), 20, nbest=3)
    assert found == [all_of(one[0], 16, blank=20)[:3] for one in alone]
    assert found[1] == [([], 0)] and ctc_beam_decode(batch[:0]) == ctc_greedy_decode(batch[:0]) == []


def test_an_hour_is_decoded_as_exactly_as_a_second(rng):
    """Each label's frame lies between two frames that are surely blank, so a hypothesis has one path."""
    scores = np.full((1, 180_000, 4), -math.inf, np.float32)
    scores[0, ::2, 0] = 0
    scores[0, 1::2, 1:] = choices = rng.normal(-9, 2, (90_000, 3)).astype(np.float32)
    ((first, second),) = ctc_beam_decode(torch.from_numpy(scores), beam_size=2, nbest=2)
    ranked = np.sort(choices.astype(np.float64))
    assert first == ((choices.argmax(1) + 1).tolist(), pytest.approx(ranked[:, 2].sum(), abs=1e-6))
    assert first.score - second.score == pytest.approx((ranked[:, 2] - ranked[:, 1]).min(), abs=1e-8)
    assert ctc_greedy_decode(torch.from_numpy(scores)) == [first]


def test_extreme_scores():
    scores = torch.tensor([[3e38, -3e38, 1e38], [-3e38, -3.1e38, -2e38]])
    assert all_of(scores, 2)[0] == ([2], pytest.approx(1e38))
    assert all_of(torch.tensor([[1e308, -1e308]] * 3, dtype=torch.float64), 2) == [([], math.inf)]


def test_a_stopped_search_finds_nothing():
    assert ctc_beam_decode(torch.zeros(2, 3, 4), stop=torch.tensor(True)) == [[], []]


@pytest.mark.parametrize("decode", [ctc_greedy_decode, ctc_beam_decode])
@pytest.mark.parametrize("classes", [3, 16, 45])
def test_a_bad_frame_is_named(decode, classes):
    for column in range(classes):
        scores = torch.zeros(2, 4, classes)
        scores[1, 2, column] = [math.nan, math.inf][column % 2]
        with pytest.raises(ValueError, match=r"frame 2 of sequence 1 holds NaN or \+inf"):
            decode(scores)
    scores[1, 2] = -math.inf
    with pytest.raises(ValueError, match="frame 2 of sequence 1 is all -inf"):
        decode(scores)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"log_probs": [[[0.0]]]}, TypeError, "log_probs must be a torch.Tensor"),
        ({"log_probs": torch.zeros(3, 4)}, ValueError, r"shape \(batch, frames, classes\)"),
        ({"log_probs": torch.zeros(2, 3, 0)}, ValueError, "no classes"),
        ({"log_probs": torch.zeros(2, 3, 4).int()}, ValueError, "must be float32"),
        ({"input_lengths": [3, 4]}, ValueError, r"input_lengths\[1\] is 4"),
        ({"input_lengths": [3]}, ValueError, "each of the 2 sequences"),
        ({"blank": 4}, ValueError, "blank is 4"),
        ({"blank": -1}, ValueError, "blank is -1"),
        ({"beam_size": 0}, ValueError, "beam_size is 0"),
        ({"beam_size": 2**40}, ValueError, "the most is"),
        ({"beam_size": 2.0}, TypeError, "integer"),
        ({"nbest": 17}, ValueError, "nbest is 17 and beam_size is 16"),
        ({"beam_threshold": math.nan}, ValueError, "beam_threshold"),
        ({"stop": torch.zeros(0, dtype=torch.bool)}, ValueError, "stop must be one bool"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        ctc_beam_decode(**{"log_probs": torch.zeros(2, 3, 4), **arguments})

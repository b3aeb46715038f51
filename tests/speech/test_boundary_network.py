"""The tuned envelope and boundary network, against their plain definitions."""

import numpy as np
import pytest
import torch

from alignd.speech.audio.envelope import Envelope
from alignd.speech.models import boundary_network as network

STEP = 0.005


@pytest.mark.parametrize(("rate", "samples"), [(16000, 1), (16000, 99_999), (8000, 989), (44100, 9000)])
def test_the_envelope_is_the_power_in_five_bands_however_the_samples_come(rate, samples):
    rng, envelope = np.random.default_rng(0), Envelope(rate)
    sound = rng.standard_normal(samples, np.float32)
    list(envelope.follow(np.split(sound, np.sort(rng.integers(0, samples, 3)))))
    size, hop = round(0.016 * rate), round(STEP * rate)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(sound, (size // 2, size)), size)[::hop]
    power, hertz = np.abs(np.fft.rfft(frames * np.hanning(size))) ** 2, np.fft.rfftfreq(size, 1 / rate)
    limits = [(60, 400), (400, 1000), (1000, 2000), (2000, 3500), (3500, 8000)]
    bands = np.column_stack([power[:, (low <= hertz) & (hertz < high)].sum(1) for low, high in limits])
    np.testing.assert_allclose(envelope.decibels(), 10 * np.log10(bands + 1e-14), atol=0.1)


def plain_scores(weights, sides, decibels):
    steps = (sides.marks[:, :1] / STEP).round().long() + sides.direction * torch.arange(-16, 64)
    around = steps[..., None] + torch.tensor([-12, -6, -3, -1, 1, 3, 6, 12])
    levels = decibels[around.clamp(0, len(decibels) - 1)].float()
    levels = (levels - levels[:, :20].amax((1, 2, 3), keepdim=True)).clamp(-50, 25) / 25 + 1
    apart = (((steps.double() * STEP)[..., None] - sides.marks[:, None]) * sides.direction / 0.1).float()
    kinds = torch.nn.functional.one_hot(sides.kinds, 12).flatten(1)[:, None].expand(-1, 80, -1)
    changes = levels.diff(dim=2).abs().mean(3) * 4
    inputs = torch.cat([levels.flatten(2), changes, apart.clamp(-3, 3), apart.abs().clamp(max=1), kinds], 2)
    return steps.double() * STEP, (inputs @ weights["hidden"].T + weights["bias"]).tanh() @ weights["out"]


@pytest.mark.parametrize(("side", "direction"), [("start", -1), ("end", 1)])
@pytest.mark.parametrize("words", [1, 19])
def test_the_network_is_one_tanh_layer_on_each_candidates_features(side, direction, words):
    torch.manual_seed(words)
    marks, decibels = torch.rand(words, 1).double() + 0.3 * torch.rand(words, 5), (20 * torch.randn(250, 5)).half()
    sides, weights = network.Sides(direction, marks, torch.randint(12, (words, 4))), network.fitted()[side]
    times, inputs = network.features(sides, decibels, STEP)
    expected_times, expected = plain_scores(weights, sides, decibels)
    torch.testing.assert_close(times, expected_times)
    given = network.score(weights, inputs, sides.kinds)
    torch.testing.assert_close(given.log_softmax(1), expected.log_softmax(1), atol=1e-4, rtol=1e-4)

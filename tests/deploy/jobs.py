"""The three jobs through the Python client, on seeded input whose right answer is known apart from the server."""

import random

import jiwer
import numpy as np
import pytest
import torch

from tests.service.harness import log_softmax
from tests.service.sounds import SAMPLE_TEXT, SAMPLE_WAV


def check_alignment(client, seed):
    rng = np.random.default_rng(seed)
    targets, lengths = rng.integers(1, 12, 8).tolist(), rng.integers(1, 5, 8)
    path = [label for target, length in zip(targets, lengths, strict=True) for label in (0, *[target] * length)]
    emissions = log_softmax(10 * np.eye(12)[path] + rng.random((len(path), 12))).astype(np.float32)
    tokens = client.align(emissions, targets=targets).tokens
    assert [token.start_frame for token in tokens] == (np.cumsum(lengths + 1) - lengths).tolist()


def check_score(client, seed):
    rng = np.random.default_rng(seed)
    emissions, targets = log_softmax(rng.standard_normal((40, 12))), rng.integers(1, 12, 8)
    loss = torch.nn.functional.ctc_loss(torch.tensor(emissions), torch.tensor(targets), [40], [8], reduction="sum")
    assert client.ctc_score(emissions, targets=targets).log_likelihood == pytest.approx(-loss.item(), rel=1e-4)


def check_error_rate(client, seed):
    rng = random.Random(seed)
    reference, hypothesis = (" ".join(rng.choices("abcde", k=rng.randint(5, 40))) for _ in range(2))
    assert client.wer(reference, hypothesis).error_rate == pytest.approx(jiwer.wer(reference, hypothesis))


QUICK_CHECKS = check_alignment, check_score, check_error_rate


def check_audio(client, progress=None):
    result = client.align_audio(SAMPLE_WAV, SAMPLE_TEXT, progress=progress)
    assert [word.text for word in result.words] == SAMPLE_TEXT.split() and result.confidence > 0.9
    edges = [edge for word in result.words for edge in (word.start, word.end)]
    assert edges == sorted(edges) and edges[0] < 1 and result.duration - 1 < edges[-1] <= result.duration
    return edges

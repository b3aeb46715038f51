"""A second real architecture, through the whole pipeline."""

import numpy as np
import pytest

from alignd import Aligner
from tests.service.sounds import RATE, SAMPLE, SAMPLE_TEXT, edges


def times(aligner, samples, text):
    result = aligner.align(samples, text, sample_rate=RATE, effort="thorough")
    assert {word.status for word in result.words} == {"aligned"} and result.confidence > 0.7
    return edges(result.model_dump())


@pytest.mark.slow
def test_parakeet_agrees_with_the_default_model():
    """It downloads 2.4 GB."""
    parakeet = Aligner("nvidia/parakeet-ctc-0.6b", "cpu")
    model = parakeet.models.get(None)
    assert (model.units, model.vocabulary.blank, model.frame_seconds) == ("pieces", 1024, 0.08)
    errors = times(parakeet, SAMPLE, SAMPLE_TEXT) - times(Aligner(device="cpu"), SAMPLE, SAMPLE_TEXT)
    assert np.abs(errors).mean() < 0.05

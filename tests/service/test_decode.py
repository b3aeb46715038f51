import math

import numpy as np
import pytest

from alignd.schemas.decode import DecodeResult
from tests.ops import decoding
from tests.service.harness import encoded, log_softmax, refusal
from tests.service.spelling import LETTERS, saying


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("label_loop", [True, False])
def test_random_cases_match_enumeration(server, rng, normalize, label_loop):
    for frames in range(6):
        scores, blank = rng.normal(5, 2, (frames, 3)).astype(rng.choice(["f4", "f8"])), int(rng.integers(3))
        body = {"emissions": encoded(scores), "blank": blank - 3, "normalize": normalize, "label_loop": label_loop}
        used = log_softmax(scores) if normalize else scores.astype(float)
        greedy = {decoding.spelt(used.argmax(1), blank, label_loop): used.max(1).sum()}
        for options, expected in [
            ({}, greedy),
            ({"beam_size": 500, "nbest": 500}, decoding.enumerated(used, blank, label_loop)),
            ({"beam_size": 3, "nbest": 2, "beam_threshold": 1}, decoding.searched(used, blank, label_loop, 3, 1)),
        ]:
            listed = [{"labels": list(labels), "score": pytest.approx(s, abs=1e-4)} for labels, s in expected.items()]
            result = server.ok("ctc/decode", {**body, **options})
            assert result == {"frames": frames, "hypotheses": listed[: options.get("nbest", 1)]}


@pytest.mark.parametrize("options", [{}, {"beam_size": 8, "nbest": 3}])
def test_text_and_tokens(server, options):
    body = {"emissions": saying("ALL|IN|"), "vocabulary": LETTERS, "frame_seconds": 0.02}
    result = server.ok("ctc/decode", {**body, **options, "include": ["tokens"]})
    assert DecodeResult.model_validate(result, extra="forbid").hypotheses[0].text == "ALL IN"
    assert len(result["hypotheses"]) == options.get("nbest", 1)
    for hypothesis in result["hypotheses"]:
        assert hypothesis["tokens"] == server.ok("align", {**body, "targets": hypothesis["labels"]})["tokens"]


def test_word_pieces_and_a_blank_that_the_vocabulary_lacks(server):
    body = {"emissions": (9 * np.eye(4)[[0, 3, 1, 1, 2]]).tolist(), "vocabulary": {"▁a": 0, "t": 1, "▁on": 2}}
    assert server.ok("ctc/decode", body)["hypotheses"][0]["text"] == "at on"


@pytest.mark.parametrize(
    ("fields", "code", "field", "phrase"),
    [
        ({"nbest": 2}, "missing_field", "beam_size", "nbest needs"),
        ({"beam_threshold": 0}, "missing_field", "beam_size", "beam_threshold needs"),
        ({"beam_size": 2, "nbest": 3}, "invalid_field", "nbest", "which is 2"),
        ({"beam_size": 0}, "invalid_field", "beam_size", "1"),
        ({"targets": [1]}, "unknown_field", "targets", "beam_size"),
        ({"emissions": [[0, 0], [0, math.nan]]}, "invalid_emissions", "emissions", "frame 1 holds NaN"),
        ({"emissions": [[0, 0], ["-inf", "-inf"]], "beam_size": 2}, "no_path", "emissions", "frame 1"),
        ({"emissions": [[0.5, 0.5]]}, "probabilities_given", "emissions", "log"),
        ({"emissions": [[1e308, 0]] * 2}, "invalid_emissions", "emissions", "overflows"),
        ({"emissions": [[-1e308, "-inf"]] * 2, "normalize": False}, "invalid_emissions", "emissions", "overflows"),
    ],
)
def test_refusals(server, fields, code, field, phrase):
    refusal(server.post("ctc/decode", {"emissions": [[0, 0]], **fields}), 422, code, phrase, field=field)

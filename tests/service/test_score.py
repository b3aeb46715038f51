import math

import numpy as np
import pytest

from alignd.schemas.score import ScoreResult
from tests.ops import oracles
from tests.service.harness import encoded, log_softmax, refusal


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("label_loop", [True, False])
def test_random_cases_match_the_oracle(server, rng, normalize, label_loop):
    for _ in range(20):
        scores = rng.normal(5, 3, (rng.integers(1, 40), 7)).astype(np.float32)
        labels = rng.integers(0, 6, rng.integers(0, 15)).tolist()
        body = {"emissions": encoded(scores), "targets": labels, "blank": -1}
        result = server.ok("ctc/score", {**body, "normalize": normalize, "label_loop": label_loop})
        total = oracles.forward_sum(log_softmax(scores) if normalize else scores.astype(float), labels, 6, label_loop)
        expected = None if total == -math.inf else pytest.approx(total, abs=1e-3)
        assert result == {"log_likelihood": expected, "frames": len(scores)}


def test_candidates(server, rng):
    body = {"emissions": encoded(rng.normal(size=(4, 3))), "vocabulary": ["<pad>", "a", "b"]}
    candidates = [[1, 1, 1], "ab", [2], ""]
    result = server.ok("ctc/score", {**body, "candidates": candidates})
    ScoreResult.model_validate(result, extra="forbid")
    alone = [
        server.ok("ctc/score", {**body, "text" if isinstance(one, str) else "targets": one})["log_likelihood"]
        for one in candidates
    ]
    assert alone[0] is None
    assert [candidate["log_likelihood"] for candidate in result["candidates"]] == alone
    likelihoods = np.array([0, *np.exp(alone[1:])])
    assert [c["posterior"] for c in result["candidates"]] == pytest.approx(likelihoods / likelihoods.sum())
    assert result["best"] == likelihoods.argmax()


def test_no_candidate_is_possible(server):
    result = server.ok("ctc/score", {"emissions": [[0, 0]], "candidates": [[1, 1]]})
    assert result == {"frames": 1, "best": None, "candidates": [{"log_likelihood": None, "posterior": 0}]}


@pytest.mark.parametrize(
    ("candidates", "code", "field"),
    [
        ([], "invalid_field", "candidates"),
        ([[1], 1], "invalid_field", "candidates[1]"),
        ([[1], [1, "x"]], "invalid_field", "candidates[1][1]"),
        ([[1], [1, 2]], "invalid_target", "candidates[1][1]"),
        (["a"], "missing_field", "vocabulary"),
    ],
)
def test_a_bad_candidate_is_named(server, candidates, code, field):
    refusal(server.post("ctc/score", {"emissions": [[0, 0]], "candidates": candidates}), 422, code, field=field)

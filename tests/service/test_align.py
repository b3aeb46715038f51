import math

import numpy as np
import pytest

from alignd.schemas.align import AlignResult
from tests.ops import oracles
from tests.service.harness import encoded, log_softmax, refusal

TIE = [[-1, 0, -1], [0, 0, -1], [-1, -1, 0]]


def spans(result):
    return [(token["start_frame"], token["end_frame"]) for token in result["tokens"]]


def test_a_tie_does_not_pick_a_worse_path(server):
    body = {"emissions": TIE, "targets": [1, 2], "normalize": False, "frame_seconds": 0.02, "include": ["path"]}
    first, second = (math.e / (math.e + 2) + math.e / (2 * math.e + 1)) / 2, math.e / (math.e + 2)
    assert server.ok("align", body) == {
        "score": 0.0,
        "frames": 3,
        "exact": True,
        "path": [1, 1, 2],
        "tokens": [
            {"id": 1, "start_frame": 0, "end_frame": 2, "start": 0.0, "end": 0.04, "confidence": round(first, 6)},
            {"id": 2, "start_frame": 2, "end_frame": 3, "start": 0.04, "end": 0.06, "confidence": round(second, 6)},
        ],
    }


def test_times_and_path_come_only_when_asked_for(server):
    result = server.ok("align", {"emissions": TIE, "targets": [1]})
    assert set(result) == {"score", "frames", "exact", "tokens"}
    assert set(result["tokens"][0]) == {"id", "start_frame", "end_frame", "confidence"}


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("label_loop", [True, False])
def test_random_cases_match_the_oracle(server, rng, normalize, label_loop):
    for _ in range(20):
        classes, count = rng.integers(2, 40), rng.integers(0, 20)
        scores = rng.normal(0, 3, (2 * count + rng.integers(1, 30), classes)).astype(np.float32)
        blank = int(rng.integers(classes))
        labels = rng.choice(np.delete(np.arange(classes), blank), count).tolist()
        body = {"emissions": encoded(scores), "targets": labels, "blank": blank, "include": ["path"]}
        result = server.ok("align", {**body, "normalize": normalize, "label_loop": label_loop})
        AlignResult.model_validate(result, extra="forbid")
        best = oracles.best_path(log_softmax(scores) if normalize else scores.astype(float), labels, blank, label_loop)
        assert result["score"] == pytest.approx(best.score, abs=1e-3)
        assert spans(result) == [tuple(span) for span in best.spans]
        expected = oracles.confidences(scores.astype(float), labels, best.spans)
        assert [token["confidence"] for token in result["tokens"]] == pytest.approx(expected, abs=1e-5)


def test_repeats_need_a_blank_between(server):
    response = server.post("align", {"emissions": [[0, 0]] * 2, "targets": [1, 1]})
    refusal(response, 422, "too_few_frames", "needs 3", "given 2", field="targets")
    assert server.ok("align", {"emissions": [[0, 0]] * 3, "targets": [1, 1], "include": ["path"]})["path"] == [1, 0, 1]
    once = {"emissions": [[0, 0]] * 2, "targets": [1, 1], "label_loop": False}
    assert spans(server.ok("align", once)) == [(0, 1), (1, 2)]


def test_more_cells_than_32_bits_count(server, rng):
    frames, count = 70_000, 15_500
    labels = rng.integers(1, 8, count)
    planted = np.sort(rng.choice(frames // 2, count, replace=False)) * 2
    scores = np.full((frames, 8), -5, np.float16)
    scores[:, 0] = 0
    scores[planted, labels] = 5
    result = server.ok("align", {"emissions": encoded(scores), "targets": labels.tolist(), "normalize": False})
    assert result["score"] == 5 * count and result["exact"]
    assert spans(result) == [(frame, frame + 1) for frame in planted]


def test_the_blank_can_be_last(server, rng):
    scores, labels = rng.normal(size=(40, 6)).astype(np.float32), rng.integers(1, 6, 12)
    first = server.ok("align", {"emissions": encoded(scores), "targets": labels.tolist()})
    moved = {"emissions": encoded(np.roll(scores, -1, 1)), "targets": (labels - 1).tolist(), "blank": -1}
    last = server.ok("align", moved)
    assert spans(last) == spans(first) and last["score"] == pytest.approx(first["score"], abs=1e-5)


@pytest.mark.parametrize("route", ["align", "ctc/score"])
@pytest.mark.parametrize(("label", "cause"), [(-1, "0 to 2"), (3, "0 to 2"), (0, "blank"), (2**63, "0 to 2")])
def test_a_bad_target_is_named(server, route, label, cause):
    response = server.post(route, {"emissions": TIE, "targets": [1, label]})
    refusal(response, 422, "invalid_target", f"targets[1] is {label}", cause, field="targets[1]")


def test_empty_targets_give_the_all_blank_path(server):
    result = server.ok("align", {"emissions": TIE, "targets": [], "normalize": False, "include": ["path"]})
    assert (result["score"], result["path"], result["tokens"]) == (-2, [0, 0, 0], [])
    assert server.ok("align", {"emissions": encoded(np.zeros((0, 3))), "targets": []})["score"] == 0


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("row", [[0, "-inf", 0], [-math.inf] * 3])
def test_no_path(server, row, normalize):
    body = {"emissions": [row] * 3, "targets": [1], "normalize": normalize}
    refusal(server.post("align", body), 422, "no_path")
    assert server.ok("ctc/score", body) == {"log_likelihood": None, "frames": 3}


@pytest.mark.parametrize(("route", "name"), [("align", "score"), ("ctc/score", "log_likelihood")])
def test_float16_scores_as_float32_does(server, rng, route, name):
    scores, labels = rng.normal(0, 4, (30_000, 16)).astype(np.float16), rng.integers(1, 16, 300).tolist()
    half, single = (
        server.ok(route, {"emissions": encoded(scores.astype(dtype)), "targets": labels})[name]
        for dtype in (np.float16, np.float32)
    )
    assert half == single < -65504


@pytest.mark.parametrize("route", ["align", "ctc/score"])
@pytest.mark.parametrize(("value", "name"), [(math.nan, "NaN"), (math.inf, "+inf")])
def test_nan_and_infinity_are_refused_even_off_the_path(server, route, value, name):
    scores = np.zeros((9, 4), np.float32)
    scores[7, 3] = value
    for emissions in (encoded(scores), scores.tolist()):
        response = server.post(route, {"emissions": emissions, "targets": [1], "normalize": False})
        refusal(response, 422, "invalid_emissions", f"frame 7 holds {name}", field="emissions")


@pytest.mark.parametrize("route", ["align", "ctc/score"])
def test_probabilities_are_refused_unless_taken_as_they_are(server, route):
    body = {"emissions": [[0.2, 0.8], [0.5, 0.5]], "targets": [1]}
    refusal(server.post(route, body), 422, "probabilities_given", "log")
    assert server.ok(route, {**body, "normalize": False})["frames"] == 2


@pytest.mark.parametrize("route", ["align", "ctc/score"])
def test_a_sum_that_overflows_is_refused(server, route):
    response = server.post(route, {"emissions": [[1e308, 1e308]] * 4, "targets": [1], "normalize": False})
    refusal(response, 422, "invalid_emissions")


@pytest.mark.parametrize(
    ("change", "code", "field"),
    [
        ({"blank": 3}, "invalid_blank", "blank"),
        ({"blank": -4}, "invalid_blank", "blank"),
        ({"blank": True}, "invalid_field", "blank"),
        ({"targets": [1, 1.5]}, "invalid_field", "targets[1]"),
        ({"targets": None}, "missing_field", "targets"),
        ({"text": "a"}, "invalid_field", "text"),
        ({"targets": None, "text": "a"}, "missing_field", "vocabulary"),
        ({"vocabulary": "abc"}, "invalid_field", "vocabulary"),
        ({"vocabulary": {"a": -1}}, "invalid_field", "vocabulary.a"),
        ({"frame_seconds": 0}, "invalid_field", "frame_seconds"),
        ({"frame_seconds": math.inf}, "invalid_field", "frame_seconds"),
        ({"include": ["paths"]}, "invalid_field", "include[0]"),
        ({"normalise": False}, "unknown_field", "normalise"),
    ],
)
def test_a_bad_field_is_named(server, change, code, field):
    refusal(server.post("align", {"emissions": TIE, "targets": [1], **change}), 422, code, field=field)

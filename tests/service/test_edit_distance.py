import pytest

from alignd.schemas.edit_distance import EditDistanceResult
from tests.ops.oracles import distance
from tests.service.harness import refusal

SYMBOLS = [0, 1, 2, -1, 2**32, 2**63 - 1, -(2**63)]


def row(a, b):
    return [distance(a, b[:end]) for end in range(len(b) + 1)]


def test_random_cases_match_the_oracle(server, rng):
    items, expected = [], []
    for _ in range(60):
        a, b, listed = ([SYMBOLS[i] for i in rng.integers(7, size=rng.integers(9))] for _ in range(3))
        items += [{"a": a, "b": b}, {"a": a, "b": b, "include": ["row", "optimal_completion"]}]
        plain = {"distance": distance(a, b)}
        expected += [plain, {**plain, "row": row(a, b), "optimal_completion": min(row(a, b))}]
        given, successors = (listed, listed) if rng.integers(2) else (len(listed), range(len(listed)))
        items.append({"a": a, "b": b, "successors": given})
        expected.append({**plain, "per_successor": [min(row([*a, symbol], b)) for symbol in successors]})
    assert server.ok("edit-distance/batch", {"items": items})["results"] == expected
    for item, result in zip(items[:12], expected, strict=False):
        assert server.ok("edit-distance", item) == result
        EditDistanceResult.model_validate(result, extra="forbid")


@pytest.mark.parametrize(
    ("fields", "status", "code", "field"),
    [
        ({"a": "abc"}, 422, "invalid_field", "a"),
        ({"a": [1, 1.5]}, 422, "invalid_field", "a[1]"),
        ({"b": [2**63]}, 422, "invalid_field", "b[0]"),
        ({"successors": -1}, 422, "invalid_field", "successors"),
        ({"successors": [0, True]}, 422, "invalid_field", "successors[1]"),
        ({"successors": 10**15}, 413, "too_many_tokens", "successors"),
    ],
)
def test_refusals(server, fields, status, code, field):
    refusal(server.post("edit-distance", {"a": [], "b": [], **fields}), status, code, field=field)


def test_a_form_is_refused(server):
    refusal(server.http.post("/v1/edit-distance", files={"a": b"[1]"}), 400, "bad_json", "not a form")

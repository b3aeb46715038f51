import math

import numpy as np
import pytest

from alignd.schemas.graph import GraphAlignResult, GraphScoreResult
from tests.service.harness import encoded, log_softmax, refusal

ROUTES = ["graph/align", "graph/score"]
BODY = {"emissions": [[0, 0], [0, 0]], "edges": [[0, 0, 0], [0, 1, 1]], "end_state": 1}


def all_paths(scores, edges, start, end):
    """Each as its total and its edges' places."""
    paths = [(0.0, [], start)]
    for frame in scores:
        paths = [
            (total + weight + frame[emitted], [*taken, place], target)
            for total, taken, state in paths
            for place, (source, target, emitted, weight) in enumerate(edges)
            if source == state
        ]
    return [(total, taken) for total, taken, state in paths if state == end and total > -math.inf]


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("states", [[0, 1, 2], [2**63 - 1, 7, 2**63 - 2]], ids=["dense", "sparse"])
def test_random_graphs_match_enumeration(server, rng, normalize, states):
    found = 0
    for _ in range(25):
        scores = rng.normal(3, 2, (rng.integers(0, 6), 4)).astype(rng.choice(["f2", "f4", "f8"]))
        weights = np.where(rng.random(8) < 0.1, -math.inf, rng.normal(2, 2, 8)).tolist()
        edges = [[states[rng.integers(3)], states[rng.integers(3)], int(rng.integers(4)), w] for w in weights]
        start, end = states[rng.integers(3)], states[rng.integers(3)]
        body = {"emissions": encoded(scores), "edges": edges, "start_state": start, "end_state": end}
        body["normalize"] = normalize
        paths = all_paths(log_softmax(scores) if normalize else scores.astype(float), edges, start, end)
        plain, full = (server.ok("graph/score", {**body, "include": names}) for names in ([], ["posteriors"]))
        GraphScoreResult.model_validate(full, extra="forbid")
        if not paths:
            assert full == {**plain, "posteriors": None} and plain == {"log_likelihood": None, "frames": len(scores)}
            refusal(server.post("graph/align", body), 422, "no_path", f"exactly {len(scores)} edges")
            continue
        found += 1
        total, shares = np.logaddexp.reduce([score for score, _ in paths]), np.zeros(scores.shape)
        for score, taken in paths:
            shares[range(len(taken)), [edges[place][2] for place in taken]] += math.exp(score - total)
        np.testing.assert_allclose(np.reshape(full.pop("posteriors"), shares.shape), shares, atol=1e-5)
        assert plain == {"log_likelihood": pytest.approx(total, abs=1e-4), "frames": len(scores)}
        assert full == pytest.approx(plain)
        best = GraphAlignResult.model_validate(server.ok("graph/align", body), extra="forbid")
        (its_score,) = (score for score, taken in paths if taken == best.edges)
        assert [best.score, its_score] == pytest.approx([max(paths)[0]] * 2, abs=1e-4)
        assert best.path == [edges[place][2] for place in best.edges]
    assert 5 < found < 25


def test_ties_defaults_and_a_table_of_floats(server):
    body = {**BODY, "edges": [[0, 1, 0, "-inf"], [0.0, 1.0, 1.0, 0.0], [0, 1, 0], [1, 1, 0]], "normalize": False}
    assert server.ok("graph/align", body) == {"score": 0, "frames": 2, "path": [1, 0], "edges": [1, 3]}


def test_no_edges_and_an_end_that_none_enters(server):
    for fields in ({"edges": []}, {"end_state": 10**18}):
        assert server.ok("graph/score", {**BODY, **fields})["log_likelihood"] is None
    empty = {"emissions": encoded(np.zeros((0, 2))), "edges": [], "end_state": 0}
    assert server.ok("graph/align", empty) == {"score": 0, "frames": 0, "path": [], "edges": []}


@pytest.mark.parametrize(
    ("edge", "phrase"),
    [
        ([0, 1], "must be a list"),
        ([0, 1, 1, 0, 0], "must be a list"),
        ({"source": 0}, "must be a list"),
        ([-1, 1, 1], "-1 as its source state"),
        ([0, 2**63, 1], "as its destination state"),
        ([0, 2.0**60, 1], "as its destination state"),
        ([0, 0.5, 1], "0.5 as its destination state"),
        ([0, 1, 2], "2 as its class, which must be an integer from 0 to 1"),
        ([0, 1, -1], "-1 as its class"),
        ([0, 1, True], "a boolean as its class"),
        ([0, 1, "a" * 5000], "a string as its class"),
        ([0, 1, 1, None], "null as its weight"),
        ([0, 1, 1, math.nan], "nan as its weight"),
        ([0, 1, 1, math.inf], "inf as its weight"),
        ([0, 1, 1, 10**400], "a huge number as its weight"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_edge_is_named(server, edge, phrase):
    for route in ROUTES:
        response = server.post(route, {**BODY, "edges": [*BODY["edges"], edge]})
        refusal(response, 422, "invalid_edge", "edge 2 ", phrase, field="edges[2]")


@pytest.mark.parametrize(
    ("fields", "code", "field"),
    [
        ({"edges": "0 1 1"}, "invalid_field", "edges"),
        ({"start_state": -1}, "invalid_field", "start_state"),
        ({"end_state": 2**63}, "invalid_field", "end_state"),
        ({"blank": 0}, "unknown_field", "blank"),
        ({"emissions": [[0, 0, math.nan]] * 2}, "invalid_emissions", "emissions"),
        ({"emissions": [[0, math.inf]] * 2}, "invalid_emissions", "emissions"),
        ({"emissions": [[1e308, 1e308]] * 2, "normalize": False}, "invalid_emissions", "emissions"),
        ({"emissions": encoded(np.zeros((0, 2**30)))}, "bad_tensor", "emissions"),
        ({"emissions": [[0.5, 0.5]] * 2}, "probabilities_given", "emissions"),
    ],
)
def test_other_refusals(server, fields, code, field):
    for route in ROUTES:
        refusal(server.post(route, {**BODY, **fields}), 422, code, field=field)


def test_weights_keep_their_precision_beside_float32_emissions(server):
    body = {"emissions": [[0, 0]], "edges": [[0, 1, 0, 1e8], [0, 1, 1, 1e8 + 3]], "end_state": 1}
    assert server.post("graph/align", body).json()["path"] == [1]
    (shares,) = server.post("graph/score", {**body, "include": ["posteriors"]}).json()["posteriors"]
    assert shares == pytest.approx([0.0474259, 0.9525741], abs=1e-6)

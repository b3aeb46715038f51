"""Requests with known answers, which a worker must get right before it counts as ready."""

import math
from typing import Any

import orjson

from alignd.errors import StartError
from alignd.pool.work import Handler, Reply, Work

_TIE = {"emissions": [[-1, 0, -1], [0, 0, -1], [-1, -1, 0]], "targets": [1, 2], "normalize": False, "include": ["path"]}
# Five of the 27 equally likely paths spell the target.
_UNIFORM = {"emissions": [[0, 0, 0]] * 3, "targets": [1, 2]}
# Three of them stay in state 0 and then in state 1.
_GRAPH = {"emissions": _UNIFORM["emissions"], "edges": [[0, 0, 0], [0, 1, 1], [1, 1, 2]], "end_state": 1}
_KNOWN: list[tuple[str, dict[str, Any], dict[str, Any]]] = [
    ("align", _TIE, {"score": 0.0, "path": [1, 1, 2]}),
    ("ctc/score", _UNIFORM, {"log_likelihood": math.log(5 / 27)}),
    ("ctc/decode", {"emissions": [[-1, 0]], "normalize": False}, {"hypotheses": [{"labels": [1], "score": 0.0}]}),
    ("graph/score", _GRAPH, {"log_likelihood": math.log(3 / 27)}),
    ("edit-distance", {"a": [1, 2], "b": [2, 3], "successors": [3]}, {"distance": 2, "per_successor": [1]}),
    ("wer", {"reference": "a b c d", "hypothesis": "a x c"}, {"hits": 2, "substitutions": 1, "deletions": 1}),
]


def check_known_answers(handler: Handler) -> None:
    replies = handler.run_batch([Work(job, "application/json", orjson.dumps(body)) for job, body, _ in _KNOWN])
    for (job, _, expected), reply in zip(_KNOWN, replies, strict=True):
        result = orjson.loads(reply.body) if isinstance(reply, Reply) else {}
        for name, value in expected.items():
            given = result.get(name)
            if not (math.isclose(given, value, abs_tol=1e-5) if isinstance(given, float) else given == value):
                raise StartError(f"the warm-up of {job} gave {name} = {given}, where {value} is right")

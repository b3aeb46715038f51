"""Requests share native calls, and each keeps its own result."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import orjson
import pytest

from alignd.errors import Invalid
from alignd.pool.work import Defer, Work
from alignd.runtime.cost import QUICK_CELLS, Cost
from alignd.runtime.device import Device
from alignd.schemas.service import Limits
from alignd.tasks.batching import BatchJob, run_together
from alignd.tasks.handler import QuickHandler
from alignd_ops import ragged
from tests.service.harness import encoded, refusal, wait_for

ROUTES = ["align", "ctc/score", "ctc/decode", "graph/align", "graph/score", "edit-distance", "wer"]


def draw(rng, route):
    if route == "wer":
        reference, hypothesis = (" ".join(rng.choice(list("abcd"), 9)) for _ in "rh")
        include = [[], ["utterances"], ["alignment"]][rng.integers(3)]
        return {
            "reference": reference,
            "hypothesis": hypothesis,
            "unit": rng.choice(["word", "char"]),
            "include": include,
        }
    if route == "edit-distance":
        a, b = (rng.integers(4, size=rng.integers(12)).tolist() for _ in "ab")
        return {"a": a, "b": b, "successors": [None, 4][rng.integers(2)]}
    classes = int(rng.integers(3, 40))
    scores = rng.normal(size=(rng.integers(40, 90), classes)).astype(rng.choice(["f2", "f4", "f8"]))
    targets = rng.integers(1, classes, rng.integers(0, 20)).tolist()
    body = {"emissions": encoded(scores)}
    if route.endswith("score") and rng.integers(2):
        body["include"] = ["posteriors"]
    if route.startswith("graph"):
        edges = [[source, target, int(rng.integers(classes))] for source in range(3) for target in range(3)]
        return {**body, "edges": edges, "end_state": 2}
    body["label_loop"] = bool(rng.integers(2))
    if route == "ctc/decode":
        return {**body, "beam_size": [None, 4][rng.integers(2)]}
    return {**body, "targets": targets} | ({"max_approx": bool(rng.integers(2))} if route == "ctc/score" else {})


def spoil(bodies):
    """One fault that is found before the native call, and one that is found in it."""
    bodies[2] = {**bodies[2], "surplus": 1}
    if "emissions" in bodies[5]:
        bodies[5] = {**bodies[5], "emissions": encoded(np.full(bodies[5]["emissions"]["shape"], np.nan))}
    return bodies


@pytest.mark.parametrize("route", ROUTES)
def test_concurrent_requests_share_a_call_and_get_what_they_get_alone(server, rng, route):
    bodies = spoil([draw(rng, route) for _ in range(12)])
    alone = [server.post(route, body) for body in bodies]
    assert {response.headers["x-batch-size"] for response in alone} == {"1"}
    with ThreadPoolExecutor(len(bodies) + 1) as threads:
        with server.paused("quick"):
            threads.submit(server.post, route, bodies[0])  # takes the worker, so the others queue
            wait_for(lambda: server.info()["queue"]["bytes"], "the first body")
            futures = [threads.submit(server.post, route, body) for body in bodies]
            size = sum(len(json.dumps(body)) for body in [bodies[0], *bodies])
            wait_for(lambda: server.info()["queue"]["bytes"] == size, "every body")
        together = [future.result() for future in futures]
    assert [(r.status_code, r.content) for r in together] == [(r.status_code, r.content) for r in alone]
    assert min(int(r.headers["x-batch-size"]) for r in together if r.status_code == 200) >= 10


def test_a_batch_is_one_native_call(rng, monkeypatch):
    calls = []
    native = ragged.best_paths
    monkeypatch.setattr(ragged, "best_paths", lambda *arguments: calls.append(len(arguments[1])) or native(*arguments))
    batch = [Work("align", "", orjson.dumps(draw(rng, "align"))) for _ in range(7)]
    replies = QuickHandler(Limits(), Device()).run_batch(batch)
    assert calls == [7] and {(reply.status, reply.batch_size) for reply in replies} == {(200, 7)}


@pytest.mark.parametrize("route", ROUTES)
def test_batch_routes_answer_each_item_in_order(server, rng, route):
    items = [*spoil([draw(rng, route) for _ in range(8)]), "not an object"]
    alone = [server.post(route, item) for item in items]
    expected = [r.json() if r.status_code == 200 else {"error": r.json()} for r in alone]
    assert server.ok(f"{route}/batch", {"items": items}) == {"results": expected}
    assert server.ok(f"{route}/batch", {"items": []}) == {"results": []}
    refusal(server.post(f"{route}/batch", items), 422, "invalid_request")


def test_a_batch_too_large_for_the_quick_lane_is_sliced_in_order(server, rng):
    items = spoil([draw(rng, "align") for _ in range(10)])
    expected = server.ok("align/batch", {"items": items})["results"]
    with server.paused("quick"):
        assert server.ok("align/batch", {"items": items * 100})["results"] == expected * 100


def test_replies_of_megabytes_that_are_sent_together_keep_their_own_pieces(server):
    def steps(word):
        item = {"reference": f"{word} " * 1000, "hypothesis": "", "include": ["alignment"]}
        reply = server.post("wer/batch", {"items": [item] * 100})
        assert len(reply.content) > 3 << 20 and reply.json() == {"results": [server.ok("wer", item)] * 100}

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(steps, ["one", "two", "three"]))


def test_a_small_body_with_much_work_leaves_the_quick_lane(server):
    slow = {"reference": "a b " * 50_000, "hypothesis": "b a " * 50_000}
    with ThreadPoolExecutor(1) as threads:
        with server.paused("heavy"):
            future = threads.submit(server.ok, "wer", slow)
            server.wait_for_queue(1)
            for _ in range(20):
                assert server.ok("wer", {"reference": "a", "hypothesis": "a"})["hits"] == 1
            assert not future.done()
        assert future.result()["errors"] == 2


class Number(int):
    cells = property(int)


def test_a_call_that_fails_as_a_whole_fails_only_the_item_at_fault():
    def compute(items):
        if 13 in items:
            raise RuntimeError("secret detail")
        if 14 in items:
            raise MemoryError
        return [Invalid("odd", "it is odd") if item % 2 else {"half": item // 2} for item in items]

    job = BatchJob(lambda work, _: int(work.data), lambda number, _: Number(number), compute)
    numbers = [2, 13, 3, QUICK_CELLS + 1, 14, 8]
    replies = run_together(job, [Work("half", "", b"%d" % number) for number in numbers], Limits())
    assert replies.pop(3) == Defer(Cost(QUICK_CELLS + 1))
    assert [reply.status for reply in replies] == [200, 500, 422, 413, 200]
    assert (replies[0].body, replies[4].body) == (b'{"half":1}', b'{"half":4}') and b"secret" not in replies[1].body

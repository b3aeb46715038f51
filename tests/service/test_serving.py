"""Stuck workers, deadlines, draining, keys, metrics and logs, on real processes."""

import json
import os
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from alignd.api.server import is_open_to_others
from alignd.settings import Settings
from tests.service.harness import Server, alignd, is_running, padded, refusal, send_raw, wait_for

KEY, OTHER_KEY, SECRET = "first-key-0123", "second-key-4567", "confidential"
PAIR = {"reference": "a b", "hypothesis": "a c"}
LARGE = 5_000_000  # bytes that go straight to the heavy lane
FAULTS = """
import os, sys
if "alignd.pool.worker" in sys.orig_argv:
    from alignd.scoring import pairing
    real = pairing.pair_up
    def pair_up(reference, *rest, **options):
        if reference == "die":
            os.kill(os.getpid(), 9)
        if reference == "confidential":
            raise KeyError(reference)
        once = os.path.join(os.path.dirname(__file__), reference if reference in ("spin", "fault") else "")
        if not os.path.exists(once):
            open(once, "w").close()
            if reference == "fault":
                raise RuntimeError("CUDA error: an illegal memory access was encountered")
            while True:
                pass
        return real(reference, *rest, **options)
    pairing.pair_up = pair_up
"""


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    (folder / "sitecustomize.py").write_text(FAULTS)
    settings = {
        "API_KEY": f"{KEY},{OTHER_KEY}",
        "CORS_ORIGINS": "https://page.example",
        "LOG_FORMAT": "json",
        "ACCESS_LOG": "1",
        "STALL_SECONDS": "1",
        "STUCK_SECONDS": "3",
        "MAX_QUEUE_CELLS": "300000000",
    }
    env = {f"ALIGND_{name}": value for name, value in settings.items()} | {"PYTHONPATH": str(folder)}
    with Server("--model", "none", "--workers", "1", env=env) as running:
        running.http.headers["authorization"] = f"Bearer {KEY}"
        yield running


def metrics(server):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_keys(guarded):
    with httpx.Client(base_url=guarded.url, trust_env=False) as stranger:
        for headers in ({}, {"authorization": "Bearer"}, {"authorization": f"Basic {KEY}"}, {"xi-api-key": KEY[:-1]}):
            refusal(response := stranger.post("/v1/wer", json=PAIR, headers=headers), 401, "bad_key")
            assert response.headers["www-authenticate"] == "Bearer"
        for path in ("/v1/info", "/metrics", "/v1/info/", "/%76%31/info"):
            refusal(stranger.get(path), 401, "bad_key")
        for path in ("/healthz", "/readyz", "/docs", "/openapi.json", "/"):
            assert stranger.get(path, follow_redirects=True).status_code == 200
        for headers in ({"authorization": f"bearer {OTHER_KEY}"}, {"xi-api-key": KEY}):
            assert stranger.post("/v1/wer", json=PAIR, headers=headers).status_code == 200


@pytest.mark.parametrize("key", ["", "two words"])
def test_an_unusable_key_stops_the_start_and_is_not_shown(key):
    done = alignd("serve", "--port", "0", "--api-key", key)
    assert done.returncode == 1 and "--api-key is not usable" in done.stderr and "words" not in done.stderr


def test_cors_is_for_named_origins_only(guarded, server):
    asks = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
    for target, origin, allowed in [
        (guarded, "https://page.example", True),
        (guarded, "https://other.example", False),
        (server, "https://page.example", False),
    ]:
        response = httpx.options(f"{target.url}/v1/wer", headers={"origin": origin, **asks}, trust_env=False)
        assert (response.headers.get("access-control-allow-origin") == origin) == allowed


def faulty(word):
    """With an option, since a bare pair of strings does not go by way of `pair_up`."""
    return {"reference": word, "hypothesis": word, "unit": "word"}


def test_ids_timing_metrics_and_logs(guarded):
    before = metrics(guarded)
    response = guarded.post("wer", PAIR, headers={"x-request-id": "mine-1"})
    assert response.headers["x-request-id"] == "mine-1"
    assert re.fullmatch(r"queue;dur=[\d.]+, compute;dur=[\d.]+", response.headers["server-timing"])
    made = [guarded.http.get("/healthz", headers={"x-request-id": "a b"}).headers["x-request-id"] for _ in range(2)]
    assert len({"a b", *made}) == 3
    refusal(guarded.post("wer", faulty(SECRET)), 500, "internal_error")
    after = metrics(guarded)
    for name, growth in {
        ("alignd_requests_total", "/v1/wer", "200"): 1,
        ("alignd_requests_total", "/v1/wer", "500"): 1,
        ("alignd_batch_size_count",): 2,
        ("alignd_queue_seconds_count", "/v1/wer"): 2,
        ("alignd_compute_seconds_count", "/v1/wer"): 2,
    }.items():
        assert after[name] - before.get(name, 0) == growth
    entries = [json.loads(line) for line in guarded.log.splitlines()]
    assert [entry["status"] for entry in entries if entry.get("request_id") == "mine-1"] == [200]
    assert "KeyError" in guarded.log and SECRET not in guarded.log and KEY not in guarded.log


def test_a_stalled_upload_is_cut_off(guarded):
    with send_raw(guarded, padded(2_000_000), length=2_000_001) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 408")
    guarded.wait_for_no_files()


@pytest.mark.parametrize("sent", [b"", b"POST /v1/wer HTTP/1.1\r\nHost: x\r\n"])
def test_stalled_headers_are_cut_off(guarded, sent):
    with socket.create_connection(("127.0.0.1", guarded.port), timeout=60) as connection:
        connection.sendall(sent)
        assert connection.recv(100) == b""


@pytest.mark.parametrize("method", [b"GET", b"HEAD"])
def test_a_caller_that_has_stopped_sending_gets_its_answer(server, method):
    for _ in range(10):
        with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
            connection.sendall(method + b" /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
            connection.shutdown(socket.SHUT_WR)
            assert connection.recv(100).startswith(b"HTTP/1.1 200")


def test_a_deadline(server):
    with server.paused("quick"):
        refusal(server.post("wer", PAIR, headers={"x-deadline-seconds": "0.1"}), 504, "deadline", "0.1 s")
    refusal(server.post("wer", PAIR, headers={"x-deadline-seconds": "soon"}), 400, "bad_header")
    assert server.ok("wer", PAIR)["errors"] == 1


def test_the_heavy_lane_is_bounded_by_cost(guarded):
    with ThreadPoolExecutor(5) as threads:
        with guarded.paused("heavy"):
            futures = [threads.submit(guarded.ok, "wer", padded(LARGE)) for _ in range(3)]
            cost = lambda: sum(metrics(guarded)[f"alignd_{kind}_cost", "heavy"] for kind in ("queued", "running"))  # noqa: E731
            wait_for(lambda: cost() >= 3 * 16 * LARGE, "the three long jobs that one of two keys may have")
            refusal(guarded.post("wer", padded(LARGE)), 429, "queue_full", "cells")
            refusal(guarded.post("wer", {"reference": "a b " * 50_000, "hypothesis": "b " * 99_999}), 429, "queue_full")
            assert guarded.ok("wer", PAIR)["errors"] == 1
            short = threads.submit(guarded.post_audio, b"x", "a")  # it is let in, to be told that there is no model
            guarded.wait_for_queue(4)
        assert short.result().json()["code"] == "model_unavailable"
        assert [future.result()["hits"] for future in futures] == [1] * 3


def test_a_stuck_or_stopped_worker_is_replaced(guarded):
    guarded.wait_for_workers()
    pids, restarts = [worker["pid"] for worker in guarded.info()["workers"]], metrics(guarded)
    os.kill(pids[1], signal.SIGSTOP)  # the heavy one, while it is idle
    assert guarded.ok("wer", faulty("spin"))["hits"] == 1
    guarded.wait_for_workers(gone=pids)
    assert not any(map(is_running, pids))
    for name in (("alignd_worker_restarts_total", lane) for lane in ("quick", "heavy")):
        assert metrics(guarded)[name] == restarts[name] + 1


def test_an_item_that_kills_workers_fails_alone(guarded):
    bodies = [PAIR, faulty("die"), PAIR]
    with ThreadPoolExecutor(4) as threads:
        with guarded.paused("quick"):
            threads.submit(guarded.post, "wer", PAIR)
            guarded.wait_for_queue(1)
            futures = [threads.submit(guarded.post, "wer", body) for body in bodies]
            guarded.wait_for_queue(4)
        first, killer, last = (future.result() for future in futures)
    refusal(killer, 500, "worker_died")
    assert first.json()["errors"] == last.json()["errors"] == 1


def test_a_cuda_error_replaces_the_worker(guarded):
    guarded.wait_for_workers()
    (before,) = guarded.workers("quick")
    assert guarded.ok("wer", faulty("fault"))["hits"] == 1
    assert guarded.workers("quick")[0]["pid"] != before["pid"] and "illegal memory access" in guarded.log


def test_no_request_waits_for_workers_that_cannot_start_and_no_worker_or_file_outlives_the_front(tmp_path):
    broken = tmp_path / "broken"
    (tmp_path / "sitecustomize.py").write_text(f"import os\nif os.path.exists({str(broken)!r}): os._exit(9)")
    with Server("--model", "none", "--workers", "1", env={"PYTHONPATH": str(tmp_path)}) as server:
        broken.touch()
        os.kill(server.workers("quick")[0]["pid"], signal.SIGKILL)
        refusal(server.post("wer", PAIR), 503, "not_ready", "no worker can be started")
        broken.unlink()
        server.wait_for_workers()
        assert server.ok("wer", PAIR)["errors"] == 1

        pids = [worker["pid"] for worker in server.info()["workers"]]
        with server.paused("quick"), send_raw(server, padded(2_000_000)):
            wait_for(server.spooled, "the upload")
            server.process.kill()
            wait_for(lambda: not any(map(is_running, pids)), "the workers to end")
        assert not [path for path in server.temp.iterdir() if path.is_file()]


def test_health_and_quick_work_do_not_wait_for_a_large_body(server):
    with ThreadPoolExecutor(1) as threads:
        with server.paused("heavy"):
            future = threads.submit(server.ok, "wer", padded(30_000_000))
            wait_for(lambda: server.info()["queue"]["bytes"] == 30_000_000, "the body")
            assert server.http.get("/healthz").status_code == 200 and server.ok("wer", PAIR)["errors"] == 1
        assert future.result()["hits"] == 1


def test_sigterm_drains_and_makes_callers_connect_anew():
    """A Kubernetes Service balances connections, so a retry on the same one would find the same pod."""
    with Server("--model", "none", "--workers", "1") as server, ThreadPoolExecutor(1) as threads:
        pids = [worker["pid"] for worker in server.info()["workers"]]
        assert "connection" not in server.http.get("/readyz").headers
        with server.paused("quick"):
            accepted = threads.submit(server.ok, "wer", PAIR)
            server.wait_for_queue(1)
            server.process.terminate()
            server.wait_for_log("shutting down")
            refusal(server.http.get("/readyz"), 503, "draining")
            dates = set()
            while len(dates) < 2:  # uvicorn makes its headers afresh each second
                refusal(reply := server.post("wer", PAIR), 503, "draining")
                assert reply.headers["connection"] == "close"
                dates.add(reply.headers["date"])
                time.sleep(0.1)
            assert server.http.get("/healthz").status_code == 200
        assert accepted.result()["errors"] == 1 and server.process.wait(60) == 0
        assert not any(map(is_running, pids)) and "Traceback" not in server.log


@pytest.mark.parametrize(
    ("host", "keys", "expected"),
    [("0.0.0.0", [], True), ("::", [], True), ("::1", [], False), ("0.0.0.0", ["k"], False)],
)
def test_which_servers_get_the_warning_about_keys(host, keys, expected):
    assert is_open_to_others(host, Settings(api_key=keys)) == expected

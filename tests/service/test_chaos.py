"""Checked requests, while workers are killed and stopped at random."""

import contextlib
import http.client
import json
import os
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from tests.service.harness import Server, wait_for
from tests.service.test_batching import draw

CALLERS = 16


def cases(server):
    """Each is a route, a body, and the answer that a calm server gives. One in twenty is invalid."""
    rng, made = np.random.default_rng(0), []
    for index in range(200):
        route = ["align", "ctc/score", "wer"][index % 3]
        body = draw(rng, route) | ({"surplus": 1} if index % 20 == 0 else {})
        route, body = (f"{route}/batch", {"items": [body]}) if index % 50 == 1 else (route, body)
        # One goes to the heavy lane, by its size.
        content = json.dumps(body).encode().ljust(4_200_000 * (index == 7))
        response = server.post(route, content)
        assert response.status_code == (422 if index % 20 == 0 else 200)
        made.append((f"/v1/{route}", content, (response.status_code, response.content)))
    return made


@pytest.mark.parametrize(("total", "faults"), [(3000, 4), pytest.param(100_000, 50, marks=pytest.mark.slow)])
def test_no_request_is_lost(total, faults):
    with Server("--model", "none", "--workers", "2", env={"ALIGND_STUCK_SECONDS": "2"}) as server:
        known, answered, over = cases(server), [0] * CALLERS, threading.Event()

        def call(caller):
            chooser, connection = (
                random.Random(caller),
                http.client.HTTPConnection("127.0.0.1", server.port, timeout=300),
            )
            while not over.is_set():
                path, content, expected = chooser.choice(known)
                connection.request("POST", path, content)
                response = connection.getresponse()
                assert (response.status, response.read()) == expected
                answered[caller] += 1

        def reach(count):
            wait_for(lambda: sum(answered) >= count or any(future.done() for future in futures), "more answers")

        chooser, front, held = random.Random(0), psutil.Process(server.process.pid), []
        with ThreadPoolExecutor(CALLERS) as threads:
            futures = [threads.submit(call, caller) for caller in range(CALLERS)]
            try:
                for fault in range(faults):
                    reach(total * (fault + 1) // (faults + 1))
                    warm = wait_for(
                        lambda: [w["pid"] for w in server.info()["workers"] if w["state"] == "ready"], "a worker"
                    )
                    held.append(front.memory_info().rss)
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(chooser.choice(warm), [signal.SIGKILL, signal.SIGSTOP][fault % 2])
                reach(total)
            finally:
                over.set()
        for future in futures:
            future.result()
        print(f"{sum(answered)} answers; the front held {[round(size / 1e6) for size in held]} MB")
        assert max(held[len(held) // 2 :]) < 1.1 * max(held[: len(held) // 2]) + 30e6

"""An hour of audio over HTTP. With -s it prints its memory, and how quickly other requests are answered meanwhile."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from tests.service.harness import Server, events
from tests.service.sounds import RATE, SAMPLE, SAMPLE_TEXT, check_form, edges, encode


@pytest.mark.slow
def test_the_last_copy_is_as_exact_as_the_first():
    clip = np.r_[SAMPLE, np.zeros(-len(SAMPLE) % 320, np.float32)]
    copies = -(-3600 * RATE // len(clip))
    with Server() as server, ThreadPoolExecutor(1) as threads:
        once = edges(server.align(encode(clip), SAMPLE_TEXT))
        front = psutil.Process(server.process.pid)
        processes, waits, held = [front, *front.children()], {"wer": [], "healthz": []}, []
        calls = {
            "wer": lambda: server.post("wer", {"reference": "a", "hypothesis": "b"}),
            "healthz": lambda: server.http.get("/healthz"),
        }
        audio, text, stream = encode(np.tile(clip, copies)), SAMPLE_TEXT * copies, {"accept": "text/event-stream"}
        future = threads.submit(server.post_audio, audio, text, headers=stream)
        while not future.done():
            held.append(sum(process.memory_info().rss for process in processes))
            for name, call in calls.items():
                began = time.perf_counter()
                assert call().status_code == 200
                waits[name].append(time.perf_counter() - began)
            time.sleep(0.1)
    result = check_form(events(future.result())[-1][1], text)
    errors = np.abs(edges(result).reshape(copies, -1, 2) - np.arange(copies)[:, None, None] * len(clip) / RATE - once)
    slowest = {name: f"{1000 * np.percentile(times, 99):.1f} ms" for name, times in waits.items()}
    print(f"{(max(held) - held[0]) / 1e6:.0f} MB above idle; edges off by {errors.mean():.4f} s; p99 {slowest}")
    assert max(errors[:10].mean(), errors[-10:].mean()) < 0.02 and not result["warnings"]
    assert max(held) - held[0] < 5e8

"""Mixed requests, a tenth of them bad, and what the server then holds: python -m benchmarks.serving.soak [COUNT]

One request in a hundred is a recording, one in a hundred a stored job, and a few are large enough to wait in a file.
"""

import http.client
import json
import random
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import psutil

from tests.service.harness import Server, padded
from tests.service.sounds import RATE, SAMPLE, encode
from tests.service.test_batching import ROUTES, draw
from tests.service.test_fuzz import mutate

CALLERS, FIRST = 8, 10_000
Request = tuple[str, bytes, dict[str, str]]


def requests() -> list[Request]:
    """Return a thousand good requests."""
    rng = np.random.default_rng(0)
    made = [(route, json.dumps(draw(rng, route)).encode(), {}) for route in ROUTES * 140][:979]
    made += [(route, body, {"prefer": "respond-async"}) for route, body, _ in made[:10]]
    for kind in (("wav", "pcm_s16le"), ("flac", "flac")) * 5:
        files = {"audio": encode(SAMPLE[:RATE], *kind), "text": b"Every word"}
        form = httpx.Request("POST", "http://unsent", files=files)
        made.append(("align/audio", form.read(), {"content-type": form.headers["content-type"]}))
    return [*made, ("wer", padded(4_200_000), {})]


def call(port: int, good: list[Request], count: int, seed: int) -> Counter[int]:
    chooser, connection, statuses = random.Random(seed), http.client.HTTPConnection("127.0.0.1", port), Counter[int]()

    def send(method: str, path: str, body: bytes | None = None, **headers: str) -> http.client.HTTPResponse:
        connection.request(method, path, body, headers)
        (response := connection.getresponse()).read()
        return response

    for _ in range(count):
        route, body, headers = chooser.choice(good)
        if is_bad := chooser.random() < 0.1:
            body = chooser.choice([mutate(mutate(body, chooser), chooser), body[: chooser.randrange(len(body))]])
        response = send("POST", f"/v1/{route}", body, **headers)
        if job := response.getheader("location"):
            send("GET", f"{job}?wait=60")
            response = send("GET", f"{job}/result")
            assert send("DELETE", job).status == 200
        assert is_bad or response.status == 200, (route, response.status)
        statuses[response.status] += 1
    return statuses


def held(server: Server, state: Path) -> str:
    front = psutil.Process(server.process.pid)
    processes, files = [front, *front.children()], [path for path in state.rglob("*") if path.is_file()]
    # Less the pages of files, which come and go with the system's cache.
    memory = ", ".join(f"{(use.rss - use.shared) / 1e6:.0f}" for use in map(psutil.Process.memory_info, processes))
    stored = f"{len(files)} files, {sum(path.stat().st_size for path in files) / 1e3:,.0f} kB"
    return f"{memory} MB | {sum(process.num_fds() for process in processes)} | {stored}"


def main(total: int) -> None:
    print("| requests | memory of the front and each worker | open files | state folder |\n|--:|--:|--:|--:|")
    good, statuses = requests(), Counter[int]()
    # Now and then a mutation loses a form's text. That would load Whisper, whose gigabytes would hide any leak.
    with (
        tempfile.TemporaryDirectory() as state,
        Server(env={"ALIGND_STATE_DIR": state, "ALIGND_RECOGNIZER": "none"}) as server,
    ):
        for count in (FIRST, *[(total - FIRST) // 2] * 2):
            with ThreadPoolExecutor(CALLERS) as threads:
                seeds = range(statuses.total(), statuses.total() + CALLERS)
                calls = [threads.submit(call, server.port, good, count // CALLERS, seed) for seed in seeds]
            statuses = sum((each.result() for each in calls), statuses)
            server.wait_for_queue(0)
            print(f"| {statuses.total():,} | {held(server, Path(state))} |", flush=True)
        print(f"\nStatuses: {dict(statuses)}")
        assert max(statuses) < 500 and "Traceback" not in server.log, server.log[-3000:]


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200_000)

"""One key's short clips while another floods the server: python -m benchmarks.serving.fairness

Each flood keeps eight requests under way, for as long as the other key takes to send its clips one after another.
"""

import contextlib
import json
import re
import socket
import time
from collections.abc import Iterator

import httpx
import numpy as np

from tests.service.harness import Server, wait_for
from tests.service.sounds import RATE, SAMPLE, SAMPLE_TEXT, encode

CALLERS, CLIPS, REPEATS = 8, 100, 115  # the last makes 15 minutes
CLIP, CLIP_TEXT = encode(SAMPLE[: round(3.2 * RATE)]), SAMPLE_TEXT.splitlines()[0]


def floods() -> Iterator[tuple[str, httpx.Request]]:
    files = {"audio": encode(np.tile(SAMPLE, REPEATS), "ogg", "libopus", 16000), "text": SAMPLE_TEXT * REPEATS}
    for effort in ("auto", "thorough"):
        yield (
            f"15 minutes of Opus, `{effort}`",
            httpx.Request("POST", "http://x/v1/align/audio", files=files, data={"effort": effort}),
        )
    texts = [" ".join(map(str, np.random.default_rng(seed).integers(99, size=500_000))) for seed in (0, 1)]
    body = json.dumps({"reference": texts[0], "hypothesis": texts[1], "scoring": "sclite"})
    yield "Pairs of 500,000 words, by sclite's costs", httpx.Request("POST", "http://x/v1/wer", content=body)


def heavy_cost(server: Server) -> float:
    return float(re.search(r'alignd_running_cost{lane="heavy"} (\S+)', server.http.get("/metrics").text)[1])


def latency(server: Server, effort: str, flood: httpx.Request | None) -> tuple[float, float]:
    """The clips' 99th percentile, and the seconds that the flood takes to stop once its callers have gone."""

    def send() -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", server.port))
        headers = "".join(f"{name}: {value}\r\n" for name, value in flood.headers.items())
        head = f"POST {flood.url.path} HTTP/1.1\r\nauthorization: Bearer flood\r\n{headers}\r\n"
        connection.sendall(head.encode() + flood.read())
        connection.setblocking(False)
        return connection

    callers, times = [send() for _ in range(CALLERS if flood else 0)], []
    for _ in range(CLIPS):
        began = time.perf_counter()
        server.align(CLIP, CLIP_TEXT, effort=effort)
        times.append(time.perf_counter() - began)
        for place, connection in enumerate(callers):
            with contextlib.suppress(BlockingIOError):
                assert connection.recv(12) == b"HTTP/1.1 200"
                connection.close()
                callers[place] = send()
    for connection in callers:
        connection.close()
    began = time.perf_counter()
    wait_for(lambda: not heavy_cost(server), "the flood to stop")
    return float(np.percentile(times, 99)), time.perf_counter() - began


def main() -> None:
    print("| flood | clips' effort | 99th percentile | three times idle, plus 1 s | the flood stops in |")
    print("|---|---|--:|--:|--:|")
    with Server("--api-key", "flood", "--api-key", "clips") as server:
        server.http.headers["authorization"] = "Bearer clips"
        idle = {effort: latency(server, effort, None)[0] for effort in ("auto", "thorough")}
        for name, flood in floods():
            effort = "thorough" if "thorough" in name else "auto"
            slowest, stopping = latency(server, effort, flood)
            print(
                f"| {name} | `{effort}` | {slowest:.2f} s | {3 * idle[effort] + 1:.2f} s | {stopping:.2f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()

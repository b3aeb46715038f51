"""Requests a second beside FastAPI and mosec, and under overload: python -m benchmarks.serving.throughput

It needs wrk, and the environment of `make bench` for the peers.
"""

import contextlib
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

import httpx

from benchmarks.serving.load import BODIES, Load, run_wrk
from benchmarks.speech.long import measure
from tests.service.harness import ROOT, Server, wait_for

ROUNDS, SECONDS = 6, 3


@contextlib.contextmanager
def peer(kind: str, job: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"

    def answers() -> bool:
        with contextlib.suppress(httpx.TransportError):
            return httpx.post(f"{url}/v1/{job}", json=BODIES[job], timeout=60, trust_env=False).is_success
        return False

    with subprocess.Popen(
        [ROOT / ".venv-bench/bin/python", Path(__file__).with_name("peers.py"), kind, str(port)],
        stderr=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    ) as process:
        try:
            wait_for(answers, kind)
            yield url
        finally:
            process.terminate()


def best(urls: list[str], job: str, connections: int) -> list[Load]:
    """The servers take turns, and each keeps its best round."""
    rounds = [[run_wrk(url, job, connections, SECONDS) for url in urls] for _ in range(ROUNDS)]
    assert not any(load.refused for loads in rounds for load in loads)
    return [max(loads) for loads in zip(*rounds, strict=True)]


def beside_peers() -> None:
    print("| route | alignd | FastAPI | ratio | mosec | ratio |\n|---|--:|--:|--:|--:|--:|")
    with Server("--model", "none") as server, peer("fastapi", "wer") as plain:
        for job in BODIES:
            with peer(f"mosec-{job}", job) as pooled:
                ours, *theirs = (load.good_per_second for load in best([server.url, plain, pooled], job, 64))
            print(
                f"| `/v1/{job}` | {ours:,.0f} |",
                *(f"{rate:,.0f} | {ours / rate:.1f}x |" for rate in theirs),
                flush=True,
            )
        alone, its = (load.median_ms for load in best([server.url, plain], "align", 1))
        print(f"\nOne connection, median /v1/align: {alone:.2f} ms against FastAPI's {its:.2f} ms ({alone / its:.2f})")


def overloaded() -> None:
    with Server("--model", "none", env={"ALIGND_MAX_QUEUE_REQUESTS": "64"}) as server:
        for connections in (64, 640) * 2:
            load, figures = measure(server, lambda count=connections: run_wrk(server.url, "align", count, 2 * SECONDS))
            rates = f"{load.good_per_second:,.0f} good a second, {load.refused} refused"
            print(f"{connections} connections, room for 64: {rates} | {figures}")


if __name__ == "__main__":
    beside_peers()
    overloaded()

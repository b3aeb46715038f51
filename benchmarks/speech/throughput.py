"""The service's speed on WAV with a model that takes no time: python -m benchmarks.speech.throughput

Sixteen callers post recordings for some seconds. CPU time is that of all the server's processes.
"""

import argparse
import http.client
import itertools
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import psutil

from alignd.pool.cpus import usable_cpus
from benchmarks.speech.stand_in import recording
from tests.service.harness import ROOT, Server

CALLERS = 16
LENGTHS = {"1 to 10 s": np.linspace(1, 10, CALLERS), "30 s": [30] * CALLERS, "2 minutes": [120] * CALLERS}
SERVE = (
    "from alignd.api import server; from alignd.cli.main import main;"
    "server.WORKER_ENTRY = 'benchmarks.speech.stand_in:create'; main()"
)


def form(seconds: float, seed: int) -> tuple[bytes, dict[str, str]]:
    audio, text = recording(seconds, seed)
    request = httpx.Request("POST", "http://server", files={"audio": ("a.wav", audio)}, data={"text": text})
    return request.read(), {"content-type": request.headers["content-type"]}


def call(port: int, body: bytes, headers: dict[str, str], until: float) -> float:
    """Posts the form until the time is up, and returns the seconds of audio that were aligned."""
    connection = http.client.HTTPConnection("127.0.0.1", port)
    for count in itertools.count(1):
        connection.request("POST", "/v1/align/audio", body, headers)
        reply = (response := connection.getresponse()).read()
        assert response.status == 200, reply
        if time.perf_counter() > until:
            connection.close()
            result = json.loads(reply)
            assert result["confidence"] > 0.9, result["warnings"]
            return count * result["duration"]


def load(server: Server, forms: list[tuple[bytes, dict[str, str]]], seconds: float) -> tuple[float, float, float]:
    """The seconds of audio, of the clock and of the server's CPUs."""
    front = psutil.Process(server.process.pid)

    def cpu() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in (front, *front.children()))

    began, cpu_before = time.perf_counter(), cpu()
    with ThreadPoolExecutor(len(forms)) as callers:
        audio = sum(callers.map(lambda each: call(server.port, *each, began + seconds), forms))
    return audio, time.perf_counter() - began, cpu() - cpu_before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="of load, for each length")
    parser.add_argument("--heavy-workers", default=str(usable_cpus()), help="by default one for each CPU")
    arguments = parser.parse_args()
    env = {"PYTHONPATH": str(ROOT), "ALIGND_HEAVY_WORKERS": arguments.heavy_workers}
    with Server("--workers", "1", "--model", "stand-in", env=env, command=(sys.executable, "-c", SERVE)) as server:
        print(f"{usable_cpus()} CPUs, {arguments.heavy_workers} heavy workers\n")
        print("| recordings | times real time | for each core | busy cores |\n|---|--:|--:|--:|")
        for name, lengths in LENGTHS.items():
            forms = [form(seconds, seed) for seed, seconds in enumerate(lengths)]
            load(server, forms, 0)
            audio, clock, cpu = load(server, forms, arguments.seconds)
            print(f"| {name} | {audio / clock:,.0f} | {audio / cpu:,.0f} | {cpu / clock:.2f} |", flush=True)


if __name__ == "__main__":
    main()

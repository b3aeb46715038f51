"""Submitting and polling, with no jobs stored and with 100,000: python -m benchmarks.serving.jobs [--postgresql]

The finished jobs are copies of a real one's row. The two servers take turns.
"""

import contextlib
import secrets
import statistics
import sys
import tempfile
import time
from collections import defaultdict

import sqlalchemy as sa

from alignd.jobs.database import jobs, open_database
from benchmarks.serving.load import BODIES
from tests.deploy.stores import Postgres
from tests.service.harness import Server
from tests.service.jobs import ended, submit

STORED, ROUNDS = 100_000, 300


def start(stack: contextlib.ExitStack, stored: int) -> Server:
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    url = stack.enter_context(Postgres()).url if "--postgresql" in sys.argv else f"sqlite:///{folder}/jobs.sqlite"
    env = {"ALIGND_JOBS_DATABASE": url, "ALIGND_JOBS_STORAGE": folder}
    server = stack.enter_context(Server("--model", "none", "--workers", "1", env=env))
    ended(server, submit(server, "wer", BODIES["wer"]))
    with open_database(sa.make_url(url)).begin() as connection:
        row = connection.execute(sa.select(*(column for column in jobs.c if column.name != "number"))).one()._asdict()
        if copies := [row | dict.fromkeys(["id", "idempotency_key"], secrets.token_hex(16)) for _ in range(stored)]:
            connection.execute(sa.insert(jobs), copies)
    return server


def main() -> None:
    times = defaultdict(list)
    with contextlib.ExitStack() as stack:
        servers = {stored: start(stack, stored) for stored in (0, STORED)}
        for _ in range(ROUNDS):
            for stored, server in servers.items():
                marks = [time.perf_counter()]
                location = submit(server, "wer", BODIES["wer"], idempotency_key=secrets.token_hex(16))
                marks.append(time.perf_counter())
                ended(server, location)
                marks.append(time.perf_counter())
                for path in (location, "/v1/jobs?limit=1"):
                    server.http.get(path).raise_for_status()
                    marks.append(time.perf_counter())
                for name, before, after in zip(("Submit", "Wait", "Poll", "List"), marks, marks[1:], strict=False):
                    times[name, stored].append(1000 * (after - before))
    print(f"| median | none stored | {STORED:,} stored | ratio |\n|---|--:|--:|--:|")
    for name in ("Submit", "Wait", "Poll", "List"):
        empty, full = (statistics.median(times[name, stored]) for stored in (0, STORED))
        print(f"| {name} | {empty:.1f} ms | {full:.1f} ms | {full / empty:.2f} |")


if __name__ == "__main__":
    main()

"""Submits stored jobs, and checks that none is lost while servers are killed."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np

from tests.service.harness import result, wait_for

ASYNC = {"prefer": "respond-async"}


def submit(server, route, body, **headers):
    response = server.post(route, body, headers=ASYNC | {name.replace("_", "-"): v for name, v in headers.items()})
    assert response.status_code == 202, response.text
    assert response.headers["location"] == f"/v1/jobs/{response.json()['id']}"
    return response.headers["location"]


def ended(server, location, **options):
    def look():
        response = server.http.get(location, params={"wait": 5}, **options)
        return response.status_code != 503 and result(response)["finished"] and result(response)

    return wait_for(look, location)


def pair(number):
    """Some are too large for a row, in the request or in the reply, and some are slow enough to be caught running."""
    rng = np.random.default_rng(number)
    length = 20_000 if number % 10 == 0 else 2000 if number % 10 == 1 else 20
    texts = [" ".join(map(str, rng.integers(999, size=length))) for _ in range(2)]
    options = {"include": ["alignment"]} if length == 2000 else {"scoring": "sclite"}
    return json.dumps({"reference": texts[0], "hypothesis": texts[1], **options}).encode()


def submit_all(server, numbers):
    """Returns where the jobs are that the server took. A key lets the caller send the others again."""

    def one(number):
        try:
            response = server.post("wer", pair(number), headers=ASYNC | {"idempotency-key": str(number)})
        except httpx.TransportError:
            return None
        assert response.status_code in (202, 503), response.text
        return response.headers.get("location")

    with ThreadPoolExecutor(4) as threads:
        return {number: place for number, place in zip(numbers, threads.map(one, numbers), strict=True) if place}


def check_all(server, locations, others=()):
    """Each job has the synchronous route's answer, and there are no others."""
    for number, location in locations.items():
        assert ended(server, location)["status"] == "done"
        assert server.http.get(f"{location}/result").content == server.post("wer", pair(number)).content
    page = result(server.http.get("/v1/jobs", params={"limit": 1000}))
    rest = result(server.http.get("/v1/jobs", params={"after": page["next"]}))["jobs"] if page["next"] else []
    assert sorted(f"/v1/jobs/{job['id']}" for job in page["jobs"] + rest) == sorted([*locations.values(), *others])


def kill_while_submitting(server, numbers, locations, kill):
    """Calls `kill` once the server has taken 25 of the jobs."""

    def taken():
        return sum(int(job["id"] not in known) for job in result(server.http.get("/v1/jobs"))["jobs"])

    known = {place.rpartition("/")[2] for place in locations.values()}
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(submit_all, server, [number for number in numbers if number not in locations])
        wait_for(lambda: sending.done() or taken() >= 25, "jobs to arrive")
        kill()
        locations |= sending.result()

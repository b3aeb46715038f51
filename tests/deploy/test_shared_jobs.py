"""Stored jobs for several replicas, with PostgreSQL and a bucket."""

import pytest
from obstore.store import S3Store

from tests.deploy.stores import Postgres, bucket
from tests.service.harness import Server, alignd, padded, refusal, result, wait_for
from tests.service.jobs import ASYNC, check_all, ended, kill_while_submitting, submit, submit_all

QUICK = "--model", "none", "--workers", "1"


def objects(env):
    keys = {"access_key_id": env["AWS_ACCESS_KEY_ID"], "secret_access_key": env["AWS_SECRET_ACCESS_KEY"]}
    store = S3Store("speech", endpoint=env["AWS_ENDPOINT_URL"], client_options={"allow_http": True}, **keys)
    return [each["path"].rpartition("/")[2] for each in store.list("jobs").collect()]


@pytest.mark.parametrize("count", [120, pytest.param(1000, marks=pytest.mark.slow)])
def test_no_job_is_lost_with_a_replica_killed_and_the_database_restarted(tmp_path, count):
    with Postgres() as database, bucket(tmp_path) as env:
        env |= {"ALIGND_JOBS_DATABASE": database.url, "ALIGND_JOBS_LEASE_SECONDS": "2"}
        with Server(*QUICK, env=env, wait=False) as doomed, Server(*QUICK, env=env) as survivor:
            doomed.wait_for_log("ready on")
            with doomed.paused("heavy"), survivor.paused("heavy"):
                cancelled = submit(doomed, "wer", padded(5_000_000))
                assert objects(env) == ["request"] and result(survivor.http.delete(cancelled))["status"] == "cancelled"
                assert objects(env) == []

            locations = submit_all(doomed, range(count // 3))
            with doomed.paused("quick"):  # so that it surely dies with jobs in hand
                kill_while_submitting(doomed, range(2 * count // 3), locations, doomed.process.kill)
            kill_while_submitting(survivor, range(count), locations, database.crash)
            refusal(survivor.post("wer", padded(99), headers=ASYNC), 503, "jobs_unavailable")
            assert survivor.ok("wer", padded(99))["hits"] == 1
            database.start()

            again = submit_all(survivor, range(count))
            assert len(again) == count and locations.items() <= again.items()
            assert ended(survivor, cancelled)["status"] == "cancelled"
            check_all(survivor, again, others=[cancelled])
            wait_for(lambda: 'alignd_jobs{status="running"} 0.0' in survivor.http.get("/metrics").text, "the metric")
            assert "secret-word" not in survivor.log and "Traceback" not in survivor.log


def test_a_database_needs_a_place_for_files():
    done = alignd(
        "serve", "--port", "0", *QUICK, env={"ALIGND_JOBS_DATABASE": "postgresql://a:secret-word@127.0.0.1:1/b"}
    )
    assert done.returncode == 1 and "needs ALIGND_JOBS_STORAGE" in done.stderr and "secret-word" not in done.stderr

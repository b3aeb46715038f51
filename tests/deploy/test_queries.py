"""The chart's alerts and scaling queries, evaluated by Prometheus on made-up series."""

import pytest
import yaml

from tests.deploy.tools import EVERY_OPTION, render, run

# A series' values are for every 15 s of half an hour: "5+2x120" starts at 5 and grows by 2.
HEALTHY = {
    ("up", ""): "1+0x120",
    ("alignd_workers_ready", 'lane="heavy"'): "1+0x120",
    ("alignd_worker_restarts_total", 'lane="heavy"'): "7+0x100 8+0x20",
    ("alignd_requests_total", 'status="200"'): "0+1000x120",
    ("alignd_requests_total", 'status="422"'): "0+200x120",
    ("alignd_requests_total", 'status="429"'): "0+10x120",
    ("alignd_requests_total", 'status="500"'): "0+1x120",
    ("alignd_queue_seconds_bucket", 'le="120.0"'): "0+99x120",
    ("alignd_queue_seconds_bucket", 'le="600.0"'): "0+100x120",
    ("alignd_queue_seconds_bucket", 'le="+Inf"'): "0+100x120",
}
FAULTS = {
    "AligndDown": {("up", ""): "1+0x60 0+0x60"},
    "AligndLaneHasNoWorker": {("alignd_workers_ready", 'lane="heavy"'): "1+0x60 0+0x60"},
    "AligndWorkersRestart": {("alignd_worker_restarts_total", 'lane="heavy"'): "7+0x100 10+0x20"},
    "AligndRequestsFail": {("alignd_requests_total", 'status="500"'): "0+50x120"},
    "AligndQueueIsFull": {("alignd_requests_total", 'status="429"'): "0+100x120"},
    "AligndRequestsWait": {("alignd_queue_seconds_bucket", 'le="120.0"'): "0+80x120"},
}


@pytest.fixture(scope="module")
def objects():
    return render(*EVERY_OPTION)


def series(values, namespace="speech"):
    return [
        {"series": f'{name}{{namespace="{namespace}", job="alignd", {labels}}}', "values": points}
        for (name, labels), points in values.items()
    ]


def expect(folder, rules, cases):
    """A case is the series, a query, and the query's samples at the end."""
    tests = [
        {
            "interval": "15s",
            "input_series": given,
            "promql_expr_test": [{"expr": query, "eval_time": "30m", "exp_samples": samples}],
        }
        for given, query, samples in cases
    ]
    (folder / "rules.yaml").write_text(yaml.safe_dump(rules))
    (folder / "tests.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": tests}))
    assert "SUCCESS" in run("promtool", "test", "rules", folder / "tests.yaml")


def test_each_alert_fires_on_its_own_fault_in_its_own_release(objects, tmp_path):
    rules = objects["PrometheusRule"]["spec"]
    assert [rule["alert"] for rule in rules["groups"][0]["rules"]] == list(FAULTS)
    firing, cases = 'count by (alertname) (ALERTS{alertstate="firing"})', []
    for name, fault in FAULTS.items():
        sample = {"labels": f'{{alertname="{name}"}}', "value": 1}
        cases.append((series(HEALTHY | fault) + series(HEALTHY, "other"), firing, [sample]))
        cases.append((series(HEALTHY) + series(HEALTHY | fault, "other"), firing, []))
    expect(tmp_path, rules, cases)


def test_the_pods_asked_for_follow_queued_plus_running_work(objects, tmp_path):
    triggers = {each["name"]: each["metadata"] for each in objects["ScaledObject"]["spec"]["triggers"]}
    cases = []
    for lane, cells in (("heavy", 2e11), ("quick", 5e7)):
        assert triggers[lane]["threshold"] == "1"
        # Each pod's queued and running work, in pods' worth. The last pod has one very long job.
        for pods, wanted in ([(0, 0)], 0), ([(0.5, 1), (0, 0.25)], 1.75), ([(0, 0), (0, 500)], 2):
            values = {
                (f"alignd_{state}_cost", f'lane="{lane}", pod="{pod}"'): f"{share * cells:.0f}+0x120"
                for pod, shares in enumerate(pods)
                for state, share in zip(("queued", "running"), shares, strict=True)
            }
            given = series(values) + series(values, "other")
            cases.append((given, triggers[lane]["query"], [{"labels": "{}", "value": wanted}]))
    counts = {
        ("alignd_jobs", f'status="{s}", pod="{p}"'): f"{n}+0x120"
        for s, n in (("queued", 30), ("running", 4))
        for p in "ab"
    }
    cases.append((series(counts) + series(counts, "other"), triggers["jobs"]["query"], [{"labels": "{}", "value": 34}]))
    expect(tmp_path, {"groups": []}, cases)

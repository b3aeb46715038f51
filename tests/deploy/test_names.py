"""Whatever the deployment files name, a real server has."""

import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from alignd.settings import Settings
from tests.deploy.tools import DEPLOY, EVERY_OPTION, container_of, render
from tests.service.harness import ROOT, Server

FILES = [*DEPLOY.rglob("*"), *(ROOT / "docker").glob("*"), ROOT / "docs/deployment.md", ROOT / "docs/operations.md"]
TEXT = "\n".join(path.read_text() for path in FILES if path.is_file() and path.name != ".env")
SECRET = {"new": "key-0123", "old": "key-4567"}


@pytest.fixture(scope="module")
def objects():
    return render(*EVERY_OPTION, "--set", "gpus=0,env.ALIGND_MODEL=none,env.ALIGND_WORKERS=1")


@pytest.fixture(scope="module")
def pod(objects):
    """A server with the variables that the kubelet would give it."""
    env = {}
    for each in container_of(objects["Deployment"])["env"]:
        value = each["value"] if "value" in each else SECRET[each["valueFrom"]["secretKeyRef"]["key"]]
        env[each["name"]] = re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], value)
    with Server(env=env) as server:
        yield server


def bearing(key):
    return {"authorization": f"Bearer {key}"}


def test_every_setting_exists():
    sources = "".join(path.read_text() for folder in ("ops", "service") for path in (ROOT / folder).rglob("*.py"))
    known = {f"ALIGND_{name.upper()}" for name in Settings.model_fields}
    known |= set(re.findall(r'(?:environ\.get\(|envvar=)"(ALIGND_\w+)"', sources))
    named = set(re.findall(r"\bALIGND_[A-Z_]+", TEXT))
    assert {"ALIGND_API_KEY", "ALIGND_COMPILE"} <= named <= known


def test_the_probes_need_no_key_and_each_key_works(objects, pod):
    container = container_of(objects["Deployment"])
    assert container["ports"] == [{"name": "http", "containerPort": Settings.model_fields["port"].default}]
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert pod.http.get(container[probe]["httpGet"]["path"]).status_code == 200
    assert pod.http.get("/v1/info").status_code == 401
    for key in SECRET.values():
        assert pod.http.get("/v1/info", headers=bearing(key)).json()["limits"]["max_upload_bytes"] == 4 << 30


def test_every_metric_and_label_is_in_a_scrape(objects, pod):
    (endpoint,) = objects["ServiceMonitor"]["spec"]["endpoints"]
    headers = bearing(SECRET[endpoint["authorization"]["credentials"]["key"]])
    assert pod.post("wer", {"reference": "a", "hypothesis": "a"}, headers=headers).status_code == 200
    labels = {}
    for family in text_string_to_metric_families(pod.http.get(endpoint["path"], headers=headers).text):
        for sample in family.samples:
            for name in (family.name, sample.name):
                labels.setdefault(name, {"job", "namespace"}).update(sample.labels)
    named = re.findall(r"\b(alignd_(?!ops\b)[a-z_]+)(?:\{([^{}]*)\})?", TEXT + str(objects))
    assert {"alignd_queued_cost", "alignd_running_cost", "alignd_requests_total"} <= dict(named).keys() <= labels.keys()
    for name, selector in named:
        assert set(re.findall(r"(\w+)[=!]", selector)) <= labels[name], name

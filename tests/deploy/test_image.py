"""The built images, each as its own user, on a read-only root and with no network. docker/check.sh runs this."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from alignd import Client
from alignd_ops.jit import isa
from tests.cuda import emulator
from tests.deploy.container import Image, first_process
from tests.deploy.jobs import QUICK_CHECKS, check_audio
from tests.deploy.tools import EVERY_OPTION, container_of, render
from tests.service.harness import PATIENCE, ROOT, wait_for

pytestmark = pytest.mark.image
URL = "http://127.0.0.1:8000"
LOAD_CUDA = """
import json, torch
from alignd_ops import jit
from alignd_ops.jit import cuda
jit.load()
((path, targets),) = cuda.cached().items()
assert all(cuda.library_for([target[:2]]) == path for target in targets)
torch.ops.load_library(str(path))
names = [name for name in torch._C._dispatch_get_all_op_names() if name.startswith("alignd::")]
on_cuda = [name for name in names if torch._C._dispatch_has_kernel_for_dispatch_key(name, "CUDA")]
print(json.dumps([name.removeprefix("alignd::") for name in on_cuda]))
"""


@pytest.fixture(scope="module", params=["cpu", "gpu"])
def image(request, tmp_path_factory):
    image = Image(f"alignd:{request.param}", tmp_path_factory.mktemp("image"))
    yield image
    image.close()


only_for_cuda = pytest.mark.parametrize("image", ["gpu"], indirect=True)


def alignd(image, *arguments, **env):
    return image.run(*image.config["Entrypoint"], *arguments, **env)


def test_it_serves_the_three_jobs_and_drains(image):
    kind, *health_check = image.config["Healthcheck"]["Test"]
    assert kind == "CMD" and image.run(*health_check)[0] == 1
    command = *image.config["Entrypoint"], *image.config["Cmd"]
    with (
        image.start(*command, ALIGND_DEVICE="cpu", ALIGND_API_KEY="key", ALIGND_STUCK_SECONDS=600) as container,
        Client(URL, api_key="key", retries=0) as client,
        ThreadPoolExecutor(1) as threads,
    ):
        wait_for(lambda: "ready on" in container.log() or container.poll() is not None, "the server")
        assert image.run(*health_check) == (0, ""), container.log()
        for seed, check in enumerate(QUICK_CHECKS):
            check(client, seed)
        check_audio(client)
        with httpx.Client(base_url=URL, headers={"authorization": "Bearer key"}, trust_env=False, timeout=99) as http:
            pair = {"reference": "a b", "hypothesis": "a"}
            job = http.post("/v1/wer", json=pair, headers={"prefer": "respond-async"}).headers["location"]
            assert http.get(f"{job}?wait=60").json()["status"] == "done"
            assert http.get(f"{job}/result").json()["error_rate"] == 0.5
        assert all(each.available for each in client.info().languages if each.tag in ("de", "ja", "pl"))
        # A body of this size waits in a file.
        assert client.wer(["a b c d"] * 200_000, ["a b c"] * 200_000).error_rate == 0.25
        assert all(httpx.get(URL + path, trust_env=False).status_code == 200 for path in ("/", "/docs"))
        first = first_process(container)
        processes = [first, *first.children(recursive=True)]
        assert {uid for process in processes for uid in process.uids()} == {10001}

        workers = [process for process in processes if "alignd.pool.worker" in process.cmdline()]
        for worker in workers:
            worker.suspend()
        accepted = threads.submit(check_audio, client)
        try:
            wait_for(lambda: client.info().queue.requests == 1, "the request")
            first.terminate()
            wait_for(lambda: "shutting down once 1 requests" in container.log(), "the signal to arrive")
            status, said = image.run(*health_check)
            assert status == 1 and "draining" in said
        finally:
            for worker in workers:
                worker.resume()
        assert accepted.result() and container.wait(PATIENCE) == 0
    assert not re.search("compiling|downloading|Traceback|Warning|WARNING", container.log()), container.log()


def test_it_does_not_serve_without_a_key(image):
    status, said = alignd(image, "serve")
    assert status == 1 and "ALIGND_ALLOW_WITHOUT_KEY=true" in said


def test_the_root_is_read_only_and_has_no_compiler(image):
    assert (image.root / "models/volume").stat().st_mode & 0o777 == 0o777
    status, said = image.run("touch", "/var/tmp/file")
    assert status == 1 and "Read-only file system" in said
    compiler = re.compile(r"(\w+-linux-gnu-)?(cc|gcc|[gc]\+\+|cc1|cc1plus|clang|nvcc|cicc|ptxas|as|ld)(-\d+)?")
    assert not [path for path in image.root.rglob("*") if compiler.fullmatch(path.name) and path.is_file()]


def test_it_has_every_level_and_says_so_if_one_is_missing(image):
    built = {path.name.split("-")[1] for path in image.root.glob("opt/kernels/cpu-*.so")}
    assert built == {level.name for level in isa.levels()}
    for level in isa.host_levels():
        status, said = alignd(image, "doctor", ALIGND_ISA=level.name, ALIGND_DEVICE="cpu")
        assert status == 0 and re.search(rf"ok +kernels +{level.name}", said) and re.search("ok +models", said), said
    status, said = alignd(image, "serve", ALIGND_CACHE_DIR="/tmp", ALIGND_DEVICE="cpu", ALIGND_API_KEY="key")
    assert status == 1 and "is missing, and ALIGND_COMPILE switches compiling off" in said and "Traceback" not in said


def test_the_charts_corpus_job_runs_as_any_user(image):
    for name in "abcd":
        for suffix in ("wav", "txt"):
            shutil.copy(ROOT / f"examples/sample.{suffix}", image.data / f"{name}.{suffix}")
    corpus = {"source": "/mnt", "output": "/mnt/aligned", "shards": 2}
    job = container_of(render(*EVERY_OPTION, "--set-json", json.dumps({"corpus": corpus}))["Job"])
    for index in range(2):
        env = {"JOB_COMPLETION_INDEX": index, "ALIGND_DEVICE": "cpu"}
        status, said = image.run(*job["command"], *job["args"], user="4321:4321", **env)
        assert status == 0, said
    reports = [(image.data / f"aligned/report-{shard}-of-2.jsonl").read_text() for shard in (1, 2)]
    rows = [json.loads(line) for report in reports for line in report.splitlines()]
    assert sorted((row["id"], row["status"]) for row in rows) == [(name, "ok") for name in "abcd"]


@only_for_cuda
def test_the_cuda_library_loads(image):
    status, said = image.run("python", "-c", LOAD_CUDA)
    assert status == 0 and set(json.loads(said)) >= set(emulator.CUDA_OPS), said


@only_for_cuda
def test_it_does_not_start_without_a_device(image):
    status, said = alignd(image, "serve", ALIGND_API_KEY="key")
    assert status == 1 and "the visible GPUs are none" in said

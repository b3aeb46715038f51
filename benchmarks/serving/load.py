"""Load from wrk."""

import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tests.service.harness import encoded

_rng = np.random.default_rng(0)
BODIES: dict[str, dict[str, Any]] = {
    "align": {
        "emissions": encoded(_rng.standard_normal((500, 32), np.float32)),
        "targets": _rng.integers(1, 32, 150).tolist(),
    },
    "wer": {
        "reference": "the quick brown fox jumps over the lazy dog",
        "hypothesis": "the quick brown box jumps over a dog",
    },
}
_SCRIPT = """wrk.method, wrk.body, wrk.headers["Content-Type"] = "POST", [==[%s]==], "application/json"
done = function(all, latency)
  print("figures", all.requests, all.errors.status, all.duration, latency:percentile(50))
end"""


class Load(NamedTuple):
    good_per_second: float
    refused: int
    median_ms: float


def run_wrk(url: str, job: str, connections: int, seconds: int) -> Load:
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "post.lua")).write_text(_SCRIPT % json.dumps(BODIES[job]))
        command = [
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{seconds}s",
            "--timeout",
            "30s",
            "-s",
            script,
            f"{url}/v1/{job}",
        ]
        printed = subprocess.check_output(command, text=True)
    count, refused, microseconds, median = map(float, re.search(r"figures(.*)", printed)[1].split())
    return Load((count - refused) / microseconds * 1e6, int(refused), median / 1000)

"""The dry run of `make gpu-check`, on the CPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from benchmarks import gpu_aligner, gpu_check

ROOT = Path(__file__).parents[2]
# What the service needs, and a GPU machine need not have.
ABSENT = ["alignd", "av", "fastapi", "httpx", "jiwer", "orjson", "pydantic", "rapidfuzz", "transformers", "uvicorn"]


def write_sanitizer(folder, body):
    script = folder / "compute-sanitizer"
    script.write_text(f"#!/bin/sh\n{body}\n")
    script.chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


@pytest.mark.builds
def test_the_dry_run_needs_only_torch_numpy_and_pytest(tmp_path):
    for name in ABSENT:
        (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    path = write_sanitizer(tmp_path, 'while [ "${1#--}" != "$1" ]; do shift; done\nexec "$@"')
    environment = {**os.environ, "PATH": path, "PYTHONPATH": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = ["make", "gpu-check", f"PYTHON={sys.executable}", "ARGS=--dry-run"]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    summary = done.stdout.rpartition("Summary")[2]
    for step in ("build", "self-check", "op tests", "ratios", "memcheck", "racecheck", "synccheck"):
        assert f"{step}: passed" in summary
    assert "Aligner: skipped: Aligner cannot run here: it needs the module transformers" in summary
    rows = [line.split(" | ") for line in done.stdout.splitlines() if "torch ctc_loss, native" in line]
    assert sorted(int(row[1]) for row in rows) == [1, 1, 32, 32, 64, 64, 256, 256]
    assert all(float(row[5].removesuffix("x")) > 0 for row in rows)


@pytest.mark.builds
def test_the_dry_run_of_the_aligner_checks_and_times_it(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["gpu_aligner", "--dry-run"])
    gpu_aligner.main()
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines() if " s | " in line]
    assert [row[1] for row in rows] == ["thorough", "thorough", "fast"] * 2
    assert all(int(row[3].replace(",", "")) for row in rows)


@pytest.mark.parametrize(
    ("body", "seconds", "outcome"),
    [
        ("echo '========= ERROR SUMMARY: 1 error'; exit 1", 60, "FAILED"),
        ("echo '========= Error: Device not supported'; exit 1", 60, "skipped"),
        ("sleep 600", 0.1, "FAILED: out of time"),
    ],
)
def test_what_a_sanitizer_says_decides_its_step(tmp_path, monkeypatch, body, seconds, outcome):
    monkeypatch.setenv("PATH", write_sanitizer(tmp_path, body))
    assert gpu_check.sanitize("memcheck", "cpu", seconds).startswith(outcome)


def test_a_failed_step_fails_the_check(monkeypatch, capsys):
    monkeypatch.setattr(gpu_check, "run", lambda command, *_: ("FAILED" if "pytest" in command else "passed", ""))
    assert gpu_check.main(["--dry-run"]) == 1
    assert "op tests: FAILED" in capsys.readouterr().out


def test_without_a_gpu_it_says_so(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert gpu_check.main([]) == 1
    assert "sees no GPU" in capsys.readouterr().out

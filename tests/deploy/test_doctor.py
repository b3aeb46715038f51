"""What `alignd doctor` says where compiling is switched off, as it is in the images."""

import re

import pytest
import typer

from alignd.cli.doctor import doctor
from alignd.pool import gpus
from alignd_ops import jit
from alignd_ops.jit import cache, cpu, cuda, cuda_targets, isa


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A cache with the CPU library."""
    jit.load()
    library = cpu.library(isa.chosen_level())
    (tmp_path / library.name).symlink_to(library)
    for name, value in {"CACHE_DIR": tmp_path, "COMPILE": "false", "MODEL": "none", "DEVICE": "cpu"}.items():
        monkeypatch.setenv(f"ALIGND_{name}", str(value))
    return tmp_path


def examine(capsys):
    with pytest.raises(typer.Exit) as ended:
        doctor()
    lines = re.findall(r"^(\w+) +(\w+) +(.*)", capsys.readouterr().out, re.MULTILINE)
    return ended.value.exit_code, {name: f"{verdict}: {finding}" for verdict, name, finding in lines}


def test_a_missing_cpu_library_is_fatal(folder, capsys):
    status, found = examine(capsys)
    assert status == 0 and found["kernels"].startswith("ok")
    assert found["compiler"] == found["nvcc"] == "note: not used, since ALIGND_COMPILE switches compiling off"
    next(folder.iterdir()).unlink()
    status, found = examine(capsys)
    assert status == 1 and re.match("missing: .* is missing, and ALIGND_COMPILE", found["kernels"])


def test_a_damaged_cpu_library_is_reported(folder, monkeypatch, capsys):
    next(folder.iterdir()).with_suffix(".sha256").write_text("0" * 64)
    status, found = examine(capsys)
    assert status == 1 and re.match("missing: .* is damaged, and ALIGND_COMPILE", found["kernels"])
    monkeypatch.setenv("ALIGND_COMPILE", "true")
    assert examine(capsys)[1]["kernels"].startswith("note: damaged; `alignd build`")


@pytest.mark.parametrize(
    ("device", "gpu", "compiling", "expected"),
    [
        ("cpu", (8, 6), "false", "note: built for 8.0, and no GPU is in use"),
        ("cuda", (8, 6), "false", r"ok: .*-8.0.so"),
        ("cuda", (9, 0), "false", "missing: no CUDA library .* covers compute capability 9.0"),
        ("auto", (9, 0), "false", "note: the CPU kernels will serve, since no CUDA library"),
        ("cuda", (9, 0), "true", "note: not built for these GPUs yet"),
    ],
)
def test_the_cuda_library_is_held_against_the_gpus(folder, monkeypatch, capsys, device, gpu, compiling, expected):
    cache.library_path(cuda.key(cuda_targets.parse("8.0"))).touch()
    monkeypatch.setenv("ALIGND_DEVICE", device)
    monkeypatch.setenv("ALIGND_COMPILE", compiling)
    monkeypatch.setattr(gpus, "count_gpus", lambda: 1)
    monkeypatch.setattr(cuda_targets, "present", lambda: {gpu})
    assert re.match(expected, examine(capsys)[1]["CUDA"])

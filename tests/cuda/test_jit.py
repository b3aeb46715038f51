"""The choice of architectures, of a cached library and of nvcc. A script stands in for nvcc."""

import os
import shlex
import shutil
import sys

import pytest
import torch

from alignd_ops import BuildError, jit
from alignd_ops.jit import cache, cuda, cuda_targets, loader, objects, sources, toolchain
from alignd_ops.jit.cuda_targets import Target


def write_nvcc(folder, version="13.0"):
    """It notes its arguments in `calls` beside it, and writes an empty output."""
    folder.mkdir(parents=True)
    script = folder / "nvcc"
    script.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo "Cuda compilation tools, release {version}, V{version}.1" && exit\n'
        f'echo "$@" >> {folder}/calls\nfor last; do :; done\n: > "$last"\n'
    )
    script.chmod(0o755)
    return script


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """No nvcc anywhere, an empty cache, and a torch that seems built with CUDA."""
    jit.load()
    objects.find_ninja()  # while its package can be seen
    monkeypatch.setenv("CXX", shlex.join(shutil.which(word) or word for word in toolchain.find_compiler()))
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setenv("ALIGND_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("CUDA_HOME", "TORCH_CUDA_ARCH_LIST"):
        monkeypatch.delenv(name, raising=False)
    hidden = [folder for folder in sys.path if not os.path.isdir(os.path.join(folder, "nvidia"))]
    monkeypatch.setattr(sys, "path", [*hidden, str(tmp_path / "site")])
    monkeypatch.setattr(toolchain, "TORCH_DIR", tmp_path / "torch")
    (tmp_path / "torch" / "lib").mkdir(parents=True)
    (tmp_path / "torch" / "lib" / "libtorch_cuda.so").touch()
    return tmp_path


def put_in_cache(architectures):
    path = cache.library_path(cuda.key(cuda_targets.parse(architectures)))
    path.parent.mkdir(exist_ok=True)
    path.touch()
    return path


def test_architecture_lists():
    assert cuda_targets.parse(" 9.0a;8.6+PTX 12.0,8.6;") == [Target(8, 6, True), Target(9, 0), Target(12, 0)]
    for text in ("", "Ampere", "86", "8.6+ptx"):
        with pytest.raises(BuildError, match="is not a GPU architecture"):
            cuda_targets.parse(text)


@pytest.mark.parametrize(
    ("architectures", "gpus", "covered"),
    [
        ("8.0", [(8, 0), (8, 9)], True),
        ("8.6", [(8, 0)], False),
        ("8.6", [(9, 0)], False),
        ("8.6+PTX", [(12, 1)], True),
        ("8.6+PTX", [(7, 5)], False),
        ("7.5 9.0", [(7, 5), (8, 0)], False),
        (cuda_targets.DEFAULT_LIST, [(7, 5), (8, 9), (9, 0), (10, 3), (12, 1), (13, 0)], True),
    ],
)
def test_a_prebuilt_library_is_used_if_it_covers_the_gpus(bare, architectures, gpus, covered):
    path = put_in_cache(architectures)
    if covered:
        assert cuda.library_for(gpus) == path
    else:
        with pytest.raises(BuildError, match="need nvcc"):
            cuda.library_for(gpus)


def test_machine_code_is_preferred_to_ptx(bare):
    portable, native = put_in_cache("7.5+PTX"), put_in_cache("9.0")
    shutil.copy(native, native.with_stem(f"{native.stem} (copy)"))
    assert (cuda.prebuilt([(9, 0)]), cuda.prebuilt([(8, 0)])) == (native, portable)


def test_with_compiling_off_a_gpu_that_no_library_covers_is_named(bare, monkeypatch):
    calls = write_nvcc(bare / "path").with_name("calls")
    monkeypatch.setenv("ALIGND_COMPILE", "false")
    with pytest.raises(BuildError, match=r"covers compute capability 9.0 \(it has none\), and ALIGND_COMPILE"):
        cuda.library_for([(9, 0)])
    path = put_in_cache("8.0 9.0+PTX")
    assert cuda.library_for([(8, 9), (12, 0)]) == path
    with pytest.raises(BuildError, match=r"it has only 8.0 9.0\+PTX.*TORCH_CUDA_ARCH_LIST='7.5 8.0' alignd build"):
        cuda.library_for([(8, 0), (7, 5)])
    assert not calls.exists()


def test_a_library_from_other_sources_is_not_used(bare, monkeypatch):
    put_in_cache("9.0")
    copy = shutil.copytree(sources.source_dir(), bare / "csrc")
    monkeypatch.setattr(sources, "source_dir", lambda: copy)
    assert cuda.prebuilt([(9, 0)])
    (copy / "cuda" / "sweep.cuh").write_text("")
    assert cuda.prebuilt([(9, 0)]) is None


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        (None, ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120,compute_120"]),
        ("8.9;9.0+PTX", ["sm_89", "sm_90,compute_90"]),
    ],
)
def test_ahead_of_time_builds_once_for_the_listed_architectures(bare, monkeypatch, listed, expected):
    calls = write_nvcc(bare / "path").with_name("calls")
    if listed:
        monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", listed)
    path = jit.build_cuda()
    first = calls.read_text()
    assert [word.partition("code=[")[2][:-1] for word in first.splitlines()[0].split() if "code=[" in word] == expected
    assert jit.build_cuda() == cuda.library_for([(9, 0)]) == path
    assert calls.read_text() == first


def test_first_use_builds_for_the_gpus_present_and_loads_once(bare, monkeypatch):
    write_nvcc(bare / "path")
    loaded = []
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "7.5")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "get_device_capability", [(9, 0), (8, 6), (9, 0)].__getitem__)
    monkeypatch.setattr(loader, "_cuda_library", None)
    monkeypatch.setattr(loader, "_load_library", loaded.append)
    assert jit.load_cuda().name.endswith("-8.6_9.0.so")
    assert [jit.load_cuda()] == loaded


def test_loading_needs_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(loader, "_cuda_library", None)
    with pytest.raises(BuildError, match="torch sees no GPU"):
        jit.load_cuda()


def test_building_needs_a_cuda_build_of_torch(bare):
    (bare / "torch" / "lib" / "libtorch_cuda.so").unlink()
    with pytest.raises(BuildError, match="was built without CUDA"):
        jit.build_cuda()


def test_the_extra_comes_before_cuda_home_and_that_before_path(bare, monkeypatch):
    on_path = write_nvcc(bare / "path", "12.4")
    assert jit.find_nvcc() == (on_path, "12.4", "PATH")
    in_home = write_nvcc(bare / "home" / "bin", "12.8")
    monkeypatch.setenv("CUDA_HOME", str(bare / "home"))
    assert jit.find_nvcc() == (in_home, "12.8", "CUDA_HOME")
    in_extra = write_nvcc(bare / "site" / "nvidia" / "cu13" / "bin")
    assert str(jit.find_nvcc()) == f"nvcc 13.0 at {in_extra} (from the cuda extra)"


def test_a_missing_nvcc_says_what_to_install(bare, monkeypatch):
    with pytest.raises(BuildError, match=r"none was found.*`cuda` extra.*CUDA_HOME"):
        jit.find_nvcc()
    write_nvcc(bare / "path", "11.8")
    monkeypatch.setenv("CUDA_HOME", str(bare / "nowhere"))
    with pytest.raises(BuildError, match=r"CUDA_HOME\) does not run and .*PATH\) is version 11.8.*`cuda` extra"):
        jit.find_nvcc()

"""The CUDA library: the kernels for a list of GPU architectures."""

import contextlib
import logging
import re
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

import torch

from alignd_ops.jit import cache, cuda_targets, objects, toolchain
from alignd_ops.jit.cuda_targets import Capability, Target
from alignd_ops.jit.cuda_toolkit import Nvcc, find_nvcc
from alignd_ops.jit.errors import BuildError
from alignd_ops.jit.sources import TORCH_ABI_FLAG, cache_key, source_dir, source_files

_log = logging.getLogger("alignd_ops")

# Never --use_fast_math, since infinities matter.
FLAGS = (
    "-std=c++20",
    "-O3",
    "--expt-relaxed-constexpr",
    "-Xcompiler=-fPIC,-fvisibility=hidden",
    "-DUSE_CUDA",
    TORCH_ABI_FLAG,
)


def build_cuda(architectures: str | None = None) -> Path:
    """Builds the CUDA library ahead of time, unless it is in the cache, and returns its path. It needs no GPU.

    `architectures` has the form of TORCH_CUDA_ARCH_LIST, which is also its default.
    """
    return _library(cuda_targets.listed() if architectures is None else cuda_targets.parse(architectures))


def library_for(gpus: Collection[Capability]) -> Path:
    """A library that runs on all these GPUs: any in the cache, or else one built just for them."""
    if path := prebuilt(gpus):
        return path
    wanted = sorted(Target(*gpu) for gpu in gpus)
    if not cache.may_compile():
        names = " ".join(map(str, wanted))
        others = " and ".join(" ".join(map(str, targets)) for targets in cached().values())
        raise BuildError(
            f"no CUDA library in {cache.cache_dir()} covers compute capability {names} (it has "
            f"{f'only {others}' if others else 'none'}), and ALIGND_COMPILE switches compiling off. Build one with "
            f"ALIGND_COMPILE=true TORCH_CUDA_ARCH_LIST='{names}' alignd build --cuda"
        )
    return _library(wanted)


def cached() -> dict[Path, list[Target]]:
    """The intact libraries in the cache that were built from these sources."""
    prefix, found = _prefix(), {}
    for path in sorted(filter(cache.is_intact, cache.cache_dir().glob(f"{prefix}*.so"))):
        with contextlib.suppress(BuildError):
            found[path] = cuda_targets.parse(path.stem.removeprefix(prefix).replace("_", " "))
    return found


def prebuilt(gpus: Collection[Capability]) -> Path | None:
    """Among those that would do, one that leaves the driver the least to compile."""
    choices = [
        (sum(not any(target.runs_natively_on(gpu) for target in targets) for gpu in gpus), path)
        for path, targets in cached().items()
        if cuda_targets.cover(targets, gpus)
    ]
    return min(choices)[1] if choices else None


def key(targets: list[Target]) -> str:
    """Ends with the architectures, so that a library's name tells which GPUs it covers."""
    return _prefix() + "_".join(map(str, targets))


def compile_commands(
    nvcc: Nvcc, targets: list[Target], folder: Path, sources: Sequence[Path] = (), flags: Sequence[str] = ()
) -> list[list[str]]:
    """One for each source, by default our own, ending with the object file that it writes."""
    includes = [f"-I{source_dir()}", "-isystem", str(toolchain.TORCH_DIR / "include")]
    command = [*_driver(nvcc, targets), *FLAGS, *flags, *includes]
    sources = sources or source_files("cuda/*.cu", "bindings/cuda_*.cpp")
    return [[*command, "-c", str(source), "-o", str(folder / f"{source.stem}.o")] for source in sources]


def _prefix() -> str:
    return cache_key("cuda", source_files("common/*.h", "cuda/*", "bindings/*.h", "bindings/cuda_*.cpp"), FLAGS) + "-"


def _library(targets: list[Target]) -> Path:
    return cache.get_or_build(key(targets), lambda folder: build(targets, folder), lambda: key(targets))


def _driver(nvcc: Nvcc, targets: list[Target]) -> list[str]:
    # nvcc takes a single program, where CXX may be "ccache g++" or have flags.
    programs = [word for word in toolchain.find_compiler() if shutil.which(word)]
    return [str(nvcc.path), "-ccbin", programs[-1], *(target.flag for target in targets)]


def build(targets: list[Target], folder: Path, sources: Sequence[Path] = (), flags: Sequence[str] = ()) -> Path:
    """Makes a library in `folder`, of our kernels or of other sources, with more flags for nvcc."""
    if not (toolchain.TORCH_DIR / "lib" / "libtorch_cuda.so").is_file():
        raise BuildError(
            f"torch {torch.__version__} was built without CUDA, so the CUDA kernels cannot link to it. Install a CUDA "
            "build of torch; on Linux, the one on PyPI is."
        )
    nvcc = find_nvcc()
    _log.info("compiling the CUDA kernels for %s with %s; this happens once", ", ".join(map(str, targets)), nvcc)
    commands = compile_commands(nvcc, targets, folder, sources, flags)
    if sources:  # a user's op is one file, which leaves nothing to reuse
        toolchain.run_all(commands)
    else:
        versions = toolchain.version([str(nvcc.path)]) + toolchain.version(toolchain.find_compiler())
        objects.compile_all(commands, versions, folder)
    built = folder / "library.so"
    outputs, libraries = [command[-1] for command in commands], toolchain.link_flags("torch_cpu", "torch_cuda")
    # The runtime is linked in and kept private, so it cannot clash with the version that torch brings.
    link = [*_driver(nvcc, targets), *outputs, "--cudart=static", "-Xlinker=--exclude-libs=ALL", *flags, *libraries]
    # nvcc looks for it in lib64, where PyPI has lib. Only nvcc knows its toolkit's folder, if it is behind a script.
    toolkits = re.findall(r"^#\$ TOP=(.+)$", toolchain.run([*link, "--dryrun", "-o", str(built)]), re.MULTILINE)
    toolchain.run([*link, *(f"-L{toolkit}/lib" for toolkit in toolkits), "-o", str(built)])
    return built

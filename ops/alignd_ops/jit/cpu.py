"""The CPU library: the kernels at one instruction set level."""

import logging
import os
import shlex
from pathlib import Path

from alignd_ops.jit import cache, objects, toolchain
from alignd_ops.jit.isa import Level
from alignd_ops.jit.sources import TORCH_ABI_FLAG, cache_key, source_dir, source_files

_log = logging.getLogger("alignd_ops")

# Never -march=native, since caches travel, and never -ffast-math, since infinities matter.
COMMON_FLAGS = ("-std=c++20", "-fPIC", "-fvisibility=hidden", "-Wno-psabi", "-ffp-contract=fast", TORCH_ABI_FLAG)


def extra_flags() -> list[str]:
    return shlex.split(os.environ.get("ALIGND_CXXFLAGS", ""))


def key(level: Level) -> str:
    files = source_files("common/*.h", "cpu/*.h", "cpu/*.cpp", "bindings/*.h", "bindings/*.cpp")
    return cache_key(f"cpu-{level.name}", files, [*COMMON_FLAGS, *level.flags, *extra_flags()])


def library(level: Level) -> Path:
    """The path of the library, which is built if need be."""
    return cache.get_or_build(key(level), lambda folder: _build(level, folder), lambda: key(level))


def _build(level: Level, folder: Path) -> Path:
    compiler = toolchain.find_compiler()
    _log.info("compiling the CPU kernels for %s; this happens once", level.name)
    includes = [f"-I{source_dir()}", "-isystem", str(toolchain.TORCH_DIR / "include")]
    commands, outputs = [], []
    for source in source_files("cpu/*.cpp", "bindings/cpu_*.cpp"):
        optimise = "-O3" if source.parent.name == "cpu" else "-O2"
        outputs.append(str(folder / f"{source.stem}.o"))
        flags = [*COMMON_FLAGS, optimise, *level.flags, *extra_flags(), *includes]
        commands.append([*compiler, *flags, "-c", str(source), "-o", outputs[-1]])
    objects.compile_all(commands, toolchain.version(compiler), folder)
    built = folder / "library.so"
    toolchain.run([*compiler, *outputs, *extra_flags(), *toolchain.link_flags("torch_cpu"), "-o", str(built)])
    return built

"""The instruction set levels, and which of them this CPU can run."""

import os
import platform
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from alignd_ops.jit.errors import BuildError


@dataclass(frozen=True)
class Level:
    name: str
    features: tuple[str, ...] = ()
    extra_flags: tuple[str, ...] = ()

    @property
    def flags(self) -> tuple[str, ...]:
        return (*(f"-m{feature.removesuffix('1')}" for feature in self.features), *self.extra_flags)


_AVX2 = ("avx2", "fma", "bmi1", "bmi2", "f16c")
_AVX512 = (*_AVX2, "avx512f", "avx512dq", "avx512bw", "avx512vl")
_BASELINE = Level("baseline")


def levels() -> tuple[Level, ...]:
    """Every level of this architecture, fastest first."""
    machine = platform.machine().lower()
    if machine in ("x86_64", "amd64"):
        return Level("avx512", _AVX512, ("-mprefer-vector-width=512",)), Level("avx2", _AVX2), _BASELINE
    if machine in ("aarch64", "arm64"):
        return Level("neon"), _BASELINE
    return (_BASELINE,)


def host_levels() -> tuple[Level, ...]:
    """The levels that this CPU can run, fastest first."""
    features = host_features()
    return tuple(level for level in levels() if features.issuperset(level.features))


def named_level(name: str) -> Level:
    for level in levels():
        if level.name == name.strip().lower():
            return level
    raise BuildError(f"unknown instruction set level {name!r}; choose from {_names(levels())}")


def chosen_level() -> Level:
    """The fastest level, unless ALIGND_ISA names another."""
    usable = host_levels()
    name = os.environ.get("ALIGND_ISA", "").strip()
    if not name:
        return usable[0]
    level = named_level(name)
    if level not in usable:
        raise BuildError(f"ALIGND_ISA is {name}, which this CPU cannot run; it has {_names(usable)}")
    return level


def _names(some: tuple[Level, ...]) -> str:
    return ", ".join(level.name for level in some)


def host_features() -> set[str]:
    try:
        if sys.platform == "darwin":
            listing = subprocess.run(["/usr/sbin/sysctl", "machdep.cpu"], capture_output=True, text=True).stdout
            return set(listing.lower().split())
        with Path("/proc/cpuinfo").open() as lines:
            return next((set(line.split()) for line in lines if line.startswith("flags")), set())
    except OSError:
        return set()

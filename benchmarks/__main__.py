"""Describes the machine, times a cold build, and runs `measure` for the best level and for AVX2."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

from alignd_ops.jit import cpu, isa, toolchain


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())


def main() -> None:
    compiler = toolchain.run([*toolchain.find_compiler(), "--version"]).splitlines()[0]
    packages = [f"{name} {version(name)}" for name in ("torch", "torchaudio", "jiwer", "rapidfuzz", "returnn")]
    print(f"{processor()}, {os.cpu_count()} CPUs, load average {os.getloadavg()[0]:.2f}")
    print(", ".join([f"Python {platform.python_version()}", compiler, *packages]))
    best = isa.chosen_level()
    # A process can load only one level.
    for level in [best] if best.name != "avx512" else [best, isa.named_level("avx2")]:
        with tempfile.TemporaryDirectory() as cache:
            os.environ.update(ALIGND_CACHE_DIR=cache, ALIGND_ISA=level.name)
            start = time.perf_counter()
            cpu.library(level)
            print(f"\nCold build for {level.name}: {time.perf_counter() - start:.1f} s", flush=True)
            subprocess.run([sys.executable, "-m", "benchmarks.measure", *sys.argv[1:]], check=True)


if __name__ == "__main__":
    main()

"""Finds the C++ compiler and runs it."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from alignd_ops.jit.errors import BuildError

_INSTALL = (
    "Install g++ 11 or newer (Debian and Ubuntu: `apt install g++`; Fedora: `dnf install gcc-c++`; "
    "conda: `conda install -c conda-forge cxx-compiler`; macOS: `xcode-select --install`), or set CXX to a "
    "C++20 compiler."
)
_PROBE = "#include <bit>\n#include <span>\nauto f = []<class T>(T) { return std::bit_ceil(1u); };\n"
_MOST_JOBS = 8

TORCH_DIR = Path(torch.__file__).parent


def find_compiler() -> list[str]:
    """The command that compiles C++20."""
    chosen = shlex.split(os.environ.get("CXX", ""))
    candidates = [chosen] if chosen else [["g++"], ["c++"], ["clang++"]]
    found = [command for command in candidates if shutil.which(command[0])]
    if not found:
        missing = f"CXX is {chosen[0]}, which was not found" if chosen else "no C++ compiler was found"
        raise BuildError(f"alignd compiles its kernels on first use, but {missing}. {_INSTALL}")
    for command in found:
        try:
            run([*command, "-std=c++20", "-fsyntax-only", "-x", "c++", "-"], _PROBE)
        except BuildError:
            continue
        return command
    raise BuildError(f"{shlex.join(found[0])} cannot compile C++20. {_INSTALL}")


def version(compiler: Sequence[str]) -> str:
    return run([*compiler, "--version"])


def link_flags(*libraries: str) -> list[str]:
    """Torch is already in the process when a library loads, so no search path is stored and caches can travel."""
    names = [f"-l{name}" for name in libraries]
    return ["-shared", f"-L{TORCH_DIR / 'lib'}", *names]


def run(command: Sequence[str], source: str = "") -> str:
    """Runs a tool and returns all that it printed."""
    # A preloaded sanitizer is meant for this process, and would slow the compiler down or fail it.
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    try:
        done = subprocess.run(
            command,
            input=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            env=environment,
        )
    except OSError as error:
        raise BuildError(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise BuildError(f"this command failed:\n{shlex.join(command)}\n{done.stdout[-4000:]}")
    return done.stdout


def job_count() -> int:
    """How many compilers run at once."""
    cpus = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cpus, _MOST_JOBS)


def run_all(commands: Sequence[Sequence[str]]) -> list[str]:
    with ThreadPoolExecutor(job_count()) as threads:
        return list(threads.map(run, commands))

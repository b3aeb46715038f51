"""Finds nvcc."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch

from alignd_ops.jit import toolchain
from alignd_ops.jit.errors import BuildError

_OLDEST = 12  # the first with C++20
_INSTALL = (
    "Install alignd with its `cuda` extra (`pip install '.[cuda]'` in a checkout), which brings nvcc from PyPI, or "
    f"install the CUDA toolkit, {_OLDEST} or newer, and set CUDA_HOME or put nvcc on PATH."
)


class Nvcc(NamedTuple):
    path: Path
    version: str
    origin: str

    def __str__(self) -> str:
        return f"nvcc {self.version} at {self.path} (from {self.origin})"


def find_nvcc() -> Nvcc:
    """The first usable one of the `cuda` extra, CUDA_HOME and PATH. Raises BuildError, saying what to install.

    One that is newer than torch's own CUDA comes last, since a driver that suits torch may be too old for it.
    """
    passed_over, too_new = [], []
    newest = int((torch.version.cuda or "99").partition(".")[0])
    for path, origin in _candidates():
        try:
            match = re.search(r"release ((\d+)\.\d+)", toolchain.run([str(path), "--version"]))
        except BuildError:
            match = None
        if match and int(match[2]) > newest:
            too_new.append(Nvcc(path, match[1], origin))
        elif match and int(match[2]) >= _OLDEST:
            return Nvcc(path, match[1], origin)
        passed_over.append(f"{path} (from {origin}) {f'is version {match[1]}' if match else 'does not run'}")
    if too_new:
        return too_new[0]
    problem = " and ".join(passed_over) or "none was found"
    raise BuildError(f"the CUDA kernels need nvcc to compile them, but {problem}. {_INSTALL}")


def _candidates() -> Iterator[tuple[Path, str]]:
    for folder in sys.path:
        for path in sorted(Path(folder).absolute().glob("nvidia/cu[0-9]*/bin/nvcc"), reverse=True):
            yield path, "the cuda extra"
    if home := os.environ.get("CUDA_HOME"):
        yield Path(home).absolute() / "bin" / "nvcc", "CUDA_HOME"
    if found := shutil.which("nvcc"):
        yield Path(found).absolute(), "PATH"

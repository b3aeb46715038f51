"""Loads the native library into this process, once."""

import threading
from pathlib import Path

import torch

from alignd_ops.jit import cpu, isa
from alignd_ops.jit.errors import BuildError

_lock = threading.Lock()
_level: isa.Level | None = None


def load() -> str:
    """Registers `torch.ops.alignd`, compiling first if need be, and returns the name of the kernels in use."""
    global _level
    if _level is None:
        with _lock:
            if _level is None:
                level = isa.chosen_level()
                _load_library(cpu.library(level))
                _level = level
    return _level.name


def _load_library(path: Path) -> None:
    try:
        torch.ops.load_library(str(path))  # type: ignore[no-untyped-call]
    except OSError as error:
        cause = error.__cause__ or error
        raise BuildError(f"cannot load {path} ({cause}). Delete it, and it will be built again.") from error

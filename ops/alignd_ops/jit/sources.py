"""Where the native sources are, and the cache key that they make."""

import hashlib
import platform
import sys
from collections.abc import Iterable
from pathlib import Path

from alignd_ops.jit.errors import BuildError

# The stable ABI of torch 2.10: a library built for it loads in every later torch.
TORCH_ABI_FLAG = "-DTORCH_TARGET_VERSION=0x020a000000000000"


def source_dir() -> Path:
    """A checkout comes first, since an editable install also leaves a stale copy in site-packages."""
    package = Path(__file__).resolve().parents[1]
    for folder in (package.parents[1] / "csrc", package / "csrc"):
        if (folder / "bindings" / "ctc_ops.h").is_file():
            return folder
    raise BuildError(f"the native sources are missing from {package}; reinstall alignd")


def source_files(*patterns: str) -> list[Path]:
    root = source_dir()
    return [path for pattern in patterns for path in sorted(root.glob(pattern))]


def cache_key(name: str, files: Iterable[Path], flags: Iterable[str]) -> str:
    """Leaves out paths, the compiler and torch's version, so that a hit needs no compiler and caches can travel."""
    digest = hashlib.sha256(repr((sys.platform, platform.machine(), platform.libc_ver(), list(flags))).encode())
    for file in files:
        digest.update(file.name.encode() + hashlib.sha256(file.read_bytes()).digest())
    return f"{name}-{digest.hexdigest()[:20]}"

"""Compiles the native libraries, caches them and loads them."""

from alignd_ops.jit.cache import cache_dir
from alignd_ops.jit.errors import BuildError
from alignd_ops.jit.loader import load

__all__ = ["BuildError", "cache_dir", "load"]

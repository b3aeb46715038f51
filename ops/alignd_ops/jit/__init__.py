"""Compiles the native libraries, caches them and loads them."""

from alignd_ops.jit.cache import cache_dir
from alignd_ops.jit.cuda import build_cuda
from alignd_ops.jit.cuda_toolkit import Nvcc, find_nvcc
from alignd_ops.jit.errors import BuildError
from alignd_ops.jit.loader import load, load_cuda

__all__ = ["BuildError", "Nvcc", "build_cuda", "cache_dir", "find_nvcc", "load", "load_cuda"]

"""Compiles the CUDA sources with g++ against `emulation/`, and says which variants a run launched."""

import ctypes
import functools
from pathlib import Path
from typing import Any, NamedTuple

import torch

from alignd_ops import jit, native
from alignd_ops.jit import cache, toolchain
from alignd_ops.jit.sources import TORCH_ABI_FLAG, cache_key, source_dir, source_files

FOLDER = Path(__file__).parent / "emulation"
SANITIZERS = {
    "thread": ["-O1", "-g1", "-fsanitize=thread"],
    "address": ["-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS"],
}
CUDA_OPS = [
    "ctc_best_paths",
    "ctc_forward",
    "ctc_occupancies",
    "custom_ctc",
    "edit_distance",
    "edit_reduce",
    "edit_rows",
    "edit_step",
    "forced_align",
    "graph_best_paths",
    "graph_forward",
    "graph_log_occupancies",
    "graph_occupancies",
    "ragged_align",
    "ragged_forward",
    "ragged_inspect",
]
# The shared memory of a launch that has no exchange in it.
_REDUCTION_BYTES = 256


class Launch(NamedTuple):
    kernel: int
    blocks: int
    threads: int
    shared_bytes: int

    @property
    def variant(self) -> str:
        if self.shared_bytes == 0:
            return "only"
        return "warp" if self.threads == 32 else "block" if self.shared_bytes > _REDUCTION_BYTES else "tiled"


def read_launches(text: str) -> list[Launch]:
    return [Launch(*map(int, line.split())) for line in text.splitlines()]


def variants_by_kernel(launches: list[Launch]) -> list[list[str]]:
    kernels = {launch.kernel for launch in launches}
    return sorted(sorted({launch.variant for launch in launches if launch.kernel == kernel}) for kernel in kernels)


SWEEP, SINGLE = ["block", "tiled", "warp"], ["only"]
# Three sweeps in two precisions; then two for inspection, the tops, and the occupancies in two precisions.
CTC_VARIANTS = [SWEEP] * 6 + [SINGLE] * 5
# The table, the step and the reduction.
EDIT_VARIANTS = [SWEEP, SINGLE, SINGLE]
# Two sweeps, with one warp or more, and the occupancies, in two precisions.
AUTOMATON_VARIANTS = [["tiled", "warp"]] * 4 + [SINGLE] * 2
# The last is for real-valued targets.
EVERY_VARIANT = sorted([*CTC_VARIANTS, *EDIT_VARIANTS, *AUTOMATON_VARIANTS, SINGLE])


def compile_objects(sources: list[Path], flags: list[str], folder: Path, root: Path | None = None) -> list[Path]:
    """`root` stands in for csrc."""
    includes = [f"-I{FOLDER}", f"-I{root or source_dir()}"]
    command = [*toolchain.find_compiler(), "-std=c++20", "-fPIC", "-fvisibility=hidden", *includes, *flags, "-x", "c++"]
    objects = [folder / f"{source.stem}.o" for source in sources]
    toolchain.run_all([[*command, "-c", str(s), "-o", str(o)] for s, o in zip(sources, objects, strict=True)])
    return objects


def link(objects: list[Path], flags: list[str], output: Path) -> Path:
    toolchain.run([*toolchain.find_compiler(), *map(str, objects), *flags, "-o", str(output)])
    return output


def runtime_object(folder: Path) -> Path:
    return compile_objects([FOLDER / "runtime.cpp"], ["-O2"], folder)[0]


def _build_library(folder: Path) -> Path:
    torch_flags = [TORCH_ABI_FLAG, "-isystem", str(toolchain.TORCH_DIR / "include"), "-include", "torch_on_cpu.h"]
    kernels = compile_objects(source_files("cuda/*.cu"), ["-O2"], folder)
    bindings = compile_objects(source_files("bindings/cuda_*.cpp"), ["-O1", *torch_flags], folder)
    return link([runtime_object(folder), *kernels, *bindings], toolchain.link_flags("torch_cpu"), folder / "library.so")


class Emulated:
    """The CUDA bindings and kernels, for CPU tensors. `ops` is their `torch.ops.alignd`."""

    def __init__(self) -> None:
        jit.load()
        self._schemas = torch.library.Library("alignd_emulated", "DEF")
        for name in CUDA_OPS:
            native.definitions[name].register(self._schemas)
        files = [*source_files("common/*", "cuda/*", "bindings/*"), *sorted(FOLDER.iterdir()), Path(__file__)]
        self._library = ctypes.CDLL(str(cache.get_or_build(cache_key("emulated", files, []), _build_library)))
        self._library.emulation_take_launches.restype = ctypes.c_char_p
        self.ops: Any = torch.ops.alignd_emulated

    def inject(self, status: int) -> None:
        self._library.emulation_inject(status)

    def take_launches(self) -> list[Launch]:
        return read_launches(self._library.emulation_take_launches().decode())

    def stand_in(self, monkeypatch: Any) -> None:
        """Makes the public functions use these kernels."""
        for name in CUDA_OPS:
            monkeypatch.setattr(torch.ops.alignd, name, getattr(self.ops, name))


@functools.cache
def emulated() -> Emulated:
    return Emulated()

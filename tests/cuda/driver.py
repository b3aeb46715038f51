"""Builds `emulation/driver.cpp` with a sanitizer, and runs cases through it."""

import os
import platform
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from alignd_ops.jit.sources import source_dir, source_files
from tests.cuda import emulator
from tests.ops.automata import Graph
from tests.ops.cases import Case

# In the order of DType.
_DTYPES = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
_CTC, _EDIT, _STEPS, _WALKS, _REAL_TARGETS = range(5)


class Report(AssertionError):
    """The driver did not end cleanly. The message is what the sanitizer or the emulation said."""


class CtcResult(NamedTuple):
    norms: np.ndarray
    findings: np.ndarray
    classes: np.ndarray
    frame_scores: np.ndarray
    spans: np.ndarray
    confidences: np.ndarray
    best: float
    total: float | None = None
    shares: np.ndarray | None = None
    shares_total: float | None = None


class Driver:
    def __init__(self, sanitizer: str, folder: Path, objects: list[Path] | None = None) -> None:
        self.sanitizer, self.folder, self.flags = sanitizer, folder, emulator.SANITIZERS[sanitizer]
        sources = [*source_files("cuda/*.cu"), emulator.FOLDER / "driver.cpp"]
        self.objects = objects or [
            emulator.runtime_object(folder),
            *emulator.compile_objects(sources, self.flags, folder),
        ]
        self.program = emulator.link(self.objects, self.flags, folder / "driver")
        self.launches: list[emulator.Launch] = []

    def edited(self, folder: Path, name: str, text: str, unit: str) -> "Driver":
        """A driver whose csrc/cuda/`name` holds `text` instead, as far as the source file `unit` is concerned."""
        root = shutil.copytree(source_dir(), folder / "csrc")
        (root / "cuda" / name).write_text(text)
        [changed] = emulator.compile_objects([root / "cuda" / unit], self.flags, folder, root)
        # First, so that the linker prefers its copies of inline functions.
        return Driver(self.sanitizer, folder, [changed, *(old for old in self.objects if old.name != changed.name)])

    def ctc(self, batch: list[tuple[Case, torch.dtype]], sums: bool = True) -> list[CtcResult]:
        """Inspection and Viterbi and, with `sums`, the forward and forward-backward kernels."""
        parts = [_numbers(_CTC, len(batch), sums)]
        for case, dtype in batch:
            head = _numbers(dtype.itemsize, len(case.labels), *case[2:])
            parts += [_emissions(case.scores, dtype), head, np.array(case.labels, np.int32).tobytes()]
        take = self._run(parts)
        norms = [take(len(case.scores), torch.float64) for case, _ in batch]
        findings = take(3 * len(batch), torch.float64).reshape(-1, 3)
        paths = [
            (
                take(len(case.scores), torch.int32),
                take(len(case.scores), dtype),
                take(2 * len(case.labels), torch.int64).reshape(-1, 2),
                take(len(case.labels), torch.float64),
            )
            for case, dtype in batch
        ]
        columns = [norms, findings, *zip(*paths, strict=True), take(len(batch), torch.float64)]
        if sums:
            columns.append(take(len(batch), torch.float64))
            wide = [(case.scores, torch.promote_types(dtype, torch.float32)) for case, dtype in batch]
            columns.append([take(scores.size, dtype).reshape(scores.shape) for scores, dtype in wide])
            columns.append(take(len(batch), torch.float64))
        return [CtcResult(*row) for row in zip(*columns, strict=True)]

    def walks(self, batch: list[tuple[Graph, list[np.ndarray]]], dtype: torch.dtype) -> list[tuple]:
        """For each of a graph's two matrices: the path's classes and edges, the shares, and the three totals."""
        parts, matrices = [_numbers(_WALKS, len(batch))], [matrix for _, pair in batch for matrix in pair]
        for graph, pair in batch:
            edges = np.rec.fromarrays([*graph.edges, range(len(graph.weights)), graph.weights], "i4,i4,i4,i4,f8")
            parts += [_numbers(len(edges), graph.states, graph.start, graph.end), edges.tobytes()]
            parts += [_emissions(matrix, dtype) for matrix in pair]
        take, real = self._run(parts), torch.promote_types(dtype, torch.float32)
        arrays = [
            (take(len(m), torch.int32), take(len(m), torch.int32), take(m.size, real).reshape(m.shape))
            for m in matrices
        ]
        scores = take(3 * len(matrices), torch.float64).reshape(3, -1).T
        return [(*own, *totals) for own, totals in zip(arrays, scores, strict=True)]

    def real_targets(self, scores, labels, means, values) -> tuple[np.ndarray, ...]:
        """The log-likelihood, and its gradients in the scores and in the means."""
        parts = [_emissions(matrix, torch.float64) for matrix in (scores, means, values)]
        take = self._run([_numbers(_REAL_TARGETS), *parts, np.array([labels, range(len(labels))], np.int32).tobytes()])
        take(2 * len(scores) * (len(labels) + 1), torch.float64)
        gradients = [take(like.size, torch.float64).reshape(like.shape) for like in (scores, means)]
        return take(1, torch.float64), *gradients

    def distances(self, pairs: list[tuple[np.ndarray, np.ndarray]], width: int = 0) -> list:
        """Each pair's distance or, with a width, its row."""
        parts = [_numbers(_EDIT, len(pairs), width), *(_matrix(side[None]) for pair in pairs for side in pair)]
        cells = self._run(parts)(len(pairs) * max(width, 1), torch.int32)
        return (cells.reshape(-1, width) if width else cells).tolist()

    def steps(self, last, symbols, counts, ended, b, lengths, blank: int) -> list[list]:
        """The rows after each sequence's first symbol; then for all its symbols, the last cells and the least."""
        matrices = map(_matrix, [last, symbols, counts[:, None], ended[:, None].astype(np.int32), b])
        take = self._run([_numbers(_STEPS, len(last), blank, *lengths), *matrices])
        return [take(like.size, torch.int32).reshape(like.shape).tolist() for like in (last, symbols, symbols)]

    def _run(self, parts: list[bytes]):
        """Returns a function that takes the next array off the output."""
        given, written = self.folder / "input", self.folder / "output"
        given.write_bytes(b"".join(parts))
        # Older sanitizers cannot start under the address randomisation of newer kernels.
        fixed = ["setarch", platform.machine(), "-R"] if _can_fix_addresses() else []
        options = {"TSAN_OPTIONS": "halt_on_error=1 history_size=1", "ASAN_OPTIONS": "detect_leaks=0"}
        done = subprocess.run(
            [*fixed, self.program, given, written], env=os.environ | options, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise Report(f"exit status {done.returncode}\n{done.stderr[:6000]}")
        self.launches = emulator.read_launches(done.stdout)
        output = memoryview(written.read_bytes())

        def take(count: int, dtype: torch.dtype) -> np.ndarray:
            nonlocal output
            data, output = output[: count * dtype.itemsize], output[count * dtype.itemsize :]
            values = torch.frombuffer(bytearray(data), dtype=dtype) if count else torch.empty(0, dtype=dtype)
            return (values.double() if dtype.is_floating_point else values).numpy()

        return take


def _numbers(*values: int) -> bytes:
    return np.array(values, np.int64).tobytes()


def _emissions(scores: np.ndarray, dtype: torch.dtype) -> bytes:
    data = torch.tensor(scores, dtype=dtype).flatten().view(torch.uint8).numpy().tobytes()
    return _numbers(_DTYPES.index(dtype), dtype.itemsize, *scores.shape) + data


def _matrix(values: np.ndarray) -> bytes:
    return _numbers(*values.shape, values.itemsize) + values.tobytes()


def _can_fix_addresses() -> bool:
    command = ["setarch", platform.machine(), "-R", "true"]
    return bool(shutil.which("setarch")) and subprocess.run(command, capture_output=True).returncode == 0

"""Where a worker computes, and what it does when a GPU fails."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor

from alignd.errors import StartError
from alignd_ops import jit
from alignd_ops.native import is_out_of_memory
from alignd_ops.selfcheck import self_check

_log = logging.getLogger("alignd.worker")

# A millisecond or two on the CPU, which is what two copies and a few launches cost.
FEWEST_GPU_CELLS = 5_000_000
_ALIGNMENT = 256
_FAULTS = ("CUDA error", "CUDA driver error", "cuDNN error", "CUDNN_STATUS", "CUBLAS_STATUS")
_setting_threads = threading.Lock()

Kernel = Callable[[Sequence[Tensor]], Sequence[Tensor]]


@dataclass(frozen=True)
class Device:
    name: str = "cpu"  # where the models run
    has_gpu_kernels: bool = False
    fallback: str | None = None  # why a worker that was given a GPU uses the CPU kernels

    def describe(self) -> dict[str, str | None]:
        kernels = "cuda" if self.has_gpu_kernels else jit.load()
        return {"device": self.name, "kernels": kernels, "fallback": self.fallback}

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Waits at its end for the GPU work that was launched within, so that errors surface where they belong."""
        if self.name == "cpu":
            yield
            return
        with torch.cuda.device(self.name):
            yield
            done = torch.cuda.Event(blocking=True)  # type: ignore[no-untyped-call]
            done.record()
            done.synchronize()

    def run(self, kernel: Kernel, matrices: Sequence[Tensor], cells: int) -> Sequence[Tensor]:
        """The kernel's results, on the host. If the GPU has no room, it raises for a batch, which can be split."""
        is_there = not matrices[0].is_cpu
        if self.has_gpu_kernels and (is_there or cells >= FEWEST_GPU_CELLS):
            try:
                # The current GPU is a setting of each thread, and pinning memory uses it.
                with torch.cuda.device(torch.device(self.name).index if self.name != "cpu" else -1):
                    return download(kernel(matrices if is_there else upload(matrices, self.name)))
            except RuntimeError as error:
                if len(matrices) > 1 or not is_out_of_memory(error):
                    raise
        return kernel([matrix.cpu() for matrix in matrices])


def load_kernels(*parts: str) -> None:
    """Load these parts of the CPU kernels, or else all. Raise StartError if they cannot be compiled."""
    try:
        jit.load(*parts)
    except jit.BuildError as error:
        raise StartError(str(error)) from error


def open_device(name: str, required: bool, parts: Sequence[str] = ()) -> Device:
    """Loads the kernels. A GPU's must agree with the CPU's; if they do not, it is an error only if `required`."""
    load_kernels(*parts)
    if name == "cpu":
        return Device()
    works = False
    try:
        _select(name)
        works = True
        self_check(name)
    except Exception as error:
        if required:
            raise StartError(f"cannot use {name}: {error}") from error
        _log.warning("cannot use the CUDA kernels on %s, so the CPU kernels serve instead: %s", name, error)
        return Device(name if works and _still_works(name) else "cpu", fallback=str(error).partition("\n")[0])
    return Device(name, has_gpu_kernels=True)


def _still_works(name: str) -> bool:
    """Our kernels have a runtime of their own, which may not suit the driver although torch's does."""
    try:
        _select(name)
    except RuntimeError:
        return False
    return True


def _select(name: str) -> None:
    if not torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
        raise RuntimeError(f"torch {torch.__version__} was built without CUDA")
    torch.cuda.set_device(name)
    torch.ones(1, device=name).add(1).item()


def use_threads(count: int) -> None:
    """Sets how many threads torch's CPU ops use when this thread calls them, and leaves other threads as they are."""
    with _setting_threads:
        if torch.get_num_threads() == count:
            return
        # Torch also makes the count the default for new threads. Only another thread can read or restore that.
        with ThreadPoolExecutor(1) as other:
            default = other.submit(torch.get_num_threads).result()
            torch.set_num_threads(count)
            other.submit(torch.set_num_threads, default).result()


def is_gpu_fault(error: BaseException) -> bool:
    """After such an error the process cannot trust its GPU again."""
    return isinstance(error, RuntimeError) and not is_out_of_memory(error) and any(s in str(error) for s in _FAULTS)


def upload(tensors: Sequence[Tensor], device: str) -> list[Tensor]:
    """One copy, from a pinned buffer. Torch keeps such buffers for reuse, and frees none while a copy reads it."""
    starts = _starts(tensors)
    staging = torch.empty(starts[-1], dtype=torch.uint8, pin_memory=device != "cpu")
    for view, tensor in zip(_views(staging, starts, tensors), tensors, strict=True):
        view.copy_(tensor)
    return _views(staging.to(device, non_blocking=True), starts, tensors)


def download(tensors: Sequence[Tensor]) -> list[Tensor]:
    """One copy, into a pinned buffer."""
    starts = _starts(tensors)
    packed = tensors[0].new_empty(starts[-1], dtype=torch.uint8)
    for view, tensor in zip(_views(packed, starts, tensors), tensors, strict=True):
        view.copy_(tensor)
    staging = torch.empty(starts[-1], dtype=torch.uint8, pin_memory=packed.is_cuda)
    return _views(staging.copy_(packed), starts, tensors)


def _starts(tensors: Sequence[Tensor]) -> list[int]:
    return [0, *accumulate(-(-tensor.nbytes // _ALIGNMENT) * _ALIGNMENT for tensor in tensors)]


def _views(buffer: Tensor, starts: Sequence[int], like: Sequence[Tensor]) -> list[Tensor]:
    return [buffer[at : at + t.nbytes].view(t.dtype).view(t.shape) for at, t in zip(starts, like, strict=False)]

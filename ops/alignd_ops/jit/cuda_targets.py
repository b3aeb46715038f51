"""The GPU architectures that a library is built for, and the GPUs that it then runs on."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

import torch

from alignd_ops.jit.errors import BuildError

DEFAULT_LIST = "7.5 8.0 8.6 9.0 10.0 12.0+PTX"

Capability = tuple[int, int]


class Target(NamedTuple):
    """Machine code for one compute capability and, with `ptx`, code that the driver can compile for later ones."""

    major: int
    minor: int
    ptx: bool = False

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}{'+PTX' * self.ptx}"

    @property
    def flag(self) -> str:
        number = f"{self.major}{self.minor}"
        return f"-gencode=arch=compute_{number},code=[sm_{number}{f',compute_{number}' * self.ptx}]"

    def runs_natively_on(self, gpu: Capability) -> bool:
        return self.major == gpu[0] and self.minor <= gpu[1]

    def runs_on(self, gpu: Capability) -> bool:
        return self.runs_natively_on(gpu) or (self.ptx and (self.major, self.minor) <= gpu)


def parse(text: str) -> list[Target]:
    """Reads a list in the form of TORCH_CUDA_ARCH_LIST. The kernels use nothing that a suffix, as in 9.0a, adds."""
    with_ptx: dict[Capability, bool] = {}
    for word in re.split(r"[\s;,]+", text.strip(" \t\n;,")):
        if not (match := re.fullmatch(r"(\d+)\.(\d)[af]?(\+PTX)?", word)):
            raise BuildError(
                f"{word!r} is not a GPU architecture; write them as in TORCH_CUDA_ARCH_LIST={DEFAULT_LIST!r}"
            )
        capability = int(match[1]), int(match[2])
        with_ptx[capability] = with_ptx.get(capability, False) or bool(match[3])
    return sorted(Target(*capability, ptx) for capability, ptx in with_ptx.items())


def listed() -> list[Target]:
    """The targets of a build ahead of time."""
    return parse(os.environ.get("TORCH_CUDA_ARCH_LIST", "").strip() or DEFAULT_LIST)


def present() -> set[Capability]:
    return {torch.cuda.get_device_capability(index) for index in range(torch.cuda.device_count())}


def cover(targets: list[Target], gpus: Iterable[Capability]) -> bool:
    return all(any(target.runs_on(gpu) for target in targets) for gpu in gpus)

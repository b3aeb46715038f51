"""Loads the kernels while torch.compile traces. It is imported only then, since its decorator takes seconds."""

import torch

from alignd_ops import jit


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def load_while_tracing(cuda: bool) -> bool:
    return bool(jit.load_cuda() if cuda else jit.load())

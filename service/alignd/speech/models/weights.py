"""A checkpoint's tensors, by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from alignd.speech.models.products import Product, product


@dataclass(frozen=True)
class Weights:
    """The tensors whose names start with `prefix`. Each is given in float32 on `device`."""

    tensors: Mapping[str, Tensor]
    device: str
    prefix: str = ""

    def has(self, name: str) -> bool:
        return self.prefix + name in self.tensors

    def __getitem__(self, name: str) -> Tensor:
        if not self.has(name):
            raise ValueError(f"it is not a trained CTC model: its weights lack {self.prefix}{name}")
        return self.tensors[self.prefix + name].to(self.device, torch.float32, copy=True)

    def optional(self, name: str) -> Tensor | None:
        return self[name] if self.has(name) else None

    def under(self, module: str) -> "Weights":
        return replace(self, prefix=f"{self.prefix}{module}.")

    def affine(self, module: str) -> tuple[Tensor, Tensor]:
        return self[f"{module}.weight"], self[f"{module}.bias"]

    def linear(self, module: str, dtype: torch.dtype = torch.float32) -> Product:
        return product(*self.affine(module), dtype)

    def norm(self, module: str, epsilon: float) -> Callable[[Tensor], Tensor]:
        """A layer normalisation, in float32."""
        gain, shift = self.affine(module)
        return lambda rows: torch.layer_norm(rows.float(), gain.shape, gain, shift, epsilon)

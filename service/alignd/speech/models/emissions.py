"""What aligning needs from emissions. Only the classes in use are kept, since a vocabulary can have thousands."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_VALUES_AT_A_TIME = 1 << 22


class Emissions(NamedTuple):
    relative: Tensor  # (frames, columns) each score less the frame's best
    best: Tensor  # (frames,) the log-probability of the frame's best class
    likeliest: Tensor  # (frames,) that class

    @classmethod
    def of(cls, logits: Tensor, columns: NDArray[Any]) -> "Emissions":
        """It stays on the device of `logits`."""
        kept = torch.as_tensor(columns, dtype=torch.int64, device=logits.device)
        pieces = []
        for block in torch.split(logits, max(_VALUES_AT_A_TIME // logits.shape[1], 1)):
            top, likeliest = block.max(1, keepdim=True)
            wide = torch.float64 if block.dtype == torch.float64 else torch.float32
            relative = (block.to(wide) - top).float().nan_to_num(-torch.inf, neginf=-torch.inf)
            pieces.append(cls(relative[:, kept], -relative.exp().sum(1).log(), likeliest[:, 0]))
        return cls.join(pieces)

    @classmethod
    def join(cls, pieces: Sequence["Emissions"]) -> "Emissions":
        return pieces[0] if len(pieces) == 1 else cls(*map(torch.cat, zip(*pieces, strict=True)))

    def frames(self, start: int, stop: int | None) -> "Emissions":
        return Emissions(*(part[start:stop] for part in self))

    def cpu(self) -> "Emissions":
        return Emissions(*(part.cpu() for part in self))

    def confidences(self, columns: NDArray[Any], spans: NDArray[np.int64]) -> NDArray[np.float64]:
        """Each label's mean probability over its frames."""
        frames, lengths = frames_of(spans), spans[:, 1] - spans[:, 0]
        logs = self.relative.numpy()[frames, np.repeat(columns, lengths)] + self.best.numpy()[frames]
        owners = np.repeat(np.arange(len(spans)), lengths)
        means: NDArray[np.float64] = np.bincount(owners, np.exp(logs), len(spans)) / lengths
        return means


def frames_of(spans: NDArray[np.int64]) -> NDArray[np.int64]:
    """Every frame within the spans, in order."""
    lengths = spans[:, 1] - spans[:, 0]
    frames: NDArray[np.int64] = np.arange(lengths.sum()) + np.repeat(spans[:, 1] - lengths.cumsum(), lengths)
    return frames

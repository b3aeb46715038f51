"""What the pipeline asks of an acoustic model."""

from collections.abc import Sequence
from typing import Literal, Protocol

import torch

from alignd.device import Device
from alignd.speech.audio.decoding import Samples

Units = Literal["letters", "pieces", "phones", "phone states"]


class AcousticModel(Protocol):
    """Turns clips into scores for each frame. It needs no transcript, so one call can serve many requests."""

    name: str
    device: Device
    dtype: torch.dtype
    units: Units
    rate: int
    """Samples in a second."""
    stride: int
    """Samples from one frame to the next."""
    fewest_samples: int
    """The shortest clip that it takes."""
    batch_samples: int
    """The most samples, with padding, that are worth giving to one call."""

    def covers(self, language: str | None) -> bool:
        """Whether the model knows `language`."""

    def emissions(self, clips: Sequence[Samples]) -> list[torch.Tensor]:
        """Each clip's logits, frames × classes, on the device. The other clips and their lengths do not matter."""

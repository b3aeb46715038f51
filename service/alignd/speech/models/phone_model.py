"""Our own acoustic model, whose classes are the states of phones. It ships inside the package."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from alignd.device import Device
from alignd.settings import PHONE_MODEL
from alignd.speech.audio.decoding import Samples
from alignd.speech.models.confidence import Confidences
from alignd.speech.models.emissions import Emissions
from alignd.speech.models.phone_network import PHONES, SHIPPED, SILENCE, STATES, PhoneNetwork
from alignd.speech.models.protocol import Units
from alignd.speech.models.trained import Card
from alignd.speech.text.languages.tags import find_language
from alignd.speech.text.vocabulary import Vocabulary

# Words are found in frames this many times as long as the model's, with one class for each phone.
FRAMES_POOLED = 2
_CPU_BATCH_SECONDS, _GPU_BATCH_SECONDS = 20, 640
_FRAMES_AT_A_TIME = 1 << 13
_LOWEST_SCORE = -100.0


class PhoneModel:
    units: Units = "phone states"
    dtype = torch.float32
    rate, stride, fewest_samples = 16000, 160, 400
    frame_seconds = stride / rate
    silence = SILENCE
    vocabulary = Vocabulary({phone: label for label, phone in enumerate(PHONES)}, len(PHONES))
    """Of the pooled frames, in which silence is the blank."""

    def __init__(
        self, device: Device, folder: Path = SHIPPED, name: str = PHONE_MODEL, card: Card | None = None
    ) -> None:
        self.card = card  # of a model from `alignd train`
        self.name, self.device, self._folder = name, device, folder
        self.batch_samples = self.rate * (_CPU_BATCH_SECONDS if device.name == "cpu" else _GPU_BATCH_SECONDS)
        self._network = PhoneNetwork.load(folder).to(device.name)
        decoding = self._network.config["decoding"]
        self._prior = decoding["prior_scale"] * torch.tensor(decoding["log_prior"], device=device.name)
        self.remaining_prior = (1 - decoding["prior_scale"]) * torch.tensor(decoding["log_prior"])
        self.lattice_settings = {name: decoding[name] for name in ("pause_cost", "skip_cost")}
        self.lattice_settings["scale"] = decoding["acoustic_scale"]

    @cached_property
    def confidences(self) -> Confidences:
        return Confidences.load(self._folder)

    def covers(self, language: str | None) -> bool:
        return (language or "en") == (find_language(self.card.language).tag if self.card else "en")

    def emissions(self, clips: Sequence[Samples]) -> list[Tensor]:
        """Scaled likelihoods: the log posteriors less a share of the log prior."""
        lengths = [len(clip) for clip in clips]
        padded = np.zeros((len(clips), max(lengths)), np.float32)
        for row, clip in zip(padded, clips, strict=True):
            row[: len(clip)] = clip
        with torch.inference_mode():
            scores = self._network(torch.from_numpy(padded).to(self.device.name), torch.tensor(lengths)) - self._prior
        return [own[: -(-length // self.stride)] for own, length in zip(scores, lengths, strict=True)]


def compact(scores: Tensor) -> Emissions:
    """A window's emissions in half precision, since every class is kept for the whole recording."""
    top = scores.amax(1, keepdim=True)
    relative = (scores - top).clamp_(min=_LOWEST_SCORE).half()
    return Emissions(relative, top[:, 0], relative.new_zeros(len(relative), dtype=torch.uint8))


def phone_scores(scores: Tensor) -> Tensor:
    """For each frame the score of each phone's best state, and then that of silence."""
    best = scores[:, 0:SILENCE:STATES]
    for state in range(1, STATES):
        best = best.maximum(scores[:, state:SILENCE:STATES])
    return torch.cat([best, scores[:, SILENCE : SILENCE + 1]], 1)


def pooled(scores: Tensor, columns: np.ndarray) -> Emissions:
    """The emissions for `PhoneModel.vocabulary`, at the lower frame rate. A last odd frame is left out."""
    blocks = torch.split(scores[: len(scores) // FRAMES_POOLED * FRAMES_POOLED], _FRAMES_AT_A_TIME)
    means = (torch.unflatten(phone_scores(block.float()), 0, (-1, FRAMES_POOLED)).mean(1) for block in blocks)
    return Emissions.join([Emissions.of(block, columns) for block in means])

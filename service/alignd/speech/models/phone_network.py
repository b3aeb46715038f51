"""The network that gives each 10 ms of English speech its posteriors over phone states and silence."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from alignd.speech.audio.features import BANDS, frame_counts, log_mel, mel_filters

PHONES = (
    *("AA", "AE", "AH", "AO", "AW", "AY", "B", "CH", "D", "DH", "EH", "ER", "EY", "F", "G", "HH", "IH", "IY", "JH"),
    *("K", "L", "M", "N", "NG", "OW", "OY", "P", "R", "S", "SH", "T", "TH", "UH", "UW", "V", "W", "Y", "Z", "ZH"),
)  # fmt: skip
STATES = 3  # state s of phone p is class STATES * p + s
SILENCE = STATES * len(PHONES)  # also breath, noise and music
CLASSES = SILENCE + 1
SHIPPED = Path(__file__).with_name("phones")
VERSION = 1


class _Convolution(nn.Linear):
    """A convolution over the frames of (batch, frames, channels), as a matrix product for each tap."""

    def __init__(self, inputs: int, outputs: int, taps: int, dilation: int = 1) -> None:
        super().__init__(taps * inputs, outputs)
        self._starts = range(0, taps * dilation, dilation)

    def forward(self, input: Tensor) -> Tensor:
        (_, frames, inputs), span = input.shape, self._starts[-1]
        # The clips lie end to end with zeros between them, so each tap reads the same rows, shifted, with no copy.
        rows = functional.pad(input, (0, 0, span // 2, span // 2)).flatten(0, 1)
        count, (first, *others) = len(rows) - span, torch.split(self.weight, inputs, 1)
        sums = torch.addmm(self.bias, rows[:count], first.T)
        for start, tap in zip(self._starts[1:], others, strict=True):
            sums.addmm_(rows[start : start + count], tap.T)
        return sums.unfold(0, frames, frames + span).transpose(1, 2)


class _Level(nn.Module):
    """Residual convolutions at one frame rate, after the next level has added what it found at half that rate."""

    def __init__(self, widths: Sequence[int], dilations: Sequence[Sequence[int]]) -> None:
        super().__init__()
        width = widths[0]
        self.blocks = nn.ModuleList(_Convolution(width, width, 3, dilation) for dilation in dilations[0])
        self.inner = _Level(widths[1:], dilations[1:]) if widths[1:] else None
        if self.inner:
            self.down, self.up = nn.Linear(2 * width, widths[1]), nn.Linear(widths[1], 2 * width)

    def forward(self, hidden: Tensor, real: Tensor | None) -> Tensor:
        """`real` is (batch, frames, 1) and 0 on padding, or None if there is none."""
        for index, block in enumerate(self.blocks):
            if self.inner and index == len(self.blocks) // 2:
                pairs = _normalised(hidden, real).view(len(hidden), -1, self.down.in_features)
                found = self.inner(self.down(pairs), None if real is None else real[:, ::2])
                hidden = hidden + self.up(_normalised(found, None)).view_as(hidden)
            hidden = hidden + block(_normalised(hidden, real)).relu()
        return hidden


def _normalised(hidden: Tensor, real: Tensor | None) -> Tensor:
    hidden = functional.layer_norm(hidden, hidden.shape[2:])
    return hidden if real is None else hidden * real


class PhoneNetwork(nn.Module):
    """A small U-Net over time: thin layers at 10 ms around wider ones at 20 and 40 ms.

    `config` has each level's `widths` and its blocks' `dilations`. Its `decoding` holds the search's settings.
    """

    filters: Tensor

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.config = config
        widths = config["widths"]
        self.stem = _Convolution(BANDS, widths[0], 5)
        self.levels = _Level(widths, config["dilations"])
        self.head = nn.Linear(widths[0], CLASSES)
        self.register_buffer("filters", mel_filters(), persistent=False)

    @classmethod
    def load(cls, folder: Path | str = SHIPPED) -> Self:
        """Reads what `save` wrote, into float32 on the CPU."""
        config = json.loads(Path(folder, "config.json").read_bytes())
        if config.get("version") != VERSION:
            raise ValueError(f"{folder} holds a phone model of version {config.get('version')}, and not {VERSION}")
        network = cls(config)
        network.load_state_dict(load_file(Path(folder, "model.safetensors")))
        return network.eval()

    def save(self, folder: Path) -> None:
        """Writes config.json, and model.safetensors in float16."""
        folder.mkdir(parents=True, exist_ok=True)
        save_file({name: weight.half() for name, weight in self.state_dict().items()}, folder / "model.safetensors")
        (folder / "config.json").write_text(json.dumps({"version": VERSION} | self.config, indent=2) + "\n")

    def forward(self, samples: Tensor, lengths: Tensor) -> Tensor:
        """The (batch, frames, classes) log posteriors of zero-padded (batch, samples) audio at 16 kHz.

        Padding does not change a clip's frames, and padded frames hold no meaning.
        """
        lengths = lengths.to(samples.device)
        if not samples.numel():
            return samples.new_zeros(len(samples), 0, CLASSES)
        return self.classify(log_mel(samples, lengths, self.filters), frame_counts(lengths))

    def classify(self, features: Tensor, frames: Tensor | None = None) -> Tensor:
        """The log posteriors of `log_mel`'s features. Without `frames`, every clip fills the batch."""
        count = features.shape[1]
        features = functional.pad(features, (0, 0, 0, -count % 2 ** (len(self.config["widths"]) - 1)))
        real = None
        if frames is not None or features.shape[1] != count:
            ends = count if frames is None else frames[:, None, None]
            real = (torch.arange(features.shape[1], device=features.device)[None, :, None] < ends).to(features.dtype)
        hidden = self.levels(self.stem(features).relu(), real)
        scores: Tensor = self.head(_normalised(hidden[:, :count], None))
        return scores.log_softmax(2)

"""Fits the boundary network on the synthetic set, and writes its weights: python -m benchmarks.speech.fit_boundaries

First it prints the error on each voice when that voice is left out of the fit.
"""

import json

import torch
from torch import Tensor

from alignd.speech.models import boundary_network
from benchmarks.speech.boundaries import mean_error
from benchmarks.speech.corpus import Clip, given_or_synthetic, model

HIDDEN, PASSES, BATCH, COPIES = 24, 12, 128, 4
# The labels are only this good, in seconds.
SPREAD = 0.008


def recoloured(decibels: Tensor) -> Tensor:
    """As if through another microphone, perhaps a telephone's, and in more noise."""
    tilted = decibels + 4 * torch.randn(decibels.shape[1])
    tilted[:, -1] -= 30 * float(torch.rand(()) < 0.2)
    noise = (
        tilted.max() - 30 - 40 * torch.rand(()) + 5 * torch.randn(decibels.shape[1]) + 2 * torch.randn(decibels.shape)
    )
    return torch.logaddexp(tilted / 4.343, noise / 4.343) * 4.343


def examples(clips: list[Clip], side: int) -> tuple[Tensor, Tensor, Tensor]:
    inputs, kinds, targets = [], [], []
    for clip in clips:
        found, envelope = clip.ctc_spans()
        if clip.reference is None or not all(word.labels for word in found.words):
            continue
        sides = boundary_network.sides_of(found, model().vocabulary, model().frame_seconds)[side]
        decibels = torch.from_numpy(envelope.decibels()).float()
        for copy in range(COPIES):
            times, known = boundary_network.features(sides, recoloured(decibels) if copy else decibels, envelope.step)
            inputs.append(known)
            kinds.append(sides.kinds)
            targets.append((-(times - torch.from_numpy(clip.reference[:, side, None])).abs() / SPREAD).softmax(1))
    return torch.cat(inputs), torch.cat(kinds), torch.cat(targets).float()


def fit(inputs: Tensor, kinds: Tensor, targets: Tensor) -> dict[str, Tensor]:
    shapes = {"hidden": (HIDDEN, inputs.shape[2] + boundary_network.KIND_INPUTS), "bias": (HIDDEN,), "out": (HIDDEN,)}
    weights = {name: (0.1 * torch.randn(shape)).requires_grad_() for name, shape in shapes.items()}
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, PASSES * (len(inputs) // BATCH + 1))
    for _ in range(PASSES):
        for batch in torch.randperm(len(inputs)).split(BATCH):
            optimiser.zero_grad()
            scores = boundary_network.score(weights, inputs[batch], kinds[batch])
            torch.nn.functional.cross_entropy(scores, targets[batch]).backward()
            optimiser.step()
            schedule.step()
    return weights


def install(clips: list[Clip]) -> None:
    torch.manual_seed(0)
    fitted = {name: fit(*examples(clips, side)) for side, name in enumerate(boundary_network.SIDES)}
    stored = {side: {k: v.double().round(decimals=3).tolist() for k, v in ws.items()} for side, ws in fitted.items()}
    boundary_network.WEIGHTS.write_text(json.dumps(stored, separators=(",", ":")) + "\n")
    boundary_network.fitted.cache_clear()


def main() -> None:
    clips = given_or_synthetic([])
    for voice in sorted({clip.path.stem.rpartition("-")[0] for clip in clips}):
        install([clip for clip in clips if not clip.path.stem.startswith(voice)])
        print(
            f"{voice}, left out: {mean_error([clip for clip in clips if clip.path.stem.startswith(voice)])}", flush=True
        )
    install(clips)
    print(f"all voices, fitted: {mean_error(clips)}")


if __name__ == "__main__":
    main()

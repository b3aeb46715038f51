"""The best paths of many targets in one native call."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from alignd.device import Device
from alignd.errors import Invalid
from alignd_ops import ragged

# A wildcard matches any frame, at this cost beside the best class, so that spelt words keep their own frames.
_WILDCARD_COST = 0.5


class Target(NamedTuple):
    """A label equal to the number of classes is the wildcard."""

    emissions: torch.Tensor
    labels: Sequence[int]
    blank: int
    label_loop: bool = True
    has_wildcard: bool = False


class Path(NamedTuple):
    """What follows `score` is unspecified unless that is finite."""

    finding: list[float]  # the emissions' row of `ragged.inspect`
    score: float  # not normalised
    classes: NDArray[np.int32]  # (frames,)
    spans: NDArray[np.int64]  # (labels, 2)
    confidences: NDArray[np.float64]  # (labels,)


def check_frames(target: Target, field: str) -> None:
    frames, labels = target.emissions.shape[0], target.labels
    if frames >= 2 * len(labels):
        return
    repeats = sum(a == b for a, b in pairwise(labels)) if target.label_loop else 0
    if frames < len(labels) + repeats:
        parted = f", and {repeats:,} for blanks between equal neighbours" if repeats else ""
        detail = f"needs {len(labels) + repeats:,} frames ({len(labels):,} for labels{parted}) but was given {frames:,}"
        raise Invalid("too_few_frames", f"the target {detail}", field)


def find_paths(device: Device, targets: Sequence[Target]) -> list[Path]:
    items = [ragged.Item(source, t.labels, t.blank, t.label_loop) for source, t in enumerate(targets)]

    def kernel(matrices: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        norms, findings = ragged.inspect(matrices)
        wide = [_with_wildcard(m) if t.has_wildcard else m for m, t in zip(matrices, targets, strict=True)]
        return [findings, *ragged.best_paths(wide, items, norms)]

    cells = sum(t.emissions.numel() + t.emissions.shape[0] * len(t.labels) for t in targets)
    results = device.run(kernel, [target.emissions for target in targets], cells)
    findings, scores, classes, spans, confidences = (result.numpy() for result in results)
    paths, frame, label = [], 0, 0
    for target, finding, score in zip(targets, findings.tolist(), scores.tolist(), strict=True):
        frames, labels = slice(frame, frame + target.emissions.shape[0]), slice(label, label + len(target.labels))
        paths.append(Path(finding, score, classes[frames], spans[labels], confidences[labels]))
        frame, label = frames.stop, labels.stop
    return paths


def _with_wildcard(emissions: torch.Tensor) -> torch.Tensor:
    wide = emissions if emissions.dtype == torch.float64 else emissions.float()
    return torch.cat([wide, wide.amax(1, keepdim=True) - _WILDCARD_COST], 1)

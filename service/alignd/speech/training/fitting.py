"""Fits the network to labelled frames by cross-entropy."""

import functools
import logging
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from alignd.speech.models.phone_network import PhoneNetwork
from alignd.speech.models.phone_sets import STATES
from alignd.speech.training.corpus import CLASSES, INVENTORY, SILENCE, Labelled
from alignd.speech.training.drawing import drawn_ahead

if TYPE_CHECKING:  # it imports SciPy, which `make gpu-check` does without
    from alignd.speech.training.augmentation import Batch, Batches

_log = logging.getLogger(__name__)
_MOMENTUM, _WEIGHT_DECAY, _WARM_UP_STEPS, _REPORT_STEPS = 0.9, 0.03, 30, 100
# A language has the phones that make up this share of its own. With fewer in all, it keeps those that it had, too.
_RAREST_SHARE, _FEWEST_PHONES = 4e-4, 2000


class _Optimiser:
    """The hidden matrices take Muon's orthogonalised steps, and the rest Adam's.

    Each class's output weights also take a step for every similar phone, which is the smaller the more articulatory
    features part the two. So a rare phone borrows from its neighbours. Torch's own Muon always works in bfloat16, which
    many CPUs emulate.
    """

    def __init__(self, network: PhoneNetwork, dtype: torch.dtype) -> None:
        self._dtype = dtype
        self._head = head = network.head.weight
        self._matrices = [weight for weight in network.levels.parameters() if weight.dim() == 2]
        self.momenta = [torch.zeros_like(weight) for weight in self._matrices]
        self._shared, self._alike = torch.zeros_like(head), head.new_zeros(CLASSES, CLASSES)
        alike = torch.tensor(-INVENTORY.distances).exp()
        self._alike[:SILENCE, :SILENCE] = torch.kron(alike / alike.sum(1, keepdim=True), torch.eye(STATES))
        others = [weight for weight in network.parameters() if all(weight is not each for each in self._matrices)]
        self.adam = torch.optim.Adam([*others, self._shared], betas=(0.9, 0.98))

    @torch.no_grad()
    def step(self, rate: float) -> None:
        assert self._head.grad is not None
        self._shared.grad = self._alike.T @ self._head.grad
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        self._head += self._alike @ self._shared
        self._shared.zero_()
        for weight, momentum in zip(self._matrices, self.momenta, strict=True):
            assert weight.grad is not None
            ahead = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
            direction = _orthogonalised(ahead.to(self._dtype))
            weight.mul_(1 - rate * _WEIGHT_DECAY).sub_(direction, alpha=rate * 0.2 * math.sqrt(max(weight.shape)))


def fit(
    network: PhoneNetwork,
    batches: "Batches",
    steps: int,
    rate: float = 3e-3,
    on_step: Callable[[int], object] | None = None,
    checkpoint: Path | None = None,
    processes: int = 0,
) -> None:
    """Train in place, on the network's device, with a learning rate that falls from `rate` to nothing.

    The `checkpoint` file is written every hundred steps. If it is there at the start, training goes on from it.
    `processes` draw the batches, or else a thread.
    """
    # Where the CPU has bfloat16, gradients come from a copy in that type, in under half the time.
    dtype = torch.bfloat16 if network.filters.is_cpu and torch.cpu._is_avx512_bf16_supported() else torch.float32
    working = network if dtype == torch.float32 else deepcopy(network).to(dtype)
    optimiser, done, losses = _Optimiser(network, dtype), 0, list[Tensor]()
    _add_phone_sets(network, batches.corpus)
    offsets = functools.cache(network.phone_sets.offsets)
    if checkpoint and checkpoint.exists():
        done, weights, optimiser.momenta, adam = torch.load(checkpoint, network.filters.device)
        network.load_state_dict(weights)
        optimiser.adam.load_state_dict(adam)
    with closing(drawn_ahead(batches, processes)) as drawn:
        for step, batch in zip(range(done, steps), drawn, strict=False):
            if working is not network:
                working.load_state_dict(network.state_dict())
            loss = _loss(working, batch, offsets)
            gradients = torch.autograd.grad(loss, list(working.parameters()))
            for weight, gradient in zip(network.parameters(), gradients, strict=True):
                weight.grad = gradient.float()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step(rate * min((step + 1) / _WARM_UP_STEPS, 1, (1 - step / steps) / 0.8))
            losses.append(loss.detach())
            if on_step:
                on_step(step + 1)
            if checkpoint and (step + 1) % _REPORT_STEPS == 0:
                _log.info("step %d of %d: loss %.3f", step + 1, steps, torch.stack(losses[-_REPORT_STEPS:]).mean())
                state = step + 1, network.state_dict(), optimiser.momenta, optimiser.adam.state_dict()
                torch.save(state, draft := checkpoint.with_suffix(".part"))
                draft.replace(checkpoint)
    network.config.setdefault("decoding", {})["log_prior"] = _log_prior(batches.corpus, offsets)


def _loss(network: PhoneNetwork, batch: "Batch", offsets: Callable[[str], Tensor]) -> Tensor:
    """Return the cross-entropy among the classes of each row's language."""
    features, classes, languages = batch
    scores = network.classify(features.to(network.filters)).float()
    ruled_out = torch.stack(list(map(offsets, languages)))[:, None].to(scores.device)
    return -(scores + ruled_out).log_softmax(2).gather(2, classes.to(scores.device)).mean()


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values near 1, by Muon's Newton-Schulz iteration (Jordan and others, 2024)."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def _add_phone_sets(network: PhoneNetwork, corpus: Sequence[Labelled]) -> None:
    counts, before = defaultdict[str, Any](int), network.phone_sets
    for each in corpus:
        firsts = each.classes[each.classes % STATES == 0] // STATES
        counts[each.utterance.language] += np.bincount(firsts, minlength=len(INVENTORY.phones) + 1)[:-1]
    for tag, own in counts.items():
        labels = set(np.flatnonzero(own > _RAREST_SHARE * own.sum()).tolist())
        labels |= before.labels(tag) if own.sum() < _FEWEST_PHONES else set()
        network.config.setdefault("languages", {})[tag] = " ".join(INVENTORY.phones[label] for label in sorted(labels))


def _log_prior(corpus: Sequence[Labelled], offsets: Callable[[str], Tensor]) -> list[float]:
    """Return the log of each class's share of the frames in which it was not ruled out."""
    frames, chances = np.ones(CLASSES), np.full(CLASSES, float(CLASSES))
    for labelled in corpus:
        frames += np.bincount(labelled.classes, np.diff(labelled.ends, prepend=0), CLASSES)
        chances += labelled.ends[-1] * offsets(labelled.utterance.language).exp().numpy()
    return [round(math.log(share), 3) for share in frames / chances]

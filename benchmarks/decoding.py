"""CTC decoding against torchaudio's beam search, which needs flashlight-text, and against a greedy loop in torch."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torchaudio.models.decoder import ctc_decoder

from alignd_ops.decode import Hypothesis, ctc_beam_decode, ctc_greedy_decode
from benchmarks.workloads import BATCH, FRAMES, Workload

BEAM = 16
# The peer takes seconds for a whole batch.
BEAM_BATCH = 4


def workloads() -> Iterator[Workload]:
    for classes in (32, 1024):
        yield _greedy(classes)
        yield _beam(classes)


def _emissions(batch: int, classes: int) -> Tensor:
    """Like a trained model's: one class stands out in each frame, and in two frames of three it is the blank."""
    generator = torch.Generator().manual_seed(0)
    peaks = torch.randint(2, classes, (batch, FRAMES, 1), generator=generator)
    peaks *= torch.rand(peaks.shape, generator=generator) < 1 / 3
    return (2 * torch.randn(batch, FRAMES, classes, generator=generator)).scatter(2, peaks, 14).log_softmax(-1)


def _greedy(classes: int) -> Workload:
    log_probs = _emissions(BATCH, classes)

    def theirs() -> list[list[int]]:
        merged = (path.unique_consecutive() for path in log_probs.argmax(-1))
        return [tokens[tokens != 0].tolist() for tokens in merged]

    def check(ours: list[Hypothesis], theirs: list[list[int]]) -> None:
        assert [best.tokens for best in ours] == theirs

    name = f"Greedy decoding, {classes} classes"
    return Workload(name, "torch argmax loop", 1, lambda: ctc_greedy_decode(log_probs), theirs, check)


def _beam(classes: int) -> Workload:
    """The peer tries only each frame's best classes, as many as can enter the beam, which is far quicker for it."""
    log_probs = _emissions(BEAM_BATCH, classes)
    tokens = ["-", "|", *map(str, range(2, classes))]
    decoder = ctc_decoder(None, tokens, beam_size=BEAM, beam_size_token=BEAM + 2, beam_threshold=50, log_add=True)

    def ours() -> list[list[Hypothesis]]:
        return ctc_beam_decode(log_probs, beam_size=BEAM, beam_threshold=50)

    def check(ours: list[list[Hypothesis]], theirs: list[list[Any]]) -> None:
        # The peer puts a `|` at each end.
        assert [best.tokens for (best,) in ours] == [best.tokens.tolist()[1:-1] for (best,) in theirs]

    name = f"Beam decoding, {BEAM_BATCH} sequences, beam {BEAM}, {classes} classes"
    return Workload(name, "torchaudio ctc_decoder", 5, ours, lambda: decoder(log_probs), check)

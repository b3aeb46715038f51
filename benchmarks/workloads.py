"""What is timed: our public function and its peers, on the same seeded input, with a check that they agree."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import jiwer
import torch
import torchaudio.functional
from rapidfuzz.distance import Levenshtein
from torch import Tensor

import alignd_ops as ops
from benchmarks.corpus import UTTERANCES, corpus

BATCH, FRAMES = 32, 500


@dataclass(frozen=True)
class Workload:
    """`check(ours(), theirs())` raises if the two disagree. `target` is the least ratio on one thread."""

    name: str
    peer: str
    target: float
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    check: Callable[[Any, Any], None]


def workloads() -> Iterator[Workload]:
    yield _viterbi(labels=150, classes=32, target=25)
    yield _viterbi(labels=150, classes=29, target=25)
    yield _viterbi(labels=60, classes=1024, target=3)
    yield _forward_sum(labels=150, classes=32, target=15)
    yield _forward_sum(labels=60, classes=1024, target=5)
    yield from _error_counts()


def ctc_batch(labels: int, classes: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    generator = torch.Generator().manual_seed(0)
    log_probs = torch.randn(BATCH, FRAMES, classes, generator=generator).log_softmax(-1)
    targets = torch.randint(1, classes, (BATCH, labels), generator=generator, dtype=torch.int32)
    return log_probs, targets, torch.full((BATCH,), FRAMES), torch.full((BATCH,), labels)


def _viterbi(labels: int, classes: int, target: float) -> Workload:
    batch = ctc_batch(labels, classes)
    utterances = list(zip(*(tensor.split(1) for tensor in batch), strict=True))

    def check(ours: tuple[Tensor, Tensor], theirs: list[tuple[Tensor, Tensor]]) -> None:
        paths, scores = (torch.cat(parts) for parts in zip(*theirs, strict=True))
        # Two paths whose totals differ by a float32 rounding are both right.
        torch.testing.assert_close(ours[1].double().sum(1), scores.double().sum(1), rtol=1e-6, atol=0)
        assert (ours[0] == paths).double().mean() > 0.999

    return Workload(
        f"Viterbi, {labels} labels, {classes} classes",
        "torchaudio forced_align",
        target,
        lambda: ops.forced_align(*batch),
        lambda: [torchaudio.functional.forced_align(*utterance) for utterance in utterances],
        check,
    )


def _forward_sum(labels: int, classes: int, target: float) -> Workload:
    log_probs, *others = ctc_batch(labels, classes)
    arguments = (log_probs.transpose(0, 1).contiguous(), *others)
    return Workload(
        f"Forward sum, {labels} labels, {classes} classes",
        "torch ctc_loss",
        target,
        lambda: ops.ctc_loss(*arguments, reduction="none"),
        lambda: torch.nn.functional.ctc_loss(*arguments, reduction="none"),
        lambda ours, theirs: torch.testing.assert_close(ours, theirs, rtol=1e-5, atol=0),
    )


def _error_counts() -> Iterator[Workload]:
    references, hypotheses = corpus()
    name = f"WER counts, {UTTERANCES:,} utterances"

    def ours() -> Tensor:
        return ops.error_counts(references, hypotheses)

    def check_jiwer(counts: Tensor, output: jiwer.WordOutput) -> None:
        assert counts.sum(0).tolist() == [output.hits, output.substitutions, output.deletions, output.insertions]

    def editops() -> list[Any]:
        return [Levenshtein.editops(a.split(), b.split()) for a, b in zip(references, hypotheses, strict=True)]

    def check_editops(counts: Tensor, lists: list[Any]) -> None:
        tags = [[edit.tag for edit in edits] for edits in lists]
        assert counts[:, 1:].tolist() == [[row.count(tag) for tag in ("replace", "delete", "insert")] for row in tags]

    yield Workload(
        name, "jiwer process_words", 20, ours, lambda: jiwer.process_words(references, hypotheses), check_jiwer
    )
    yield Workload(name, "rapidfuzz editops loop", 1.5, ours, editops, check_editops)

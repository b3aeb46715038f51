"""Times the CTC ops and their peers on the GPU, from the call until the device is idle, and prints the ratios."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

import alignd_ops as ops

BATCHES = (1, 32, 64, 256)
CLASSES = 32
TARGET_BATCH = 64


class Row(NamedTuple):
    """`theirs` is a reason if the peer cannot run. `check(ours(), theirs())` raises if the two disagree."""

    work: str
    peer: str
    target: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any] | str
    check: Callable[[Any, Any], None]


class Batch:
    """Scores and targets are on the device. Lengths are on the host, where every side wants them."""

    def __init__(self, size: int, frames: int, labels: int, device: str) -> None:
        generator = torch.Generator().manual_seed(0)
        self.time_major = torch.randn(frames, size, CLASSES, generator=generator).log_softmax(-1).to(device)
        self.batch_major = self.time_major.transpose(0, 1).contiguous()
        self.host_targets = torch.randint(1, CLASSES, (size, labels), generator=generator, dtype=torch.int32)
        self.targets = self.host_targets.long().to(device)
        self.lengths = torch.full((size,), frames), torch.full((size,), labels)


def alignment_row(batch: Batch) -> Row:
    def check(ours: tuple[Tensor, Tensor], theirs: list[tuple[Tensor, Tensor]]) -> None:
        scores = torch.cat([frame_scores for _, frame_scores in theirs]).to(ours[1].device)
        torch.testing.assert_close(ours[1].double().sum(1), scores.double().sum(1), rtol=1e-4, atol=0)

    row = Row(
        "Viterbi",
        "torchaudio forced_align",
        "100x",
        lambda: ops.forced_align(batch.batch_major, batch.targets),
        "",
        check,
    )
    try:
        from torchaudio.functional import forced_align  # type: ignore[import-not-found,import-untyped,unused-ignore]
    except (ImportError, OSError, RuntimeError):
        return row._replace(theirs="not installed")
    # It takes one utterance at a time.
    utterances = list(zip(batch.batch_major[:, None], batch.targets.int()[:, None], strict=True))
    return row._replace(theirs=lambda: [forced_align(*utterance) for utterance in utterances])


def loss_rows(batch: Batch, cudnn: bool) -> Iterator[Row]:
    # Torch hands the loss to cuDNN only for int32 targets laid end to end on the host.
    targets = batch.host_targets.flatten() if cudnn else batch.targets
    frames, labels = (tensor.tolist() for tensor in batch.lengths)
    leaf = batch.time_major.clone().requires_grad_()

    def loss(log_probs: Tensor) -> Tensor:
        return F.ctc_loss(log_probs, targets, frames, labels, reduction="none")  # type: ignore[arg-type]

    ones = leaf.new_ones(leaf.size(1))
    usable = ("Cudnn" in str(loss(leaf).grad_fn)) == cudnn
    peer, absent = f"torch ctc_loss, {'cuDNN' if cudnn else 'native'}", "not available"
    yield Row(
        "Forward",
        peer,
        "3x",
        lambda: ops.ctc_loss(batch.time_major, batch.targets, *batch.lengths, reduction="none"),
        (lambda: loss(batch.time_major)) if usable else absent,
        lambda ours, theirs: torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=0),
    )
    # Torch's gradient is ours plus the probabilities. Its sums are float32 logarithms.
    yield Row(
        "Forward-backward",
        peer,
        "3x",
        lambda: torch.autograd.grad(ops.ctc_loss(leaf, batch.targets, *batch.lengths, reduction="none"), leaf, ones)[0],
        (lambda: torch.autograd.grad(loss(leaf), leaf, ones)[0]) if usable else absent,
        lambda ours, theirs: torch.testing.assert_close(batch.time_major.exp() + ours, theirs, rtol=0, atol=0.02),
    )


def median_ms(call: Callable[[], Any], wait: Callable[[], None], seconds: float) -> float:
    """Of as many calls as fit in `seconds`, and of at least three."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        wait()
        start = time.perf_counter()
        call()
        wait()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dry-run", action="store_true", help="use the CPU and small sizes")
    dry_run = parser.parse_args().dry_run
    device, frames, labels, seconds = ("cpu", 40, 10, 0.0) if dry_run else ("cuda", 500, 150, 0.25)
    wait = torch.cpu.synchronize if dry_run else torch.cuda.synchronize
    print(f"{frames} frames, {labels} labels, {CLASSES} classes, float32, on {device}; medians\n")
    print("| work | batch | peer | peer, ms | alignd, ms | ratio | target |\n|---|--:|---|--:|--:|--:|--:|")
    disagreements = []
    for size in BATCHES:
        batch = Batch(size, frames, labels, device)
        for row in [alignment_row(batch), *loss_rows(batch, cudnn=False), *loss_rows(batch, cudnn=True)]:
            result = row.ours()
            ours = median_ms(row.ours, wait, seconds)
            if isinstance(row.theirs, str):
                timings = [row.theirs, f"{ours:.3f}", ""]
            else:
                try:
                    row.check(result, row.theirs())
                except AssertionError as error:
                    disagreements.append(f"\n{row.work} at batch {size} disagrees with {row.peer}: {error}")
                theirs = median_ms(row.theirs, wait, seconds)
                timings = [f"{theirs:.3f}", f"{ours:.3f}", f"{theirs / ours:.1f}x"]
            cells = [row.work, str(size), row.peer, *timings, row.target * (size == TARGET_BATCH)]
            print(f"| {' | '.join(cells)} |", flush=True)
    print(*disagreements, sep="\n")
    return int(bool(disagreements))


if __name__ == "__main__":
    raise SystemExit(main())

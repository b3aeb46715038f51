"""The CTC loss with its gradient against torch's, and the ops on automata against RETURNN's."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from returnn.torch.util import native_op
from torch import Tensor

import alignd_ops as ops
from alignd_ops import returnn
from benchmarks.workloads import BATCH, FRAMES, Workload, ctc_batch

LABELS, CLASSES = 150, 32


def workloads() -> Iterator[Workload]:
    yield _loss(LABELS, CLASSES, target=10)
    yield _loss(60, 1024, target=1.5)
    log_probs, targets, frames, lengths = ctc_batch(LABELS, CLASSES)
    scores = log_probs.transpose(0, 1).contiguous()
    graph = native_op.get_ctc_fsa_fast_bw(targets=targets, seq_lens=lengths.int(), blank_idx=0)
    yield from _automata("the CTC automaton", scores, frames.int(), *graph, targets=(5, 20))
    yield from _automata("random automata", scores, frames.int(), *_random_automata(), targets=(1, 1))


def _loss(labels: int, classes: int, target: float) -> Workload:
    """Both sides start from log-probabilities. Torch's gradient is ours plus their exponential."""
    log_probs, *others = ctc_batch(labels, classes)
    leaf = log_probs.transpose(0, 1).contiguous().requires_grad_()

    def step(loss_function: Callable[..., Tensor]) -> tuple[Tensor, Tensor]:
        loss = loss_function(leaf, *others, reduction="sum")
        return loss, torch.autograd.grad(loss, leaf)[0]

    def check(ours: tuple[Tensor, Tensor], theirs: tuple[Tensor, Tensor]) -> None:
        torch.testing.assert_close(ours[0], theirs[0], rtol=1e-5, atol=0)
        torch.testing.assert_close(ours[1] + leaf.exp(), theirs[1], rtol=0, atol=0.01)

    name = f"Loss and gradient, {labels} labels, {classes} classes"
    calls = partial(step, ops.ctc_loss), partial(step, torch.nn.functional.ctc_loss)
    return Workload(name, "torch ctc_loss", target, *calls, check)


def _random_automata(states: int = 300, edges: int = 750) -> tuple[Tensor, Tensor, Tensor]:
    """Of the CTC automaton's size. A ring connects the states; all other edges, and every edge's class, are random."""
    generator = torch.Generator().manual_seed(0)
    first = torch.arange(BATCH) * states
    linked = torch.randint(states, (2, BATCH, edges), generator=generator)
    linked[0, :, :states], linked[1, :, :states] = torch.arange(states), torch.arange(states).roll(-1)
    classes = torch.randint(CLASSES, (BATCH, edges), generator=generator)
    rows = torch.stack([*(linked + first[:, None]), classes, torch.arange(BATCH)[:, None].expand(-1, edges)])
    ends = torch.stack([first, first + states - 1])
    return rows.flatten(1).int(), -torch.rand(BATCH * edges, generator=generator), ends.int()


def _automata(
    name: str, scores: Tensor, frames: Tensor, edges: Tensor, weights: Tensor, ends: Tensor, targets: tuple[int, int]
) -> Iterator[Workload]:
    def same_paths(ours: tuple[Tensor, Tensor], theirs: tuple[Tensor, Tensor]) -> None:
        assert ours[1].isfinite().all()
        torch.testing.assert_close(ours[1], theirs[1], rtol=1e-5, atol=0)
        assert (ours[0] == theirs[0]).double().mean() > 0.99

    def same_shares(ours: tuple[Tensor, Tensor], theirs: tuple[Tensor, Tensor]) -> None:
        torch.testing.assert_close(ours[1], theirs[1], rtol=1e-5, atol=0)
        torch.testing.assert_close((-ours[0]).exp(), (-theirs[0]).exp(), rtol=0, atol=0.01)

    graph = {"edges": edges, "start_end_states": ends, "weights": -weights}
    best = {**graph, "am_scores": scores, "am_seq_len": frames}
    # This version of RETURNN takes costs for weights in both ops.
    calls = partial(returnn.fast_viterbi, **best | {"weights": weights}), partial(native_op.fast_viterbi, **best)
    yield Workload(f"Viterbi on {name}", "RETURNN fast_viterbi", targets[0], *calls, same_paths)
    summed = {**graph, "am_scores": -scores, "seq_mask": torch.ones(FRAMES, BATCH)}
    calls = partial(returnn.fast_baum_welch, **summed), partial(native_op.fast_baum_welch, **summed)
    yield Workload(f"Baum-Welch on {name}", "RETURNN fast_baum_welch", targets[1], *calls, same_shares)

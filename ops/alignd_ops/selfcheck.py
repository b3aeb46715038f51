"""Runs every CUDA kernel variant against the CPU kernels."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from alignd_ops.native import ops_for

# (frames, labels) for the warp, block and tiled variants in either precision, then two with nothing to find.
_SIZES = [(70, 21), (230, 130), (1300, 620), (0, 0), (5, 9)]
# More than one of Viterbi's segments.
_LONG = (8300, 70)
# The lengths of both sides, for the same variants of edit distance.
_PAIRS = [(37, 50), (700, 1100), (8300, 90), (0, 3)]
# Batches of automata as (frames, states, edges): one that fits a warp, then dense, wide and empty ones.
_AUTOMATA = [[(19, 7, 30)], [(21, 9, 700), (35, 300, 1500), (0, 2, 3), (4, 1, 0)]]
_CLASSES, _BLANK = 29, 4
_DTYPES = (torch.float32, torch.float16, torch.bfloat16, torch.float64)

# Runs ops from the namespace that it is given, on the tensors that its second argument puts in place.
_Run = Callable[[Any, Callable[[Tensor], Tensor]], list[Tensor]]


class SelfCheckError(RuntimeError):
    """A kernel's result differs from that of the CPU kernel."""


def self_check(device: torch.device | str, *, kernels: Any = None) -> None:
    """Compares the ops on `device` with those on the CPU, on seeded input, compiling them first if need be.

    Raises SelfCheckError on a mismatch, BuildError on a failed build and RuntimeError on a CUDA error. `kernels`
    stands in for `torch.ops.alignd` on the side that is checked.
    """
    reference = ops_for(torch.empty(0, device="cpu"), "the reference")
    if kernels is None:
        kernels = ops_for(torch.empty(0, device=device), "the device")
    for name, run in _checks(torch.Generator().manual_seed(0)):
        results = zip(
            run(kernels, lambda tensor: tensor.to(device)), run(reference, lambda tensor: tensor), strict=True
        )
        for index, (found, expected) in enumerate(results):
            tolerance = 2e-5 if expected.is_floating_point() else 0
            try:
                torch.testing.assert_close(found.cpu(), expected, rtol=tolerance / 10, atol=tolerance, equal_nan=True)
            except AssertionError as error:
                detail = " ".join(str(error).split())
                raise SelfCheckError(f"{name} on {device} differs from the CPU's in result {index}: {detail}") from None


def _checks(generator: torch.Generator) -> Iterator[tuple[str, _Run]]:
    for index, dtype in enumerate(_DTYPES):
        # The half types run float32's kernels, which have then been through both topologies.
        for label_loop in (True, False) if dtype.itemsize > 2 else (index % 2 == 0,):
            sizes = _SIZES if dtype.itemsize > 2 else _SIZES[:2]
            for name, run in _ctc_checks(generator, sizes, dtype, label_loop):
                yield f"{name} ({dtype}, label_loop={label_loop})", run
    for dtype, label_loop in ((torch.float32, True), (torch.float64, False)):
        yield (
            f"CTC Viterbi in segments ({dtype})",
            dict(_ctc_checks(generator, [_LONG], dtype, label_loop))["CTC Viterbi"],
        )
    yield from _edit_checks(generator)
    for dtype in (torch.float32, torch.float64):
        yield f"CTC with real values ({dtype})", _real_target_check(generator, dtype)
        for batch in _AUTOMATA:
            yield from _automaton_checks(generator, batch, dtype)


def _draw(generator: torch.Generator, high: int, *shape: int) -> Tensor:
    return torch.randint(high, shape, generator=generator, device="cpu")


def _ctc_checks(
    generator: torch.Generator, sizes: list[tuple[int, int]], dtype: torch.dtype, label_loop: bool
) -> Iterator[tuple[str, _Run]]:
    frames, lengths = torch.tensor(sizes, device="cpu").T
    # Sums of these are exact and often equal, so the best paths must agree to the frame, ties included.
    scores = _draw(generator, 12, int(frames.max()), len(sizes), _CLASSES).to(dtype) / -4
    targets = (_BLANK + 1 + _draw(generator, _CLASSES - 1, int(lengths.sum()))) % _CLASSES
    items = torch.tensor([(b, length, _BLANK, label_loop) for b, (_, length) in enumerate(sizes)], device="cpu")

    def matrices(placed: Tensor) -> list[Tensor]:
        return [placed[:count, b] for b, (count, _) in enumerate(sizes)]

    def inspect(ops: Any, place: Callable[[Tensor], Tensor]) -> list[Tensor]:
        spoilt = scores[:, 0].clone()
        spoilt[40, 3] = torch.nan
        norms, findings = ops.ragged_inspect([*matrices(place(scores)), place(spoilt.softmax(-1)[:40]), place(spoilt)])
        return [norms[: int(frames.sum())], findings]

    def viterbi(ops: Any, place: Callable[[Tensor], Tensor]) -> list[Tensor]:
        emissions = matrices(place(scores))
        norms = torch.cat([matrix.double().logsumexp(1) for matrix in matrices(scores)])
        totals, classes, spans, confidences = ops.ragged_align(emissions, targets, items, place(norms))
        # The sequences without a path come last, and their part of the results is unspecified.
        found = totals.isfinite().cpu()
        frame_count, label_count = int(frames[found].sum()), int(lengths[found].sum())
        return [totals, classes[:frame_count], spans[:label_count], confidences[:label_count]]

    def padded_viterbi(ops: Any, place: Callable[[Tensor], Tensor]) -> list[Tensor]:
        first_two = place(scores).transpose(0, 1)[:2], targets[: int(lengths[:2].sum())], frames[:2], lengths[:2]
        time_major = first_two[0].transpose(0, 1), *first_two[1:]
        return [*ops.forced_align(*first_two, _BLANK, label_loop), *ops.ctc_best_paths(*time_major, _BLANK, label_loop)]

    def forward(ops: Any, place: Callable[[Tensor], Tensor]) -> list[Tensor]:
        return [ops.ctc_forward(place(scores), targets, frames, lengths, _BLANK, label_loop)]

    def occupancies(ops: Any, place: Callable[[Tensor], Tensor]) -> list[Tensor]:
        return list(ops.ctc_occupancies(place(scores), targets, frames, lengths, _BLANK, label_loop))

    yield from {
        "inspection": inspect,
        "CTC Viterbi": viterbi,
        "forced_align": padded_viterbi,
        "CTC forward": forward,
        "CTC forward-backward": occupancies,
    }.items()


def _edit_checks(generator: torch.Generator) -> Iterator[tuple[str, _Run]]:
    a_len, b_len = torch.tensor(_PAIRS, device="cpu").T
    a, b = (_draw(generator, 40, len(_PAIRS), int(lengths.max())) for lengths in (a_len, b_len))
    last, symbols = _draw(generator, 300, len(_PAIRS), b.shape[1] + 1), _draw(generator, 40, len(_PAIRS), 50)

    def stepping(place: Callable[[Tensor], Tensor], symbols: Tensor) -> tuple[Tensor, ...]:
        return place(last), place(symbols), place(a_len), place(a_len == 0), place(b.int()), b_len

    checks: dict[str, _Run] = {
        "edit distance": lambda ops, place: [ops.edit_distance(place(a), a_len, place(b.int()), b_len)],
        "edit distance rows": lambda ops, place: [ops.edit_rows(place(b), b_len, place(a), a_len)],
        "edit distance step": lambda ops, place: [ops.edit_step(*stepping(place, symbols[:, 0]))],
        "edit distance reduction": lambda ops, place: [
            ops.edit_reduce(*stepping(place, symbols), least, 3) for least in (False, True)
        ],
    }
    yield from checks.items()


def _real_target_check(generator: torch.Generator, dtype: torch.dtype) -> _Run:
    frames, lengths = torch.tensor([(110, 70), (9, 2), (2, 5)], device="cpu").T
    shapes = (110, _CLASSES), (110, 33), (70, 33)
    scores, means, values = (_draw(generator, 4, 3, *shape).to(dtype) / -4 for shape in shapes)
    targets = _BLANK + 1 + _draw(generator, 5, 3, 70)
    others = frames, lengths, 2.0, _BLANK, _BLANK + 1, True
    return lambda ops, place: list(ops.custom_ctc(place(scores), targets, place(means), place(values), *others))


def _automaton_checks(
    generator: torch.Generator, sizes: list[tuple[int, int, int]], dtype: torch.dtype
) -> Iterator[tuple[str, _Run]]:
    frames, states, counts = torch.tensor(sizes, device="cpu").T
    starts, owners = states.cumsum(0) - states, torch.repeat_interleave(counts)
    linked = starts[owners] + _draw(generator, 2**20, 2, len(owners)) % states[owners]
    edges = torch.cat([linked, _draw(generator, _CLASSES, 1, len(owners)), owners[None]])
    graph = frames, edges, _draw(generator, 8, len(owners)) / 4 - 1, torch.stack([starts, starts + states // 2])
    scores = _draw(generator, 12, int(frames.max()), len(sizes), _CLASSES).to(dtype) / -4

    def sums(ops: Any, place: Callable[[Tensor], Tensor]) -> list[Tensor]:
        given = place(scores), *graph
        return [*ops.graph_occupancies(*given), *ops.graph_log_occupancies(*given), ops.graph_forward(*given)]

    yield f"Viterbi on automata ({dtype})", lambda ops, place: list(ops.graph_best_paths(place(scores), *graph))
    yield f"Baum-Welch ({dtype})", sums

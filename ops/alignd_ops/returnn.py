"""The native ops of RETURNN 1.20260119, with its names, arguments and defaults.

Results are int32 or float32, and float64 for float64 scores. Padding may hold anything. NaN in a real frame makes
that sequence's score NaN.
"""

from typing import Any

import torch
from torch import Tensor

from alignd_ops import automata
from alignd_ops.edit import edit_distance
from alignd_ops.edit_rows import (
    edit_distance_via_next_edit_distance_row,
    next_edit_distance_reduce,
    next_edit_distance_row,
    optimal_completion_edit_distance,
    optimal_completion_edit_distance_per_successor,
    optimal_completion_edit_distance_per_successor_via_next_edit_distance,
)
from alignd_ops.native import as_tensor, define, ops_for, real_type
from alignd_ops.occupancy import CTC_PARAMETERS, ctc_log_likelihoods, fake_totals

__all__ = [
    "ctc_best_path",
    "ctc_loss",
    "edit_distance",
    "edit_distance_via_next_edit_distance_row",
    "fast_baum_welch",
    "fast_viterbi",
    "get_ctc_fsa_fast_bw",
    "next_edit_distance_reduce",
    "next_edit_distance_row",
    "optimal_completion_edit_distance",
    "optimal_completion_edit_distance_per_successor",
    "optimal_completion_edit_distance_per_successor_via_next_edit_distance",
]


def _fake_best_paths(log_probs: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return fake_totals(log_probs), log_probs.new_empty(log_probs.shape[1], log_probs.shape[0], dtype=torch.int32)


def _fake_automata(targets: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    edges = torch.library.get_ctx().new_dynamic_size()
    return targets.new_empty(4, edges, dtype=torch.int32), targets.new_empty(2, targets.shape[0], dtype=torch.int32)


define(f"ctc_best_paths{CTC_PARAMETERS} -> (Tensor, Tensor)", _fake_best_paths)
define("ctc_automata(Tensor targets, Tensor lengths, int blank, bool label_loop) -> (Tensor, Tensor)", _fake_automata)
define("mask_lengths(Tensor mask) -> Tensor", lambda mask: mask.new_empty(mask.shape[1], dtype=torch.int64))


# An op, since torch.compile cannot trace an error that depends on a tensor's values.
@torch.library.impl("alignd::mask_lengths", "default")
def _mask_lengths(mask: Tensor) -> Tensor:
    lengths = mask.count_nonzero(0)
    wrong = (mask != _real_frames(lengths, len(mask))).any(0)
    if wrong.any():
        raise ValueError(f"seq_mask must be ones and then zeros, but that of sequence {int(wrong.nonzero()[0])} is not")
    return lengths


def fast_baum_welch(
    *,
    am_scores: Tensor,
    seq_mask: Tensor,
    edges: Tensor,
    weights: Tensor,
    start_end_states: Tensor,
    state_buffer: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Minus the log of the occupancies, (T, B, V), and of the sum over all paths, (T, B), on each real frame.

    `am_scores` (T, B, V) and `weights` are costs, and `seq_mask` (T, B) marks the real frames. The automata are those
    of `alignd_ops.automata`. Without a path, both results are +inf. `state_buffer` is not used.
    """
    ops = ops_for(am_scores, "am_scores")
    _require_scores(am_scores, "am_scores", "(frames, batch, classes)")
    seq_mask = as_tensor(seq_mask).detach()
    if seq_mask.shape != am_scores.shape[:2]:
        raise ValueError(f"seq_mask must have the shape {tuple(am_scores.shape[:2])}, not {tuple(seq_mask.shape)}")
    log_scores, lengths = -am_scores.detach(), ops.mask_lengths.default(seq_mask)
    graph = as_tensor(edges), -torch.as_tensor(weights, dtype=torch.float64).detach(), as_tensor(start_end_states)
    totals, log_shares = ops.graph_log_occupancies.default(log_scores, lengths, *graph)
    real = seq_mask.to(am_scores.device, torch.bool)
    invalid = _has_nan(_tops(log_scores, real))
    costs = (0 - totals).masked_fill(invalid, torch.nan).to(log_shares.dtype)
    return log_shares.abs_().masked_fill_(invalid[:, None], torch.inf), torch.where(real, costs, 0)


def fast_viterbi(
    *, am_scores: Tensor, am_seq_len: Tensor, edges: Tensor, weights: Tensor, start_end_states: Tensor
) -> tuple[Tensor, Tensor]:
    """The classes of each best path, (T, B), and its log-score, (B,). See `alignd_ops.graph_best_paths`.

    Here `am_scores` (T, B, V) and `weights` are log-scores. A weight of +inf marks an edge as absent, as it does in
    the automata of later versions of RETURNN.
    """
    ops_for(am_scores, "am_scores")
    weights = torch.as_tensor(weights, dtype=torch.float64)
    weights = weights.masked_fill(weights == torch.inf, -torch.inf)
    _require_scores(am_scores, "am_scores", "(frames, batch, classes)")
    real = _real_frames(_lengths(am_scores, am_seq_len, "am_seq_len"), len(am_scores))
    scores, classes, _ = automata.graph_best_paths(am_scores, am_seq_len, edges, weights, start_end_states)
    invalid = _has_nan(_tops(am_scores, real))
    return classes.masked_fill(invalid, 0), scores.masked_fill(invalid, torch.nan).to(real_type(am_scores))


def get_ctc_fsa_fast_bw(
    *, targets: Tensor, seq_lens: Tensor, blank_idx: int, label_loop: bool = True
) -> tuple[Tensor, Tensor, Tensor]:
    """The edges, weights and start and end states of automata with one path for each CTC labelling of `targets` (B, L).

    The number and the order of the edges are not RETURNN's.
    """
    targets = as_tensor(targets)
    host = targets.cpu()
    edges, ends = ops_for(host, "targets").ctc_automata.default(host, as_tensor(seq_lens).cpu(), blank_idx, label_loop)
    weights = torch.zeros(edges.shape[1], dtype=torch.float32, device=targets.device)
    return edges.to(targets.device), weights, ends.to(targets.device)


def ctc_loss(
    *,
    logits: Tensor,
    logits_seq_lens: Tensor,
    targets: Tensor,
    targets_seq_lens: Tensor,
    label_loop: bool = True,
    logits_time_major: bool = False,
    logits_normalize: bool = True,
    blank_index: int = -1,
    max_approx: bool = False,
) -> Tensor:
    """Each sequence's loss, (B,), over all labellings or, with `max_approx`, the best one.

    `logits` is (B, T, V), or (T, B, V) if time-major. The default blank is the last class. Without a valid labelling
    the loss is +inf and its gradient 0.
    """
    batch = _Batch(logits, logits_seq_lens, targets, targets_seq_lens, logits_time_major, logits_normalize, blank_index)
    if max_approx:
        totals, classes, counted = batch.best_paths(label_loop)
        chosen = torch.where(counted, batch.log_probs.gather(2, classes.long()[..., None])[..., 0], 0)
        totals = torch.where(totals.isfinite(), chosen.sum(0, dtype=torch.float64), totals)
    else:
        totals = ctc_log_likelihoods(batch.log_probs, *batch.integers, batch.blank, label_loop)
    return (
        (0 - totals).masked_fill(batch.blocked, torch.inf).masked_fill(batch.invalid, torch.nan).to(real_type(logits))
    )


def ctc_best_path(
    *,
    logits: Tensor,
    logits_seq_lens: Tensor,
    targets: Tensor,
    targets_seq_lens: Tensor,
    label_loop: bool = True,
    logits_time_major: bool = False,
    logits_normalize: bool = True,
    blank_index: int = -1,
) -> Tensor:
    """The best labelling, always (T, B), with 0 on padded frames and where there is none. On a tie, labels come late.

    `logits_normalize` cannot change which is best.
    """
    batch = _Batch(logits, logits_seq_lens, targets, targets_seq_lens, logits_time_major, False, blank_index)
    return batch.best_paths(label_loop)[1]


class _Batch:
    """The CTC functions' arguments, checked and time-major."""

    def __init__(
        self,
        logits: Tensor,
        frames: Tensor,
        targets: Tensor,
        lengths: Tensor,
        time_major: bool,
        normalize: bool,
        blank: int,
    ) -> None:
        self.ops = ops_for(logits, "logits")
        _require_scores(logits, "logits", "(frames, batch, classes)" if time_major else "(batch, frames, classes)")
        logits = logits if time_major else logits.transpose(0, 1)
        classes = logits.shape[2]
        if not -classes <= blank < classes:
            raise ValueError(f"blank_index is {blank}, but there are {classes} classes")
        if as_tensor(targets).dim() != 2:
            raise ValueError(f"targets must have the shape (batch, labels), not {tuple(as_tensor(targets).shape)}")
        self.logits, self.blank = logits, blank % classes
        self.integers = as_tensor(targets), as_tensor(frames), as_tensor(lengths)
        self.real = _real_frames(_lengths(logits, frames, "logits_seq_lens"), len(logits))
        tops = _tops(logits, self.real)
        self.invalid, self.blocked = _has_nan(tops), (tops == -torch.inf).any(0)
        if normalize:
            self.invalid = self.invalid | (tops == torch.inf).any(0)
            # A softmax of NaN, in the padding or elsewhere, would come back as the gradient there.
            usable = self.real & ~self.invalid & ~self.blocked
            logits = torch.where(usable[..., None], logits, 0).log_softmax(2, real_type(logits))
        self.log_probs = logits

    def best_paths(self, label_loop: bool) -> tuple[Tensor, Tensor, Tensor]:
        """The raw scores, the classes, and which frames are on a path. A softmax would only blur the ties."""
        op = self.ops.ctc_best_paths.default
        totals, classes = op(self.logits.detach(), *self.integers, self.blank, label_loop)
        counted = self.real & totals.isfinite() & ~self.invalid
        return totals, torch.where(counted, classes.T, 0).contiguous(), counted


def _require_scores(scores: Tensor, name: str, shape: str) -> None:
    if scores.dim() != 3 or scores.shape[2] == 0:
        raise ValueError(f"{name} must have the shape {shape}, with a class or more, not {tuple(scores.shape)}")
    if not scores.is_floating_point():
        raise ValueError(f"{name} must hold floating-point numbers, not {scores.dtype}")


def _lengths(scores: Tensor, lengths: Tensor, name: str) -> Tensor:
    """On the device of the time-major `scores`. The kernels' bindings check their values."""
    lengths = as_tensor(lengths)
    if lengths.shape != scores.shape[1:2]:
        raise ValueError(f"{name} must have the shape ({scores.shape[1]},), not {tuple(lengths.shape)}")
    return lengths.to(scores.device)


def _real_frames(lengths: Tensor, frames: int) -> Tensor:
    return torch.arange(frames, device=lengths.device)[:, None] < lengths


def _tops(scores: Tensor, real: Tensor) -> Tensor:
    """Each real frame's best score, or NaN if it has one. The kernels look only at the classes that paths emit."""
    return torch.where(real, scores.detach().amax(2), 0)


def _has_nan(tops: Tensor) -> Tensor:
    return tops.isnan().any(0)

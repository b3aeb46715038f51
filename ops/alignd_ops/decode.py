"""Greedy and prefix-beam CTC decoding. They run on the CPU, to which CUDA input is copied."""

import math
import operator
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from alignd_ops.native import Lengths, as_tensor, define, ops_for

T = TypeVar("T")

define(
    "ctc_decode(Tensor log_probs, Tensor? input_lengths, int blank, bool label_loop, int beam_size, int nbest,"
    " float beam_threshold, Tensor stop) -> (Tensor, Tensor, Tensor, Tensor)"
)


class Hypothesis(NamedTuple):
    tokens: list[int]  # with no blanks, as a target is
    score: float


def ctc_greedy_decode(
    log_probs: Tensor, input_lengths: Lengths | None = None, blank: int = 0, *, label_loop: bool = True
) -> list[Hypothesis]:
    """For each sequence, what its best path spells, and that path's log-score.

    `log_probs` is (B, T, V) and is used as given; padding may hold anything. Among equal classes the lowest wins.
    With `label_loop=False`, every frame that is not blank is a token.

    Raises ValueError, naming the sequence and the frame, for NaN, +inf or a frame that is all -inf.
    """
    return [best for (best,) in _decode(log_probs, input_lengths, blank, label_loop, 0, 1, math.inf, None)]


def ctc_beam_decode(
    log_probs: Tensor,
    input_lengths: Lengths | None = None,
    blank: int = 0,
    *,
    beam_size: int = 16,
    nbest: int = 1,
    beam_threshold: float = math.inf,
    label_loop: bool = True,
    stop: Tensor | None = None,
) -> list[list[Hypothesis]]:
    """For each sequence, up to `nbest` distinct hypotheses, the best first. The input is as for `ctc_greedy_decode`.

    After each frame the search keeps the `beam_size` likeliest prefixes, less any that are more than
    `beam_threshold` below the best. A score is the log of the sum over the paths that stayed in the beam: at most
    the log-likelihood of the tokens, and equal to it if nothing was dropped.

    Another thread can end the search, with no hypotheses, by setting the one bool in `stop`.
    """
    if not 1 <= operator.index(nbest) <= operator.index(beam_size):
        raise ValueError(f"nbest is {nbest} and beam_size is {beam_size}, but 1 <= nbest <= beam_size must hold")
    return _decode(log_probs, input_lengths, blank, label_loop, beam_size, nbest, float(beam_threshold), stop)


def _decode(
    log_probs: Tensor,
    input_lengths: Lengths | None,
    blank: int,
    label_loop: bool,
    beam_size: int,
    nbest: int,
    threshold: float,
    stop: Tensor | None,
) -> list[list[Hypothesis]]:
    host = log_probs.detach().cpu() if isinstance(log_probs, Tensor) and log_probs.is_cuda else log_probs
    ops = ops_for(host, "log_probs")
    frames = None if input_lengths is None else as_tensor(input_lengths).cpu()
    stop = torch.tensor(False, device="cpu") if stop is None else stop
    packed = ops.ctc_decode.default(
        host.detach(), frames, operator.index(blank), label_loop, beam_size, nbest, threshold, stop
    )
    tokens, lengths, scores, counts = (tensor.tolist() for tensor in packed)
    return _split(list(map(Hypothesis, _split(tokens, lengths), scores)), counts)


def _split(values: list[T], sizes: Sequence[int]) -> list[list[T]]:
    return [values[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]

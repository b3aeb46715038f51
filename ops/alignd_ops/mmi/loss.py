"""The MMI loss."""

import dataclasses
import math
import operator
from collections.abc import Callable

import torch
from torch import Tensor

from alignd_ops.automata import graph_log_likelihoods
from alignd_ops.k2 import Fsa, RaggedShape, RaggedTensor, arc_sort, intersect_device, linear_fsa
from alignd_ops.k2.arcs import checked
from alignd_ops.k2.fsa import require_fsa
from alignd_ops.k2.shape import splits_of
from alignd_ops.mmi.graphs import Graph, add_closing_frame, compose_with_ctc, differentiable_occupancies
from alignd_ops.native import Lengths, as_tensor, ops_for, real_type
from alignd_ops.occupancy import ctc_log_likelihoods


class MMILoss(torch.nn.Module):
    """Lattice-free MMI over the CTC topology, as in NeMo, with exact sums.

    `token_lm` is one acceptor whose labels are the classes other than `blank`; 0 is no epsilon. Where it has several
    paths for a text, they are summed. It is copied, and gets no gradient. A negative `blank` counts from the last
    class. `boost_coeff` weighs the L1 distance between the numerator's and the denominator's occupancies.

    The module has no state to move or save: it works on the device of its input.
    """

    def __init__(self, token_lm: Fsa, blank: int, boost_coeff: float = 0) -> None:
        super().__init__()
        if not math.isfinite(boost_coeff):
            raise ValueError(f"boost_coeff is {boost_coeff}, but must be finite")
        self.blank = operator.index(blank)
        self.boost_coeff = boost_coeff
        self._lm = _read_lm(token_lm)
        self._highest_label = max(self._lm.labels.unique().tolist(), default=-1)  # type: ignore[no-untyped-call]
        self._denominators: dict[int, Graph] = {}
        if self.blank >= 0:
            self._denominator(self.blank)

    def forward(
        self, log_probs: Tensor, targets: Tensor, input_lengths: Lengths, target_lengths: Lengths
    ) -> tuple[Tensor, Tensor]:
        """`log_probs` is (B, T, V), and `targets` (B, L) or one after another. Returns `(loss, valid_mask)`.

        The mask is (B,). It is false for a sequence with too few frames, a target that the model does not accept, or
        a sum that is NaN. The loss has an entry for each of the others, in order.
        """
        if torch.compiler.is_compiling():  # sizes depend on the data throughout, so tracing would only cost time
            eager: Callable[..., tuple[Tensor, Tensor]]
            eager = torch.compiler.disable(self.forward)  # type: ignore[no-untyped-call]
            return eager(log_probs, targets, input_lengths, target_lengths)
        blank = self._blank_of(log_probs)
        targets, frames, lengths = map(as_tensor, (targets, input_lengths, target_lengths))
        scores = log_probs.transpose(0, 1).double() if self.boost_coeff else log_probs.transpose(0, 1)
        acoustic = ctc_log_likelihoods(scores, targets, frames, lengths, blank, True)  # checks the arguments, too
        texts = _linear_automata(targets.cpu(), lengths.cpu().long().view(-1))
        spelt = intersect_device(self._lm, texts, torch.zeros(len(acoustic), dtype=torch.int32, device="cpu"), True)
        numerator = acoustic + spelt.get_tot_scores(use_double_scores=True, log_semiring=True).to(scores.device)

        closed = add_closing_frame(scores, frames.long().view(-1))
        if self.boost_coeff:
            denominator, shares = differentiable_occupancies(*closed, self._denominator(blank))
            # The model gives every labelling of one target the same score, so it plays no part in these.
            own = differentiable_occupancies(*closed, compose_with_ctc(texts, blank)).shares
            penalty = self.boost_coeff * (own - shares).abs().sum((0, 2))
        else:
            denominator, penalty = graph_log_likelihoods(*closed, *self._denominator(blank)), torch.zeros_like(acoustic)
        loss = denominator - numerator
        loss = loss - loss.detach().clamp(max=0) + penalty  # only rounding puts the numerator on top
        valid = loss.isfinite()
        return loss[valid].to(real_type(log_probs)), valid

    def extra_repr(self) -> str:
        return f"token_lm={self._lm!r}, blank={self.blank}, boost_coeff={self.boost_coeff}"

    def _blank_of(self, log_probs: Tensor) -> int:
        ops_for(log_probs, "log_probs")
        if log_probs.dim() != 3 or not log_probs.is_floating_point():
            raise ValueError(
                f"log_probs must be floats (batch, frames, classes), not {log_probs.dtype} {tuple(log_probs.shape)}"
            )
        classes = log_probs.shape[2]
        if not -classes <= self.blank < classes:
            raise ValueError(f"blank is {self.blank}, but log_probs has {classes} classes")
        if self._highest_label >= classes:
            raise ValueError(f"token_lm has the label {self._highest_label}, but log_probs has {classes} classes")
        return self.blank % classes

    def _denominator(self, blank: int) -> Graph:
        if blank not in self._denominators:
            arcs = (self._lm.labels == blank).nonzero()
            if len(arcs):
                raise ValueError(
                    f"token_lm has {len(arcs)} arc(s) labelled with the blank, {blank}; it can have no epsilons"
                )
            with torch.inference_mode(False):  # training may follow, and saves the graph for its backward pass
                self._denominators[blank] = compose_with_ctc(self._lm, blank)
        return self._denominators[blank]


def _read_lm(token_lm: Fsa) -> Fsa:
    """A sorted copy on the CPU, with float64 scores and no attributes."""
    require_fsa(token_lm, "token_lm")
    if len(token_lm.shape) == 3:
        if token_lm.shape[0] != 1:
            raise ValueError(f"token_lm must be one automaton, but is a batch of {token_lm.shape[0]}")
        token_lm = token_lm[0]
    if token_lm.shape[0] == 0:
        raise ValueError("token_lm has no states")
    arcs = checked(dataclasses.replace(token_lm.arcs, scores=token_lm.scores.detach().double()).to("cpu"))
    wrong = ((arcs.labels < -1) | ~(arcs.scores < math.inf)).nonzero()
    if len(wrong):
        arc = int(wrong[0])
        raise ValueError(
            f"arc {arc} of token_lm has the label {int(arcs.labels[arc])} and the score {float(arcs.scores[arc])};"
            " it needs a class or -1, and a score below +inf"
        )
    lm: Fsa = arc_sort(Fsa(arcs))
    return lm


def _linear_automata(targets: Tensor, lengths: Tensor) -> Fsa:
    if targets.dim() == 2:
        targets = targets[torch.arange(targets.shape[1], device="cpu") < lengths[:, None]]
    return linear_fsa(RaggedTensor(RaggedShape(splits_of(lengths)), targets.int()))

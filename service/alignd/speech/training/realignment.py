"""Labels an utterance with the network's own scores: Viterbi chooses the phones, and Baum-Welch times their states."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from alignd.speech.models.phone_network import SILENCE, STATES, PhoneNetwork
from alignd.speech.training.corpus import Labelled, Pronunciation, Utterance
from alignd_ops import graph_best_paths, graph_occupancies

_PRIOR_SCALE, _ACOUSTIC_SCALE = 0.5, 0.5
_PAUSE_COST, _SKIP_COST = 6.0, 4.0  # in nats
# An utterance is left out if its path is this far below the best class, in nats for each frame of speech.
_WORST_FIT = 1.2


class _Automaton:
    """An HMM, in which every arc emits the class of the node that it enters. Node 0 starts."""

    def __init__(self) -> None:
        self.classes = [SILENCE]
        self.arcs: list[tuple[int, int, float]] = []

    def add(self, label: int, sources: Sequence[int], cost: float = 0.0) -> int:
        node = len(self.classes)
        self.classes.append(label)
        self.arcs += [(source, node, cost) for source in sources] + [(node, node, 0.0)]
        return node

    def add_phones(self, phones: Pronunciation, sources: Sequence[int], skip_cost: float) -> int:
        for phone in phones:
            first = self.add(STATES * phone, sources)
            sources = [self.add(STATES * phone + 2, [self.add(STATES * phone + 1, [first])])]
            self.arcs.append((first, sources[0], skip_cost))
        return sources[0]

    def arguments(self, scores: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """What the automata ops take, for (frames, classes) scores. A node is its own class, and the last one ends."""
        sources, targets, costs = zip(*self.arcs, strict=True)
        ends = torch.tensor([0, len(self.classes) - 1])
        edges = torch.tensor([sources, targets, targets])
        return scores[:, None, self.classes], torch.tensor([len(scores)]), edges, -torch.tensor(costs), ends


def realign(network: PhoneNetwork, utterance: Utterance, worst_fit: float = _WORST_FIT) -> Labelled | None:
    """The utterance's states with their expected ends, or None if the transcript does not fit the audio."""
    samples = torch.from_numpy(utterance.samples).to(network.filters)
    with torch.no_grad():
        posteriors = network(samples[None], torch.tensor([len(samples)]))[0].cpu()
    return align(utterance, posteriors, torch.tensor(network.config["decoding"]["log_prior"]), worst_fit)


def align(
    utterance: Utterance, posteriors: Tensor, log_prior: Tensor, worst_fit: float = _WORST_FIT
) -> Labelled | None:
    """`realign` for given (frames, classes) log posteriors."""
    # One frame of certain silence at each end lets a clip begin or end in mid-speech.
    silence = torch.full_like(log_prior, -math.inf).index_fill(0, torch.tensor(SILENCE), 0)[None]
    scores = torch.cat([silence, posteriors - _PRIOR_SCALE * log_prior, silence])
    words = _word_automaton(utterance.words)
    best = graph_best_paths(*words.arguments(scores))
    if not best.scores.isfinite():
        return None
    path = torch.tensor(words.classes)[best.classes[:, 0].long()]
    shortfalls = (posteriors.amax(1) - posteriors.gather(1, path[1:-1, None])[:, 0])[path[1:-1] != SILENCE]
    if shortfalls.mean() > worst_fit:
        return None
    chain, last = _Automaton(), 0
    for label, _ in groupby(path.tolist()):
        if label == SILENCE:
            last = chain.add(SILENCE, [last])
        elif label % STATES == 0:
            last = chain.add_phones((label // STATES,), [last], _SKIP_COST * _ACOUSTIC_SCALE)
    durations = graph_occupancies(*chain.arguments(scores * _ACOUSTIC_SCALE)).shares[:, 0, 1:].double().sum(0)
    ends = (durations.cumsum(0) - 1).clamp(0, len(posteriors))
    return Labelled(utterance, np.array(chain.classes[1:]), ends.numpy())


def _word_automaton(words: Sequence[Sequence[Pronunciation]]) -> _Automaton:
    """Any pronunciation of each word, with optional pauses between words and one at each end."""
    automaton = _Automaton()
    sources = [automaton.add(SILENCE, [0])]
    for index, pronunciations in enumerate(words):
        if index:
            sources = [*sources, automaton.add(SILENCE, sources, _PAUSE_COST)]
        sources = [automaton.add_phones(phones, sources, _SKIP_COST) for phones in pronunciations]
    automaton.add(SILENCE, sources)
    return automaton

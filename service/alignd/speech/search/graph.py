"""Turns a transcript into a word graph, in which the audio chooses among readings, skips and unknown speech."""

import functools
from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from alignd.background import raise_if_stopped
from alignd.errors import check_limit
from alignd.formats.cues import Cue
from alignd.schemas.service import Limits
from alignd.schemas.words import TextOptions
from alignd.speech.search import costs
from alignd.speech.text.readings import depends_on_neighbours
from alignd.speech.text.script import Script, read_script
from alignd.speech.text.spellers import LetterSpeller, Speller
from alignd.speech.text.spelling import spoken_form
from alignd.speech.text.transcript import UNKNOWN_SPEECH, Choice, Said
from alignd.speech.text.vocabulary import Vocabulary
from alignd_ops.word_graph import WordGraph

# Labels that match any sound: one for a word that the model cannot spell, and one for speech of any length.
WILDCARD, FILLER = -2, -1
_WILDCARD_LENGTH = 5  # what such a word counts as, in labels


class Reading(NamedTuple):
    labels: tuple[int, ...]
    spoken: str | None = None  # if it is not the word as typed
    cost: float = 0.0
    text: str = ""  # as it was given to the speller


class Arc(NamedTuple):
    """What an edge stands for. Edges that skip or absorb have none."""

    choice: int
    word: int | None = None  # None for an empty alternative
    reading: Reading = Reading(())
    lead: int = 0  # 1 if a delimiter comes before the reading's labels


class TranscriptGraph:
    """`columns` are the classes in use. The graph's labels count those, with the wildcard and the filler after."""

    def __init__(self, script: Script, speller: Speller, prices: costs.Costs = costs.CTC) -> None:
        self.transcript, self.language, self.strict = script.transcript, script.language, script.strict
        self.vocabulary, self.prices = speller.vocabulary, prices
        transcript, vocabulary, self._speller = self.transcript, self.vocabulary, speller
        self.arcs: list[Arc | None] = []
        self.plainest: list[list[Arc]] = []  # for each choice, its first alternative's first readings
        self.foreign_words = 0
        self._readings = functools.cache(self._spell)
        self._edges, self._costs, self._labels = array("i"), array("f"), array("i")
        node, skipping, length = 0, None, 0
        for index, choice in enumerate(transcript.choices):
            raise_if_stopped()
            node, skipping = self._add_choice(index, choice, node, skipping)
            length += sum(len(arc.reading.labels) + arc.lead for arc in self.plainest[-1])
            check_limit(max(length, len(self._labels) / 16), script.most_labels, "too_many_tokens", "tokens", "text")
        if not self.strict:
            self._add_edge(node, node, (FILLER,), self.prices.absorb)

        self.labels = np.array(self._labels, np.int64)  # as classes
        known = [vocabulary.blank, *([] if vocabulary.delimiter is None else [vocabulary.delimiter])]
        self.columns = np.union1d(self.labels[self.labels >= 0], known)
        compact = np.where(self.labels < 0, self.labels + len(self.columns) + 2, self.columns.searchsorted(self.labels))
        edges = torch.from_numpy(np.array(self._edges, np.int32).reshape(-1, 3))
        self.graph = WordGraph(edges, torch.from_numpy(np.array(self._costs)), torch.from_numpy(compact).int())

    def column(self, label: int) -> int:
        return int(self.columns.searchsorted(label))

    @property
    def is_chain(self) -> bool:
        """Whether it is a plain CTC target."""
        return self.strict and self.prices.is_ctc and len(self.arcs) == sum(map(len, self.plainest))

    @functools.cached_property
    def plainest_labels(self) -> list[int]:
        return [label for arcs in self.plainest for arc in arcs for label in self._labels_of(arc)]

    def _add_choice(self, index: int, choice: Choice, start: int, skipping: int | None) -> tuple[int, int | None]:
        """Returns the node after it, and the node on the way there of a run of skipped words that includes it.

        Nodes come in this order: the start, those between the words of an alternative, the skip's, the end.
        """
        lead = int(index > 0 and self.vocabulary.delimiter is not None)
        between = int(self.vocabulary.delimiter is not None)
        options = [
            [
                [Arc(index, said.word, reading, between if place else lead) for reading in self._readings_of(said)]
                for place, said in enumerate(words)
            ]
            or [[Arc(index)]]
            for words in choice
        ]
        self.plainest.append([arcs[0] for arcs in options[0]])
        last_inner = start + sum(len(steps) - 1 for steps in options)
        skip, end = last_inner + 1, last_inner + 1 + (not self.strict)
        # Every way through earns the same, so the sound alone chooses; only skipping forfeits it.
        length = min(sum(min(map(_length, arcs)) for arcs in steps) for steps in options)
        reward = 0.0 if self.strict else self.prices.reward_per_label * length
        inner, later = start, []
        if skipping is not None:
            self._add_edge(skipping, skip, (), self.prices.skip_on)
        for steps in options:
            nodes = [start, *range(inner + 1, inner + len(steps)), end]
            inner += len(steps) - 1
            for arc in steps[0]:
                self._add_edge(start, nodes[1], self._labels_of(arc), arc.reading.cost - reward, arc)
            later += [(a, b, arc) for a, b, arcs in zip(nodes[1:], nodes[2:], steps[1:], strict=False) for arc in arcs]
        if not self.strict:
            self._add_edge(start, start, (FILLER,), self.prices.absorb)
            self._add_edge(start, skip, (), self.prices.skip)
        for a, b, arc in later:
            self._add_edge(a, b, self._labels_of(arc), arc.reading.cost, arc)
        if self.strict:
            return end, None
        self._add_edge(skip, end, (), 0.0)
        return end, skip

    def _add_edge(self, start: int, end: int, labels: Sequence[int], cost: float, arc: Arc | None = None) -> None:
        self._edges.extend((start, end, len(labels)))
        self._costs.append(cost)
        self._labels.extend(labels)
        self.arcs.append(arc)

    def _labels_of(self, arc: Arc) -> tuple[int, ...]:
        return (self.vocabulary.delimiter or 0,) * arc.lead + arc.reading.labels

    def _readings_of(self, said: Said) -> list[Reading]:
        words, (index, text) = self.transcript.words, said
        before, after = words[index - 1].text if index else "", words[index + 1].text if index + 1 < len(words) else ""
        found = self._readings(text, before, after) if depends_on_neighbours(text) else self._readings(text, "", "")
        self.foreign_words += found[-1].cost > 0
        return found

    def _spell(self, word: str, before: str, after: str) -> list[Reading]:
        if word == UNKNOWN_SPEECH:
            return [Reading((FILLER,))]
        found: dict[tuple[int, ...], Reading] = {}
        for text, labels in self._speller.spell(word, self.language, before, after):
            found.setdefault(labels, Reading(labels, None if text == word else spoken_form(text), text=text))
        # A romanised word may sound nothing like its spelling.
        if self._speller.is_foreign(word):
            return [*found.values(), Reading((WILDCARD,), cost=costs.NOT_ROMANISED)]
        return list(found.values()) or [Reading((WILDCARD,))]


def read_graph(cues: Sequence[Cue], options: TextOptions, vocabulary: Vocabulary, limits: Limits) -> TranscriptGraph:
    """The graph for a caller's own emissions."""
    return TranscriptGraph(read_script(cues, options, limits), LetterSpeller(vocabulary))


def _length(arc: Arc) -> int:
    labels = arc.reading.labels
    return arc.lead + (_WILDCARD_LENGTH if labels and labels[0] < 0 else len(labels))

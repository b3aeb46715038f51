"""Finds a transcript's words in the frames."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import regex
import torch
from numpy.typing import NDArray

from alignd.background import raise_if_stopped, stop_flag
from alignd.device import Device
from alignd.errors import Invalid
from alignd.schemas.words import Status
from alignd.speech.models.emissions import Emissions, frames_of
from alignd.speech.search import costs
from alignd.speech.search.graph import FILLER, TranscriptGraph
from alignd.speech.search.paths import Target, check_frames, find_paths, frame_classes
from alignd.speech.text.vocabulary import Vocabulary
from alignd_ops import word_graph

_FRAMES_THAT_PART_SPEECH = 50
_HOPELESS_LABELS_PER_FRAME = 10
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}\p{P}*$")


class Word(NamedTuple):
    status: Status
    labels: range = range(0)  # its places in the match's labels; none unless it has times
    start: int = 0  # in frames
    end: int = 0
    confidence: float = 0.0
    spoken: str | None = None
    readings: tuple[str, ...] = ()

    @property
    def length(self) -> int:
        return len(self.labels)


class UnmatchedSpeech(NamedTuple):
    start: int
    end: int
    text: str
    words: int


class Match(NamedTuple):
    words: list[Word]  # one for each typed word
    unmatched: list[UnmatchedSpeech]
    exact: bool
    labels: NDArray[np.int64]  # along the path; negative for what matches any sound
    spans: NDArray[np.int64]
    confidences: NDArray[np.float64]
    likeliest: NDArray[np.int64]  # each frame's best class


def match(text: TranscriptGraph, emissions: Emissions, device: Device, label_loop: bool = True) -> Match:
    exact, edges, spans = _search(text, emissions, device, label_loop)
    emissions = emissions.cpu()
    lengths = text.graph.edges[:, 2].long().numpy()
    ends = lengths.cumsum()[edges]
    labels = text.labels[frames_of(np.stack([ends - lengths[edges], ends], 1))]
    if len(spans) and spans[0, 0] < 0:
        labels[0], spans[0] = FILLER, (0, max(spans[0, 1], 1))
    likeliest = emissions.likeliest.numpy()
    confidences = np.where(labels < 0, 0, emissions.confidences(text.columns.searchsorted(labels), spans))
    found = Match([Word("silent")] * len(text.transcript.words), [], exact, labels, spans, confidences, likeliest)
    _fill(found, text, edges.tolist(), lengths[edges].tolist())
    if not text.strict:
        _drop_unheard(found, text)
    return found


def word_losses(text: TranscriptGraph, found: Match, emissions: Emissions) -> list[float]:
    """For each word, how far the path scores below the frames' best classes, from the word before it to the next."""
    relative, blank = emissions.relative.cpu().numpy(), text.vocabulary.blank
    classes = frame_classes(len(relative), found.labels, found.spans, blank)
    own = relative[np.arange(len(relative)), text.columns.searchsorted(classes)].clip(min=-text.prices.worst_frame)
    totals = np.append(0, -np.where(classes < 0, 0, own).cumsum(dtype=np.float64))
    timed = [word for word in found.words if word.labels]
    starts, ends = [0, *(word.end for word in timed)][:-1], [*(word.start for word in timed), len(relative)][1:]
    losses = iter((totals[ends] - totals[starts]).tolist())
    return [next(losses) if word.labels else 0.0 for word in found.words]


def refuse_if_hopeless(text: TranscriptGraph, found: Match) -> None:
    """The text of another recording gets a result with warnings, but a scrap of audio is likelier a broken file."""
    frames, labels = len(found.likeliest), text.plainest_labels
    if len(labels) > _HOPELESS_LABELS_PER_FRAME * frames and not any(word.labels for word in found.words):
        check_frames(frames, labels, True, "text")


def _search(
    text: TranscriptGraph, emissions: Emissions, device: Device, label_loop: bool
) -> tuple[bool, NDArray[np.int64], NDArray[np.int64]]:
    """Whether it was exact, the edges taken, and their labels' spans."""
    scores, blank = frame_scores(text, emissions), text.column(text.vocabulary.blank)
    if text.is_chain and (label_loop or text.labels.min() >= 0):
        check_frames(len(scores), text.plainest_labels, label_loop, "text")
        (path,) = find_paths(device, [Target(scores, text.graph.labels.tolist(), blank, label_loop)])
        score, result = path.score, (path.exact, np.arange(len(text.arcs)), path.spans)
    else:
        first_looping = 0 if label_loop else len(text.columns)
        # A frame in front takes the delimiter of a word that turns out to be the first one spoken.
        front = scores.new_full((1, scores.shape[1]), -torch.inf)
        front[0, [blank, blank if text.vocabulary.delimiter is None else text.column(text.vocabulary.delimiter)]] = 0
        padded = torch.cat([front, scores])
        best = word_graph.search(
            padded,
            text.graph,
            blank,
            first_looping=first_looping,
            stop=stop_flag(),
            parts_repeats=text.prices.is_ctc,
            exact_cells=text.prices.exact_cells,
            pace=text.prices.pace,
        )
        score, result = best.score, (best.exact, best.edges.long().numpy(), best.spans.long().numpy() - 1)
    if not math.isfinite(score):
        raise_if_stopped()
        if text.strict:
            check_frames(len(scores), text.plainest_labels, label_loop, "text")
        raise Invalid("no_path", f"every path of the text through the {len(scores)} frames scores -inf", "emissions")
    return result


def frame_scores(text: TranscriptGraph, emissions: Emissions) -> torch.Tensor:
    """The classes in use, then the wildcard and the filler."""
    vocabulary, relative = text.vocabulary, emissions.relative
    quiet = relative[:, text.column(vocabulary.blank)]
    if vocabulary.delimiter is not None:
        quiet = quiet.maximum(relative[:, text.column(vocabulary.delimiter)])
    filler = quiet.clamp(min=-text.prices.unknown_frame).where(emissions.best < torch.inf, -torch.inf)
    scores = torch.cat([relative, filler.clamp(max=-costs.WILDCARD_PAUSE)[:, None], filler[:, None]], 1)
    if not text.strict:
        scores.masked_fill_((scores < -text.prices.worst_frame) & (scores > -torch.inf), -text.prices.worst_frame)
    if text.prices.usual_loss:
        scores += text.prices.usual_loss * (emissions.likeliest != vocabulary.blank)[:, None]
    return scores


def _fill(found: Match, text: TranscriptGraph, edges: list[int], lengths: list[int]) -> None:
    vocabulary, spans = text.vocabulary, found.spans
    voiced = (found.likeliest != vocabulary.blank) & (found.likeliest != vocabulary.delimiter)
    totals = np.append(0, found.confidences.cumsum()).tolist()
    spoken_choices, place = set(), 0
    for edge, length in zip(edges, lengths, strict=True):
        arc, first, place = text.arcs[edge], place, place + length
        if arc is None:
            found.unmatched.extend(_unmatched(found.likeliest, voiced, slice(*spans[first]), text) if length else [])
            continue
        spoken_choices.add(arc.choice)
        if arc.word is None:
            continue
        first += arc.lead
        if found.labels[first] == FILLER and voiced[slice(*spans[first])].any():
            spans[first] = spans[first, 0] + np.flatnonzero(voiced[slice(*spans[first])])[[0, -1]] + [0, 1]
        # Markup can put several pieces in one typed word.
        earlier, spoken = found.words[arc.word], arc.reading.spoken
        if len(text.transcript.choices[arc.choice]) > 1 and "/" in text.transcript.words[arc.word].text:
            spoken = spoken or vocabulary.read(arc.reading.labels).lower()
        first = earlier.labels.start if earlier.labels else first
        status: Status = "estimated" if arc.reading.labels[0] < 0 else "aligned"
        confidence = min(max((totals[place] - totals[first]) / (place - first), 0.0), 1.0)
        start, end = int(spans[first, 0]), int(spans[place - 1, 1])
        found.words[arc.word] = Word(
            status, range(first, place), start, end, confidence, spoken, (*earlier.readings, arc.reading.text)
        )
    for index, choice in enumerate(text.transcript.choices):
        for said in (said for words in choice for said in words) if index not in spoken_choices else ():
            if not found.words[said.word].labels:
                found.words[said.word] = Word("missing")


def _drop_unheard(found: Match, text: TranscriptGraph) -> None:
    """A few short words can be cheaper to squeeze in than to skip, but then nothing in the audio speaks for them.

    One such word amid others that were heard is more likely mumbled, so only whole sentences and the neighbours of
    missing words go.
    """
    typed, line_ends = text.transcript.words, {line.words.stop - 1 for line in text.transcript.lines}
    spoken = [index for index, word in enumerate(found.words) if word.status != "silent"]

    def is_absent(place: int) -> bool:
        word = found.words[spoken[place]]
        return word.status == "missing" or (word.status == "aligned" and word.confidence < text.prices.least_heard)

    def ends_sentence(place: int) -> bool:
        if place < 0 or place == len(spoken) - 1:
            return True
        between = range(spoken[place], spoken[place + 1])
        return any(index in line_ends or _SENTENCE_END.search(typed[index].text) for index in between)

    for places in [list(run) for absent, run in groupby(range(len(spoken)), is_absent) if absent]:
        words = [found.words[spoken[place]] for place in places]
        if any(word.status == "missing" for word in words) or (
            ends_sentence(places[0] - 1) and ends_sentence(places[-1])
        ):
            for place, word in zip(places, words, strict=True):
                found.labels[word.labels.start : word.labels.stop] = FILLER
                found.words[spoken[place]] = Word("missing")


def _unmatched(
    likeliest: NDArray[np.int64], voiced: NDArray[np.bool_], span: slice, text: TranscriptGraph
) -> Iterator[UnmatchedSpeech]:
    frames, vocabulary = span.start + np.flatnonzero(voiced[span]), text.vocabulary
    for run in np.split(frames, np.flatnonzero(np.diff(frames) > _FRAMES_THAT_PART_SPEECH) + 1):
        is_speech = len(run) >= text.prices.fewest_unmatched_frames
        if is_speech and (said := recognise(likeliest[run[0] : run[-1] + 1], vocabulary)):
            yield UnmatchedSpeech(int(run[0]), int(run[-1]) + 1, said, vocabulary.count_words(said))


def recognise(likeliest: NDArray[np.int64], vocabulary: Vocabulary) -> str:
    """The model's own text."""
    return vocabulary.read([label for label, _ in groupby(likeliest.tolist()) if label != vocabulary.blank])

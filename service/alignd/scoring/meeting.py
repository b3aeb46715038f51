"""The error rates of meetings, as meeteval defines them: cpWER, tcpWER, ORC-WER and tcORC-WER."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from alignd.background import raise_if_stopped
from alignd.errors import TooLarge, quoted
from alignd.schemas.service import Limits
from alignd.schemas.wer_speakers import SpeakerOptions
from alignd.scoring import speakers
from alignd.scoring.pairing import Pairs
from alignd.scoring.scorer import Scored, align
from alignd.scoring.speakers import Segment, Session
from alignd_ops import Edit, meeting
from alignd_ops.edit import tokenize

NAMES = {"cp": "cpWER", "tcp": "tcpWER", "orc": "ORC-WER", "tcorc": "tcORC-WER"}
# In the pool's cells, one cell of each search.
_TIMED_WEIGHT, _COMBINATION_WEIGHT = 6, 0.5
# Times are rounded to this many decimals, so that words which only touch never overlap by a rounding error.
_DECIMALS = 9
_ADVICE = {
    "tcp": "use a smaller collar",
    "orc": "use tcorc, which grows only with the words that are near each other in time",
    "tcorc": "use a smaller collar, shorter segments, or tcp",
}


class Match(NamedTuple):
    """A stream of the hypothesis, and the speaker or the segments of the reference that it is scored against."""

    reference: str | None
    hypothesis: str | None
    segments: list[Segment]
    scored: Scored


class Meeting:
    """Scores the sessions of one request, whose texts are already rewritten."""

    def __init__(self, options: SpeakerOptions, limits: Limits) -> None:
        self._options, self._limits, self._cells = options, limits, 0.0
        self._symbols: dict[str, int] = defaultdict(count().__next__)

    def matches(self, session: Session) -> Iterator[Match]:
        return self._combined(session) if self._options.combines else self._permuted(session)

    def _permuted(self, session: Session) -> Iterator[Match]:
        """Pairs each speaker of the reference with one of the hypothesis."""
        sides = [speakers.by_speaker(side) for side in (session.reference, session.hypothesis)]
        if not any(sides):
            return
        said, heard = (speakers.padded(side, max(map(len, sides))) for side in sides)
        errors = self._errors(session, [segments for _, segments in said], [segments for _, segments in heard])
        for (name, segments), column in zip(said, speakers.cheapest_assignment(errors), strict=True):
            yield Match(name, heard[column][0], segments, self._score(session, segments, heard[column][1]))

    def _errors(self, session: Session, said: list[list[Segment]], heard: list[list[Segment]]) -> NDArray[np.int64]:
        """Of every speaker against every other."""
        options = self._options
        if options.is_levenshtein:
            a, b = self._streams(said, False), self._streams(heard, True)
            if options.is_timed:
                self._spend(session, meeting.alignment_work(a, b), _TIMED_WEIGHT)
            return meeting.stream_distances(a, b, options.is_timed).numpy()
        others = list(map(_joined, heard))
        rows = (Pairs(range(len(others)), [text] * len(others), others) for text in map(_joined, said))
        return np.stack([align(row, options, False).counts[:, 1:].sum(1) for row in rows])

    def _combined(self, session: Session) -> Iterator[Match]:
        """Puts each segment of the reference on the stream where it fits best, whoever spoke it."""
        segments = [segment for segment in session.reference if tokenize(segment.text)]
        heard = speakers.padded(speakers.by_speaker(one for one in session.hypothesis if tokenize(one.text)), 1)
        a, b = self._streams([[one] for one in segments], False), self._streams([each for _, each in heard], True)
        assigned: list[list[Segment]] = [segments]
        if len(heard) > 1:
            self._spend(session, meeting.combination_work(a, b), _COMBINATION_WEIGHT)
            assigned = [[] for _ in heard]
            for segment, stream in zip(segments, meeting.combine_segments(a, b).tolist(), strict=True):
                assigned[stream].append(segment)
        for (name, stream), said in zip(heard, assigned, strict=True):
            if said or stream:
                yield Match(None, name, said, self._score(session, said, stream))

    def _score(self, session: Session, said: list[Segment], heard: list[Segment]) -> Scored:
        raise_if_stopped()
        options = self._options
        if options.metric == "cp":
            return align(Pairs([0], [_joined(said)], [_joined(heard)]), options, bool(options.include))
        reference, hypothesis = (" ".join(chain.from_iterable(self._tokens(side))) for side in (said, heard))
        pair = Pairs([0], [reference], [hypothesis])
        by_word = options.model_copy(update={"unit": "word"})
        if not options.is_timed:
            return align(pair, by_word, bool(options.include))
        a, b = self._streams([said], False), self._streams([heard], True)
        self._spend(session, meeting.alignment_work(a, b), _TIMED_WEIGHT)
        edits = meeting.timed_edits(a, b).numpy()
        moves = np.stack([edits != Edit.INSERTION, edits != Edit.DELETION])
        (i, j), (i_end, j_end) = moves.cumsum(1) - moves, moves.cumsum(1)
        steps = np.stack([edits, i, i_end, j, j_end], 1, dtype=np.int32)
        return Scored(by_word, pair, np.bincount(edits, minlength=len(Edit))[None], np.array([0, len(edits)]), steps)

    def _tokens(self, segments: list[Segment]) -> list[Sequence[str]]:
        """Each segment's. The spaces between words are characters only in cpWER: they have no time and no segment."""
        unit = self._options.unit
        if self._options.metric == "cp":
            return [tokenize(_joined(segments), unit)]
        if unit == "char":
            return ["".join(tokenize(segment.text)) for segment in segments]
        return [tokenize(segment.text, unit) for segment in segments]

    def _streams(self, streams: list[list[Segment]], is_hypothesis: bool) -> meeting.Streams:
        tokens = list(map(self._tokens, streams))
        by_segment = list(chain.from_iterable(tokens))
        words = list(chain.from_iterable(by_segment))
        symbols = np.fromiter(map(self._symbols.__getitem__, words), np.int64, len(words))
        lengths = np.array([sum(map(len, stream)) for stream in tokens], np.int64)
        if self._options.collar is None:
            times = np.tile([0.0, 1.0], (len(words), 1))
        else:
            times = _word_times(list(chain.from_iterable(streams)), list(map(len, by_segment)), words)
            if is_hypothesis:
                times = times.mean(1, keepdims=True) + np.array([-1, 1]) * self._options.collar
        return meeting.Streams(*map(torch.from_numpy, (symbols, times.round(_DECIMALS), lengths)))

    def _spend(self, session: Session, work: meeting.Work, weight: float) -> None:
        """Refuses a search before it starts, if the request cannot afford it."""
        self._cells += work.cells * weight
        metric, limits = self._options.metric, self._limits
        for need, limit, what in (
            (work.memory, limits.max_work_bytes, "bytes of memory"),
            (self._cells, limits.max_cells, "cells of work"),
        ):
            if need > limit:
                where = f" for the session {quoted(session.name)}" if session.name else ""
                streams = len(speakers.by_speaker(session.hypothesis))
                size = f"{len(session.reference):,} segments against {streams} streams"
                detail = f"{NAMES[metric]}{where}, with {size}, needs {need:.2g} {what}, and the limit is {limit:.2g}"
                raise TooLarge("too_much_work", f"{detail}; {_ADVICE[metric]}", "metric")


def _joined(segments: list[Segment]) -> str:
    return " ".join(segment.text for segment in segments)


def _word_times(segments: list[Segment], counts: list[int], words: list[str]) -> NDArray[np.float64]:
    """Shares each segment's time among its words, in proportion to their characters."""
    before = np.concatenate([[0], np.fromiter(map(len, words), np.int64, len(words)).cumsum()])
    edges = before[np.cumsum([0, *counts])]
    owner = np.repeat(np.arange(len(segments)), counts)
    start, end = np.array([(segment.start, segment.end) for segment in segments], float).reshape(-1, 2)[owner].T
    shares = (np.stack([before[:-1], before[1:]]) - edges[owner]) / np.diff(edges)[owner]
    return np.ascontiguousarray((start + (end - start) * shares).T)

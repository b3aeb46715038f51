"""The JSON result of aligning a recording."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from alignd.speech.search.boundaries import Times
from alignd.speech.search.graph import TranscriptGraph
from alignd.speech.search.matching import Match, Word
from alignd.speech.search.warnings import confidence, warnings_of
from alignd.speech.text.transcript import Line

DIGITS = 6

Json = dict[str, Any]


def describe_word(text: str, word: Word, times: Json) -> Json:
    sureness = None if word.status == "silent" else round(word.confidence, DIGITS)
    described = {"text": text, **times, "confidence": sureness, "status": word.status}
    return described if word.spoken is None else {**described, "spoken": word.spoken}


def report(text: TranscriptGraph, found: Match, edges: Sequence[Times | None], unmatched: Sequence[Times]) -> Json:
    words = [
        describe_word(typed.text, word, _timed(times))
        for typed, word, times in zip(text.transcript.words, found.words, edges, strict=True)
    ]
    lines, gaps = text.transcript.lines, np.array([heard.start for heard in found.unmatched])
    return {
        "confidence": round(confidence(found.words, found.unmatched) or 0.0, DIGITS),
        "exact": found.exact,
        "words": words,
        "segments": [_segment(line, found, gaps, edges) for line in lines],
        "unmatched": [{**_timed(t), "heard": heard.text} for heard, t in zip(found.unmatched, unmatched, strict=True)],
        "warnings": list(warnings_of(text, found)),
    }


def _timed(times: Times | None) -> Json:
    return {"start": times and round(times[0], DIGITS), "end": times and round(times[1], DIGITS)}


def _segment(line: Line, found: Match, gaps: Any, edges: Sequence[Times | None]) -> Json:
    """`gaps` is the first frame of each stretch of unmatched speech."""
    words = found.words[line.words.start : line.words.stop]
    timed, times = [word for word in words if word.labels], [t for index in line.words if (t := edges[index])]
    within = found.unmatched[slice(*gaps.searchsorted([timed[0].start, timed[-1].end]))] if timed else []
    sureness = confidence(words, within)
    span = _timed((times[0][0], times[-1][1]) if times else None)
    return {"text": line.text, **span, "confidence": sureness and round(sureness, DIGITS)}


def tokens(text: TranscriptGraph, found: Match, edges: Sequence[Times | None]) -> list[Json]:
    """They tile their word, each in proportion to the frames from its own first to the next one's."""
    listed, vocabulary = [], text.vocabulary
    labels, starts, confidences = found.labels.tolist(), found.spans[:, 0].tolist(), found.confidences.tolist()
    for index, (word, times) in enumerate(zip(found.words, edges, strict=True)):
        pieces = {place: piece for place in word.labels if (piece := vocabulary.read([labels[place]]))}
        if not times or not pieces:
            continue
        typed = [
            letter for letter in word.spoken or text.transcript.words[index].text if letter.isalpha() or letter in "'’"
        ]
        is_by_letter = len(typed) == len(pieces) == len("".join(pieces.values()))
        marks = [*(starts[place] for place in pieces), word.end + 1]
        bounds = np.interp(marks, [marks[0], marks[-1]], times).tolist()
        for order, (place, piece) in enumerate(pieces.items()):
            span, sureness = _timed((bounds[order], bounds[order + 1])), round(confidences[place], DIGITS)
            listed.append(
                {"text": typed[order] if is_by_letter else piece, **span, "confidence": sureness, "word": index}
            )
    return listed

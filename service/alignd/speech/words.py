"""From the spans of labels to those of words."""

from typing import NamedTuple

from alignd.schemas.words import Status
from alignd.speech.search import Path
from alignd.speech.spelling import Spelling


class WordSpan(NamedTuple):
    status: Status
    start: int  # in frames
    end: int
    confidence: float  # the mean over its labels


def word_spans(spelling: Spelling, path: Path) -> list[WordSpan | None]:
    """None stands for a silent word."""
    spans, confidences = path.spans.tolist(), path.confidences.tolist()
    return [
        WordSpan(
            "estimated" if spelling.is_estimated(word) else "aligned",
            spans[word.start][0],
            spans[word.stop - 1][1],
            sum(confidences[word.start : word.stop]) / len(word),
        )
        if word
        else None
        for word in spelling.words
    ]

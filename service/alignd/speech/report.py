"""The result of aligning a recording."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alignd.speech.edges import word_edges
from alignd.speech.model import AcousticModel
from alignd.speech.search import Path
from alignd.speech.spelling import Spelling
from alignd.speech.transcript import Line, Transcript
from alignd.speech.unmatched import unmatched_speech
from alignd.speech.words import word_spans

_DIGITS = 6
_LOW_CONFIDENCE = 0.5

Json = dict[str, Any]


class Aligned(NamedTuple):
    model: AcousticModel
    duration: float
    transcript: Transcript
    spelling: Spelling
    path: Path
    likeliest: NDArray[np.int64]  # each frame's best class

    def seconds(self, frame: int) -> float:
        return round(min(frame * self.model.frame_seconds, self.duration), _DIGITS)


def notice(code: str, detail: str) -> dict[str, str]:
    return {"code": code, "detail": detail}


def report(aligned: Aligned, warnings: list[dict[str, str]], with_tokens: bool) -> Json:
    spans = word_spans(aligned.spelling, aligned.path)
    taken = [(span.start, span.end) for span in spans if span]
    edges = iter(word_edges(taken, aligned.model.frame_seconds, aligned.duration))
    words = []
    for typed, span in zip(aligned.transcript.words, spans, strict=True):
        start, end, confidence = (round(x, _DIGITS) for x in (*next(edges), span.confidence)) if span else [None] * 3
        status = span.status if span else "silent"
        words.append({"text": typed.text, "start": start, "end": end, "confidence": confidence, "status": status})
    unmatched = [
        {"start": aligned.seconds(heard.start), "end": aligned.seconds(heard.end), "heard": heard.text}
        for heard in unmatched_speech(aligned.likeliest, taken, aligned.model.vocabulary)
    ]
    result = {
        "duration": round(aligned.duration, _DIGITS),
        "model": aligned.model.name,
        "confidence": _confidence(words),
        "exact": True,
        "words": words,
        "segments": [_segment(line, words) for line in aligned.transcript.lines],
        "unmatched": unmatched,
        "warnings": [*warnings, *_doubts(words, unmatched)],
    }
    return {**result, "tokens": _tokens(aligned)} if with_tokens else result


def _confidence(words: list[Json]) -> float | None:
    """A wildcard fits anything, so its words count only where there are no others."""
    for status in ("aligned", "estimated"):
        if values := [word["confidence"] for word in words if word["status"] == status]:
            return round(fmean(values), _DIGITS)
    return None


def _segment(line: Line, words: list[Json]) -> Json:
    timed = [words[index] for index in line.words if words[index]["start"] is not None]
    start, end = (timed[0]["start"], timed[-1]["end"]) if timed else (None, None)
    return {"text": line.text, "start": start, "end": end, "confidence": _confidence(timed)}


def _doubts(words: list[Json], unmatched: list[Json]) -> Iterable[dict[str, str]]:
    confidence = _confidence(words) or 0.0
    if confidence < _LOW_CONFIDENCE:
        detail = f"the confidence is {confidence:.2f}: the text may not be this audio's, or not in the model's language"
        yield notice("low_confidence", detail)
    if estimated := sum(word["status"] == "estimated" for word in words):
        yield notice(
            "estimated_words", f"the model cannot spell {estimated} of the words, so their times are estimates"
        )
    if unmatched:
        seconds = sum(part["end"] - part["start"] for part in unmatched)
        yield notice("unmatched_speech", f"{seconds:.1f} s of speech are not in the text")


def _tokens(aligned: Aligned) -> list[Json]:
    spelling, vocabulary = aligned.spelling, aligned.model.vocabulary
    spans, confidences = aligned.path.spans.tolist(), aligned.path.confidences.round(_DIGITS).tolist()
    return [
        {
            "text": text,
            "start": aligned.seconds(spans[position][0]),
            "end": aligned.seconds(spans[position][1]),
            "confidence": confidences[position],
            "word": index,
        }
        for index, word in enumerate(spelling.words)
        for position in word
        if (text := vocabulary.read([spelling.labels[position]]))
    ]

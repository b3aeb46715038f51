"""POST /v1/align"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from alignd.device import Device
from alignd.errors import Invalid
from alignd.schemas.align import AlignRequest
from alignd.schemas.base import validate
from alignd.schemas.service import Limits
from alignd.speech.search import Path, Target, check_frames, find_paths
from alignd.speech.spelling import Spelling, spell_transcript
from alignd.speech.transcript import Transcript, read_transcript
from alignd.speech.words import word_spans
from alignd.tasks.batching import BatchJob, Outcome
from alignd.tasks.emissions import Source, check_one_of, read_request, read_source

CONFIDENCE_DIGITS = 6
TIME_DIGITS = 9


class Item(NamedTuple):
    source: Source
    target: Target
    text: tuple[Transcript, Spelling] | None
    frame_seconds: float | None
    with_path: bool

    @property
    def cells(self) -> int:
        return self.source.cells(len(self.target.labels))


def prepare(document: Any, limits: Limits) -> Item:
    request = validate(AlignRequest, document)
    check_one_of(request, "targets", "text")
    source = read_source(request, limits)
    if request.text is None:
        labels, text = request.targets or [], None
        source.check_labels(labels, "targets", limits)
    else:
        transcript = read_transcript(request.text, limits.max_tokens)
        spelling = spell_transcript(transcript, source.needs_vocabulary("text"), source.classes, limits.max_tokens)
        labels, text = spelling.labels, (transcript, spelling)
    target = Target(source.matrix, labels, source.blank, source.label_loop, bool(text) and source.classes in labels)
    check_frames(target, "text" if text else "targets")
    return Item(source, target, text, request.frame_seconds, "path" in request.include)


def compute(device: Device, items: Sequence[Item]) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for item, path in zip(items, find_paths(device, [item.target for item in items]), strict=True):
        try:
            outcomes.append(_result(item, path, item.source.score(path.score, item.source.offset(path.finding))))
        except Invalid as error:
            outcomes.append(error)
    return outcomes


def _result(item: Item, path: Path, score: float | None) -> dict[str, Any]:
    source = item.source
    if score is None:
        detail = f"every path of the {len(item.target.labels)} labels through the {source.frames} frames scores -inf"
        raise Invalid("no_path", detail, "emissions")
    result = {"score": score, "frames": source.frames, "exact": True, "tokens": _tokens(item, path)}
    if item.with_path:
        classes = path.classes
        if item.target.has_wildcard:
            classes = np.where(classes == source.classes, source.matrix.argmax(1).numpy(), classes)
        result["path"] = classes.tolist()
    if item.text:
        result["words"] = _words(*item.text, path, item.frame_seconds)
    return result


def _tokens(item: Item, path: Path) -> list[dict[str, Any]]:
    columns = item.target.labels, *path.spans.T.tolist(), path.confidences.round(CONFIDENCE_DIGITS).tolist()
    tokens: list[dict[str, Any]]
    if item.frame_seconds is None:
        tokens = [
            {"id": label, "start_frame": first, "end_frame": last, "confidence": confidence}
            for label, first, last, confidence in zip(*columns, strict=True)
        ]
    else:
        times = (path.spans.T * item.frame_seconds).round(TIME_DIGITS).tolist()
        tokens = [
            {"id": label, "start_frame": first, "end_frame": last, "start": start, "end": end, "confidence": confidence}
            for label, first, last, confidence, start, end in zip(*columns, *times, strict=True)
        ]
    if vocabulary := item.source.vocabulary:
        wildcard = item.source.classes
        return [{**token, "text": vocabulary.tokens.get(token["id"])} for token in tokens if token["id"] != wildcard]
    return tokens


def _words(transcript: Transcript, spelling: Spelling, path: Path, seconds: float | None) -> list[dict[str, Any]]:
    words = []
    for typed, span in zip(transcript.words, word_spans(spelling, path), strict=True):
        word: dict[str, Any] = {"text": typed.text, "start_frame": span and span.start, "end_frame": span and span.end}
        if seconds is not None:
            word["start"] = span and round(span.start * seconds, TIME_DIGITS)
            word["end"] = span and round(span.end * seconds, TIME_DIGITS)
        confidence = span and round(span.confidence, CONFIDENCE_DIGITS)
        words.append({**word, "confidence": confidence, "status": span.status if span else "silent"})
    return words


def job(device: Device) -> BatchJob[Item]:
    return BatchJob(read_request, prepare, partial(compute, device))

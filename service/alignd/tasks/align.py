"""POST /v1/align"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import orjson

from alignd.errors import Invalid, TooLarge
from alignd.formats.readers import read_segments
from alignd.formats.segment import Segment
from alignd.runtime.device import Device
from alignd.schemas.align import AlignRequest
from alignd.schemas.base import validate
from alignd.schemas.service import Limits
from alignd.schemas.words import TextOptions
from alignd.speech.models.emissions import Emissions
from alignd.speech.search import costs
from alignd.speech.search.graph import TranscriptGraph
from alignd.speech.search.matching import Word, match
from alignd.speech.search.paths import Path, Target, check_frames, find_paths, frame_classes, path_score
from alignd.speech.search.warnings import DIGITS, confidence, describe_word, warnings_of
from alignd.speech.text.spellers import LetterSpeller
from alignd.speech.text.transcript import read_transcript
from alignd.speech.text.vocabulary import Vocabulary
from alignd.tasks.batching import BatchJob, Outcome, as_json
from alignd.tasks.emissions import Source, check_one_of, labels_of_text, read_request, read_source, reading_cells
from alignd_ops import ragged
from alignd_ops.json_rows import json_rows

_TIME_DIGITS = 9

Json = dict[str, Any]


class PreparedAlignment(NamedTuple):
    source: Source
    labels: list[int]
    read_text: Callable[[], TranscriptGraph] | None  # put off, since a long text must first leave the quick lane
    frame_seconds: float | None
    with_path: bool
    cells: int


def prepare(document: Any, limits: Limits) -> PreparedAlignment:
    request = validate(AlignRequest, document)
    check_one_of(request, "targets", "text")
    source, labels, read_text = read_source(request, limits), request.targets or [], None
    if request.text is None:
        source.check_labels(labels, "targets", limits)
        check_frames(source.frames, labels, source.label_loop, "targets")
        cells = source.cells(len(labels))
    else:
        cues = read_segments(request.text, request.text_format, request.tier)
        read_text = partial(read_graph, cues, request, source.needs_vocabulary("text"), limits)
        text = "".join(cue.text for cue in cues)
        cells = source.cells(labels_of_text(text)) + reading_cells(text, request.language)
    return PreparedAlignment(source, labels, read_text, request.frame_seconds, "path" in request.include, cells)


def read_graph(
    segments: Sequence[Segment], request: TextOptions, vocabulary: Vocabulary, limits: Limits
) -> TranscriptGraph:
    transcript = read_transcript(segments, request, limits)
    speller = LetterSpeller(vocabulary, transcript)
    return TranscriptGraph(transcript, transcript.choices, speller, costs.CTC._replace(strict=request.strict))


def compute(device: Device, items: Sequence[PreparedAlignment]) -> list[Outcome]:
    plain = [item for item in items if item.read_text is None]
    paths = iter(
        find_paths(device, [Target(i.source.matrix, i.labels, i.source.blank, i.source.label_loop) for i in plain])
    )
    outcomes: list[Outcome] = []
    for item in items:
        try:
            outcomes.append(_text_result(item, item.read_text()) if item.read_text else _result(item, next(paths)))
        except (Invalid, TooLarge) as error:
            outcomes.append(error)
    return outcomes


def _result(item: PreparedAlignment, path: Path) -> Json:
    source = item.source
    score = source.score(path.score, source.offset(path.finding))
    if score is None:
        detail = f"every path of the {len(item.labels)} labels through the {source.frames} frames scores -inf"
        raise Invalid("no_path", detail, "emissions")
    tokens = describe_tokens(item.labels, path, item.frame_seconds, source.vocabulary)
    result = {"score": score, "frames": source.frames, "exact": path.exact, "tokens": tokens}
    return {**result, "path": path.classes.tolist()} if item.with_path else result


def describe_tokens(
    labels: list[int], path: Path, frame_seconds: float | None, vocabulary: Vocabulary | None
) -> orjson.Fragment:
    spans = np.ascontiguousarray(path.spans.T)
    columns: Json = {"id": labels, "start_frame": spans[0], "end_frame": spans[1]}
    if frame_seconds is not None:
        columns["start"], columns["end"] = (spans * frame_seconds).round(_TIME_DIGITS)
    columns["confidence"] = path.confidences.round(DIGITS)
    if vocabulary:
        columns["text"] = list(map(vocabulary.tokens.get, labels))
    return orjson.Fragment(json_rows(as_json(columns)))


def _text_result(item: PreparedAlignment, text: TranscriptGraph) -> Json:
    """Frames that a wildcard or unmatched speech took count as their likeliest class, and are no token."""
    source = item.source
    (finding,) = ragged.inspect([source.matrix]).findings.tolist()
    source.offset(finding)
    found = match(text, text.word_graph(), Emissions.of(source.matrix, text.columns), Device(), source.label_loop)
    typed_words = [found.words.get(index, Word("silent")) for index in range(len(text.transcript.words))]
    if not any(word.labels for word in typed_words):
        check_frames(source.frames, text.plainest_labels, source.label_loop, "text")
    classes = frame_classes(source.frames, found.labels, found.spans, source.blank)
    classes = np.where(classes < 0, found.likeliest, classes).astype(np.int32)
    spelt = found.labels >= 0
    score = path_score(source.matrix, classes)
    path = Path(finding, score, classes, found.spans[spelt], found.confidences[spelt], found.exact)
    words = [
        describe_word(typed.text, word, _frames(item, word.start, word.end, bool(word.labels)))
        for typed, word in zip(text.transcript.words, typed_words, strict=True)
    ]
    return {
        **_result(item._replace(labels=found.labels[spelt].tolist()), path),
        "confidence": round(confidence(typed_words, found.unmatched) or 0.0, DIGITS),
        "words": words,
        "unmatched": [{**_frames(item, speech.start, speech.end), "heard": speech.text} for speech in found.unmatched],
        "warnings": list(warnings_of([text], typed_words, found.unmatched)),
    }


def _frames(item: PreparedAlignment, start: int, end: int, is_timed: bool = True) -> Json:
    times: Json = {"start_frame": start, "end_frame": end}
    if item.frame_seconds is not None:
        times["start"], times["end"] = (round(frame * item.frame_seconds, _TIME_DIGITS) for frame in (start, end))
    return times if is_timed else dict.fromkeys(times)


def job(device: Device) -> BatchJob[PreparedAlignment]:
    return BatchJob(read_request, prepare, partial(compute, device))

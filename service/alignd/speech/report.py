"""The JSON result of aligning a recording."""

from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import numpy as np

from alignd.formats.cues import Cue
from alignd.outputs import files
from alignd.schemas.audio import AudioRequest, FileFormat
from alignd.speech.search.boundaries import Times
from alignd.speech.search.graph import TranscriptGraph
from alignd.speech.search.matching import Match, Word
from alignd.speech.search.paths import check_frames
from alignd.speech.search.recognition import recognition
from alignd.speech.search.warnings import confidence, warnings_of
from alignd.speech.text.transcript import Line
from alignd.speech.upload import Upload

DIGITS = 6
_HOPELESS_LABELS_PER_FRAME = 10

Json = dict[str, Any]


class Alignment(NamedTuple):
    """An aligned recording, from which any of the output formats can be written."""

    request: AudioRequest
    result: Json  # it also has the tokens that only a TextGrid needs
    origin: files.Origin

    def json(self) -> Json:
        """The result with what `include` asked for, and no more."""
        result, include = dict(self.result), self.request.include
        if kinds := [kind for kind in get_args(FileFormat) if kind in include]:
            result["files"] = {kind: files.write(kind, self.result, self.origin)[0] for kind in kinds}
        if "tokens" not in include:
            result.pop("tokens", None)
        return result


def refuse_if_hopeless(text: TranscriptGraph, found: Match) -> None:
    """The text of another recording gets a result with warnings, but a scrap of audio is likelier a broken file."""
    frames, labels = len(found.likeliest), text.plainest_labels
    if len(labels) > _HOPELESS_LABELS_PER_FRAME * frames and not any(word.labels for word in found.words):
        check_frames(frames, labels, True, "text")


def alignment(
    upload: Upload,
    cues: Sequence[Cue],
    text: TranscriptGraph,
    found: Match,
    times: tuple[Sequence[Times | None], Sequence[Times]],
    model: str,
    duration: float,
) -> Alignment:
    """`times` has the boundaries of the words, and those of the unmatched speech."""
    request, (boundaries, unmatched) = upload.request, times
    result = {"duration": round(duration, DIGITS), "model": model, **report(text, found, boundaries, unmatched)}
    result["warnings"] = list({warning["code"]: warning for warning in upload.warnings + result["warnings"]}.values())
    if {"tokens", "textgrid"} & {request.format, *request.include}:
        result["tokens"] = tokens(text, found, boundaries)
    if "recognition" in request.include:
        result["recognition"] = recognition(text, found)
    return Alignment(request, result, files.Origin(cues, text.transcript, upload.file_name, request.channel))


def describe_word(text: str, word: Word, times: Json) -> Json:
    sureness = None if word.status == "silent" else round(word.confidence, DIGITS)
    described = {"text": text, **times, "confidence": sureness, "status": word.status}
    return described if word.spoken is None else {**described, "spoken": word.spoken}


def report(text: TranscriptGraph, found: Match, boundaries: Sequence[Times | None], unmatched: Sequence[Times]) -> Json:
    words = [
        describe_word(typed.text, word, _timed(times))
        for typed, word, times in zip(text.transcript.words, found.words, boundaries, strict=True)
    ]
    lines, gaps = text.transcript.lines, np.array([speech.start for speech in found.unmatched])
    return {
        "confidence": round(confidence(found.words, found.unmatched) or 0.0, DIGITS),
        "exact": found.exact,
        "words": words,
        "segments": [_segment(line, found, gaps, boundaries) for line in lines],
        "unmatched": [
            {**_timed(t), "heard": speech.text} for speech, t in zip(found.unmatched, unmatched, strict=True)
        ],
        "warnings": list(warnings_of(text, found)),
    }


def _timed(times: Times | None) -> Json:
    return {"start": times and round(times[0], DIGITS), "end": times and round(times[1], DIGITS)}


def _segment(line: Line, found: Match, gaps: Any, boundaries: Sequence[Times | None]) -> Json:
    """`gaps` is the first frame of each stretch of unmatched speech."""
    words = found.words[line.words.start : line.words.stop]
    timed, times = [word for word in words if word.labels], [t for index in line.words if (t := boundaries[index])]
    within = found.unmatched[slice(*gaps.searchsorted([timed[0].start, timed[-1].end]))] if timed else []
    sureness = confidence(words, within)
    span = _timed((times[0][0], times[-1][1]) if times else None)
    return {"text": line.text, **span, "confidence": sureness and round(sureness, DIGITS)}


def tokens(text: TranscriptGraph, found: Match, boundaries: Sequence[Times | None]) -> list[Json]:
    """They tile their word, each in proportion to the frames from its own first to the next one's."""
    listed, vocabulary = [], text.vocabulary
    labels, starts, confidences = found.labels.tolist(), found.spans[:, 0].tolist(), found.confidences.tolist()
    for index, (word, times) in enumerate(zip(found.words, boundaries, strict=True)):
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

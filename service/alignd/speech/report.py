"""The JSON result of aligning a recording."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, get_args

from alignd.formats.cues import Cue
from alignd.outputs import files
from alignd.schemas.audio import AudioRequest, FileFormat, PhoneSet
from alignd.speech.efforts import Outcome
from alignd.speech.search.alignment import Alignment, TimedWord, Times
from alignd.speech.search.recognition import recognition
from alignd.speech.search.tokens import timed_tokens
from alignd.speech.search.warnings import DIGITS, confidence, describe_word, warnings_of
from alignd.speech.text.script import Script
from alignd.speech.text.transcript import Line
from alignd.speech.upload import Upload

Json = dict[str, Any]


class Report(NamedTuple):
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


def report(
    upload: Upload, cues: Sequence[Cue], script: Script, outcome: Outcome, duration: float, language: str | None
) -> Report:
    request, alignment, transcript = upload.request, outcome.alignment, script.transcript
    with_phones = "phones" in request.include
    phone_set = (request.phone_set or script.lexicon.phone_set) if with_phones else None
    warnings = [*upload.warnings, *warnings_of(outcome.graph, alignment)]
    result = {
        "duration": round(duration, DIGITS),
        "model": outcome.model,
        "language": language,
        "confidence": round(confidence(alignment.words, alignment.unmatched) or 0.0, DIGITS),
        "exact": alignment.exact,
        "words": [
            _word(typed.text, word, phone_set) for typed, word in zip(transcript.words, alignment.words, strict=True)
        ],
        "segments": list(_segments(transcript.lines, alignment)),
        "unmatched": [{**_timed(speech.times), "heard": speech.text} for speech in alignment.unmatched],
        "warnings": list({warning["code"]: warning for warning in warnings}.values()),
        "effort": {"asked": request.effort, "thorough_seconds": round(min(outcome.thorough_seconds, duration), DIGITS)},
    }
    if {"tokens", "textgrid"} & {request.format, *request.include}:
        result["tokens"] = [
            {
                "text": token.text,
                **_timed(token.times),
                "confidence": round(token.confidence, DIGITS),
                "word": token.word,
            }
            for token in timed_tokens(alignment, outcome.graph, outcome.found)
        ]
    if "recognition" in request.include:
        result["recognition"] = recognition(*outcome.recognised or (outcome.graph, outcome.found))
    return Report(request, result, files.Origin(cues, transcript, upload.file_name, request.channel, with_phones))


def _word(text: str, word: TimedWord, phone_set: PhoneSet | None) -> Json:
    described = describe_word(text, word, _timed(word.times))
    if word.guessed:
        described["guessed"] = True
    if phone_set and word.times:
        described["phones"] = [
            {"phone": getattr(phone, phone_set), "start": start, "end": end, "confidence": score}
            for phone, start, end, score in word.phones
        ]
    return described


def _segments(lines: Sequence[Line], alignment: Alignment) -> Iterator[Json]:
    starts = [speech.times[0] for speech in alignment.unmatched]
    for line in lines:
        words = alignment.words[line.words.start : line.words.stop]
        times = [word.times for word in words if word.times]
        span = (times[0][0], times[-1][1]) if times else None
        within = alignment.unmatched[bisect_left(starts, span[0]) : bisect_left(starts, span[1])] if span else []
        sureness = confidence(words, within)
        yield {"text": line.text, **_timed(span), "confidence": sureness and round(sureness, DIGITS)}


def _timed(times: Times | None) -> Json:
    return {"start": times and round(times[0], DIGITS), "end": times and round(times[1], DIGITS)}

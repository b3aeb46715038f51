"""The JSON result of aligning a recording."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, get_args

from alignd.errors import quoted
from alignd.formats.cues import Cue
from alignd.outputs import files
from alignd.outputs.entries import with_entries
from alignd.outputs.origin import CueSpan, Origin
from alignd.schemas.audio import AudioRequest, FileFormat, PhoneSet
from alignd.speech.search.alignment import Alignment, TimedWord, Times
from alignd.speech.search.recognition import recognition
from alignd.speech.search.tokens import timed_tokens
from alignd.speech.search.warnings import DIGITS, confidence, describe_word, notice, warnings_of
from alignd.speech.text.script import Script
from alignd.speech.text.transcript import Line
from alignd.speech.turns import Turns
from alignd.speech.upload import Upload

Json = dict[str, Any]

_MOST_CUES_NAMED = 10


class Report(NamedTuple):
    """An aligned recording, from which any of the output formats can be written."""

    request: AudioRequest
    result: Json  # its words are the spoken ones, not yet joined into entries; a TextGrid's tokens are there too
    origin: Origin

    def json(self) -> Json:
        """The result with what `include` asked for, and no more."""
        result, include = with_entries(self.result, self.origin.transcript), self.request.include
        if kinds := [kind for kind in get_args(FileFormat) if kind in include]:
            result["files"] = {kind: files.write(kind, self.result, self.origin)[0] for kind in kinds}
        if "tokens" not in include:
            result.pop("tokens", None)
        return result


def report(
    upload: Upload, cues: Sequence[Cue], script: Script, turns: Turns, duration: float, language: str | None
) -> Report:
    request, outcome, transcript = upload.request, turns.outcome, script.transcript
    alignment = outcome.alignment
    phone_set = (request.phone_set or script.lexicon.phone_set) if "phones" in request.include else None
    segments = list(_segments(transcript.lines, alignment))
    for segment, span in zip(segments, turns.spans or (), strict=False):
        segment["cue"] = {**_timed((span.start, span.end)), "found": span.is_found}
    warnings = [*upload.warnings, *warnings_of(outcome.graph, alignment), *_unfound_cues(turns.spans, segments)]
    words = [_word(typed.text, word, phone_set) for typed, word in zip(transcript.words, alignment.words, strict=True)]
    if any(turns.speakers):
        _add_speakers(words, segments, transcript.lines, turns.speakers)
    result = {
        "duration": round(duration, DIGITS),
        "model": outcome.model,
        "language": language,
        "confidence": round(confidence(alignment.words, alignment.unmatched) or 0.0, DIGITS),
        "exact": alignment.exact,
        "words": words,
        "segments": segments,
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
    return Report(request, result, Origin(request, cues, transcript, upload.file_name, turns.spans))


def _unfound_cues(spans: Sequence[CueSpan] | None, segments: list[Json]) -> Iterator[dict[str, str]]:
    numbers = [n for n, span in enumerate(spans or ()) if not span.is_found and segments[n]["confidence"] is not None]
    if numbers:
        named = [
            f"{number + 1} {quoted(' '.join(segments[number]['text'].split()), 30)}"
            for number in numbers[:_MOST_CUES_NAMED]
        ]
        more = f", and {len(numbers) - len(named):,} more" if len(numbers) > len(named) else ""
        detail = f"{len(numbers):,} of the cues do not say what is spoken, and follow their neighbours"
        yield notice("unmatched_cues", f"{detail}: cue {', cue '.join(named)}{more}")


def _add_speakers(
    words: list[Json], segments: list[Json], lines: Sequence[Line], speakers: Sequence[str | None]
) -> None:
    """A segment's speaker is its first."""
    for segment, line in zip(segments, lines, strict=True):
        for index in line.words:
            if speaker := speakers[index]:
                words[index]["speaker"] = speaker
                segment.setdefault("speaker", speaker)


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

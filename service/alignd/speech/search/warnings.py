"""How far an alignment can be trusted, and why not."""

from collections.abc import Iterator, Sequence
from typing import Any

from alignd.speech.search.alignment import Alignment, TimedWord, Unmatched
from alignd.speech.search.graph import TranscriptGraph
from alignd.speech.search.matching import Match, UnmatchedSpeech, Word
from alignd.speech.text.readings.numbers import forms

DIGITS = 6
_LOW_CONFIDENCE = 0.45
_DOUBTFUL = 0.1


def notice(code: str, detail: str) -> dict[str, str]:
    return {"code": code, "detail": detail}


def confidence(
    words: Sequence[Word | TimedWord], unmatched: Sequence[UnmatchedSpeech | Unmatched] = ()
) -> float | None:
    """The mean over the words, in which a missing or an unmatched one counts as 0. A wildcard proves nothing."""
    values = [word.confidence for word in words if word.status in ("aligned", "missing")]
    count = len(values) + sum(speech.words for speech in unmatched)
    if count:
        return sum(values) / count
    return 0.0 if any(word.status == "estimated" for word in words) else None


def describe_word(text: str, word: Word | TimedWord, times: dict[str, Any]) -> dict[str, Any]:
    sureness = None if word.status == "silent" else round(word.confidence, DIGITS)
    described = {"text": text, **times, "confidence": sureness, "status": word.status}
    return described if word.spoken is None else {**described, "spoken": word.spoken}


def warnings_of(text: TranscriptGraph, found: Match | Alignment) -> Iterator[dict[str, str]]:
    spoken = [word.status for word in found.words if word.status != "silent"]
    if 2 * text.foreign_words > len(spoken):
        yield notice("language_mismatch", "most of the text is in a script that the model does not know")
    if (sureness := confidence(found.words) or 0.0) < _LOW_CONFIDENCE:
        cause = "the text may not be this audio's, or not in the model's language"
        yield notice("low_confidence", f"the words' mean confidence is {sureness:.2f}: {cause}")
    if count := spoken.count("missing"):
        yield notice("missing_words", f"{count} of the {len(spoken)} words were not found in the audio")
    if count := sum(w.status == "aligned" and w.confidence < _DOUBTFUL and w.length > 2 for w in found.words):
        yield notice("doubtful_words", f"{count} of the words may be wrong, with a confidence below {_DOUBTFUL}")
    if found.unmatched:
        count = sum(speech.words for speech in found.unmatched)
        words = "1 word that is" if count == 1 else f"{count} words that are"
        yield notice("unmatched_speech", f"the audio has about {words} not in the text")
    if count := spoken.count("estimated"):
        numbers = "" if forms(0, text.language) else f" (there are no rules for numbers in {text.language!r})"
        yield notice(
            "estimated_words", f"the model cannot spell {count} of the words{numbers}, so their times are estimates"
        )

"""A transcript's words in seconds, whichever model found them."""

from collections.abc import Sequence
from typing import NamedTuple

from alignd.schemas.words import Status
from alignd.speech.search.matching import Match
from alignd.speech.text.pronunciations import Phone

Times = tuple[float, float]


class TimedPhone(NamedTuple):
    phone: Phone
    start: float
    end: float
    confidence: float


class TimedWord(NamedTuple):
    status: Status
    times: Times | None = None
    confidence: float = 0.0
    spoken: str | None = None  # how it was read, if not as typed
    readings: tuple[str, ...] = ()  # what was said; markup can put several pieces in one typed word
    length: int = 0  # in the labels of the model that found it
    phones: tuple[TimedPhone, ...] = ()
    guessed: bool = False
    ctc_loss: float | None = None  # see `word_losses`; None unless a CTC model heard the word


class Unmatched(NamedTuple):
    """Speech that the transcript lacks."""

    times: Times
    text: str
    words: int


class Alignment(NamedTuple):
    words: list[TimedWord]  # one for each typed word
    unmatched: list[Unmatched]
    exact: bool

    @classmethod
    def of(cls, found: Match, words: Sequence[Times | None], unmatched: Sequence[Times]) -> "Alignment":
        """A match, with these times for its words and its unmatched speech."""
        timed = [
            TimedWord(word.status, times, word.confidence, word.spoken, word.readings, word.length)
            for word, times in zip(found.words, words, strict=True)
        ]
        extra = [
            Unmatched(times, each.text, each.words) for each, times in zip(found.unmatched, unmatched, strict=True)
        ]
        return cls(timed, extra, found.exact)

    @classmethod
    def in_frames(cls, found: Match, frame_seconds: float, start: float = 0.0) -> "Alignment":
        """A match, timed roughly by its own frames, of which the first is at `start`."""

        def times(first: int, stop: int) -> Times:
            return start + first * frame_seconds, start + stop * frame_seconds

        words = [times(word.start, word.end) if word.labels else None for word in found.words]
        return cls.of(found, words, [times(speech.start, speech.end) for speech in found.unmatched])

    def with_ctc_losses(self, losses: Sequence[float]) -> "Alignment":
        return self._replace(
            words=[word._replace(ctc_loss=loss) for word, loss in zip(self.words, losses, strict=True)]
        )

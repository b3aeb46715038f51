"""A transcript together with how it is to be read."""

from collections.abc import Sequence
from typing import NamedTuple

from alignd.formats.cues import Cue
from alignd.schemas.service import Limits
from alignd.schemas.words import TextOptions
from alignd.speech.text.pronunciations import Lexicon
from alignd.speech.text.readings.numbers import known_language
from alignd.speech.text.transcript import Transcript, read_transcript


class Script(NamedTuple):
    transcript: Transcript
    language: str
    lexicon: Lexicon
    strict: bool  # no word may be skipped, and no speech absorbed
    most_labels: int

    def part(self, words: range) -> "Script":
        return self._replace(transcript=self.transcript.part(words))


def read_script(cues: Sequence[Cue], options: TextOptions, limits: Limits, lexicon: Lexicon | None = None) -> Script:
    transcript = read_transcript([cue.text for cue in cues], options.markup, limits.max_tokens)
    language = known_language(options.language or "en")
    return Script(transcript, language, lexicon or Lexicon(), options.strict, limits.max_tokens)

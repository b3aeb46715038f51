"""A transcript together with how it is to be read."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from alignd.formats.cues import Cue
from alignd.schemas.audio import AudioRequest
from alignd.schemas.service import Limits
from alignd.schemas.words import TextOptions
from alignd.speech.text.languages.tags import as_tag
from alignd.speech.text.pronunciations import Lexicon
from alignd.speech.text.readings.numbers import known_language
from alignd.speech.text.transcript import Said, Transcript, read_transcript


class Script(NamedTuple):
    transcript: Transcript
    language: str  # in which numbers are read
    lexicon: Lexicon
    strict: bool  # no word may be skipped, and no speech absorbed
    most_labels: int

    def part(self, words: range) -> "Script":
        return self._replace(transcript=self.transcript.part(words))

    def only(self, lines: Sequence[int]) -> "Script":
        return self._replace(transcript=self.transcript.only(lines))

    def in_context(self) -> "Script":
        """The script for a model of phones, in which a Chinese or Japanese character is read by its neighbours."""
        if not self.lexicon.needs_context:
            return self
        transcript = self.transcript
        line_of = [number for number, line in enumerate(transcript.lines) for _ in line.words]
        said = (said for choice in transcript.choices for words in choice for said in words)
        lines = groupby(said, lambda said: line_of[said.word])
        texts = (text for _, line in lines for text in self.lexicon.in_context([said.text for said in line]))
        choices = [[[Said(word, next(texts)) for word, _ in words] for words in each] for each in transcript.choices]
        return self._replace(transcript=transcript._replace(choices=choices))


def read_script(cues: Sequence[Cue], options: TextOptions, limits: Limits, lexicon: Lexicon | None = None) -> Script:
    """Only a recording's transcript has speakers' labels, and words in parts."""
    with_parts = isinstance(options, AudioRequest) and not options.phonetic
    with_labels = with_parts and isinstance(options, AudioRequest) and options.speakers == "auto"
    texts = [cue.text for cue in cues]
    transcript = read_transcript(
        texts, options.markup, limits.max_tokens, with_parts=with_parts, with_labels=with_labels
    )
    language = known_language(as_tag(options.language or "en"))
    return Script(transcript, language, lexicon or Lexicon(), options.strict, limits.max_tokens)

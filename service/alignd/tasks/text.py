"""The text handling that both alignment routes share."""

from collections.abc import Sequence

from alignd.formats.cues import Cue
from alignd.schemas.service import Limits
from alignd.schemas.words import TextOptions
from alignd.speech.search.graph import TranscriptGraph
from alignd.speech.text.readings.numbers import known_language
from alignd.speech.text.transcript import read_transcript
from alignd.speech.text.vocabulary import Vocabulary


def read_graph(cues: Sequence[Cue], options: TextOptions, vocabulary: Vocabulary, limits: Limits) -> TranscriptGraph:
    transcript = read_transcript([cue.text for cue in cues], options.markup, limits.max_tokens)
    language = known_language(options.language or "en")
    return TranscriptGraph(transcript, vocabulary, language, options.strict, limits.max_tokens)

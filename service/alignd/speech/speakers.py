"""Settles which labels name speakers, and who says each word."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import mean

from alignd.formats.cues import Cue
from alignd.speech.search.alignment import Alignment, TimedWord
from alignd.speech.text.transcript import Transcript

# A label is read aloud if its words have this confidence, on average over all its places.
_SAID = 0.3

Speakers = list[str | None]  # one for each typed word


def with_silent_labels(alignment: Alignment, transcript: Transcript) -> Alignment:
    """A label that is not read aloud takes no time, even where some stray sound fits it."""
    places = defaultdict[str, list[int]](list)
    for label in transcript.labels:
        places[label.name.casefold()] += label.words
    words = list(alignment.words)
    for indices in filter(None, places.values()):
        if mean(words[index].confidence for index in indices) < _SAID:
            for index in indices:
                words[index] = TimedWord("silent")
    return alignment._replace(words=words)


def speakers_of(alignment: Alignment, transcript: Transcript, cues: Sequence[Cue]) -> Speakers:
    """A label holds until the next one, but in a timed transcript only within its cue. A file's own voices win."""
    spellings, starts = dict[str, str](), dict[int, str]()
    for label in transcript.labels:
        if all(alignment.words[index].status == "silent" for index in label.words):
            starts[label.words.start] = spellings.setdefault(label.name.casefold(), label.name)
    speakers: Speakers = []
    speaker = None
    for cue, line in zip(cues, transcript.lines, strict=True):
        voices, speaker = list(reversed(cue.voices)), speaker if cue.start is None else None
        for index in line.words:
            text, offset, _ = transcript.words[index]
            while voices and voices[-1][0] < offset + len(text):
                speaker = voices.pop()[1] or None
            speaker = speaker if cue.voices else starts.get(index, speaker)
            speakers.append(speaker)
    return speakers

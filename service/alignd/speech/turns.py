"""Aligns a transcript whose lines may have speakers, times or channels of their own."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from alignd.formats.cues import Cue
from alignd.outputs.origin import CueSpan
from alignd.speech.acoustics import Acoustics
from alignd.speech.audio.sides import channels_of
from alignd.speech.efforts import Efforts, Outcome
from alignd.speech.models.registry import Models
from alignd.speech.search.cue_spans import cue_spans
from alignd.speech.search.cue_times import follow_times
from alignd.speech.search.doubts import SURE
from alignd.speech.search.unmatched import with_moved_words
from alignd.speech.speakers import Speakers, speakers_of, with_silent_labels
from alignd.speech.text.script import Script


class Turns(NamedTuple):
    outcome: Outcome
    speakers: Speakers
    spans: list[CueSpan] | None = None  # of each line, if the transcript's own times were used


def align_turns(script: Script, cues: Sequence[Cue], acoustics: Acoustics, models: Models) -> Turns:
    """Where the mix leaves doubts and each speaker has a channel, the channels are aligned apart."""
    turns = _on_one_channel(script, cues, acoustics, models)
    if channels := _channels(turns, script, acoustics):
        return _by_channel(
            turns,
            channels,
            script,
            cues,
            lambda channel, own, its: _on_one_channel(own, its, acoustics.of_channel(channel), models),
        )
    return turns


def _on_one_channel(script: Script, cues: Sequence[Cue], acoustics: Acoustics, models: Models) -> Turns:
    efforts, transcript, request = Efforts(script, acoustics, models), script.transcript, acoustics.upload.request
    outcome = efforts.as_asked()
    alignment = with_silent_labels(outcome.alignment, transcript)
    speakers = speakers_of(alignment, transcript, cues)
    stated = [(cue.start, cue.end) for cue in cues if cue.start is not None and cue.end is not None]
    # Times that never advance are only there to satisfy the format.
    has_times = len(stated) == len(cues) and 2 * len({start for start, end in stated if end > start}) >= len(cues)
    if not (request.use_times and has_times) or ((outcome.is_song or script.strict) and len(set(speakers)) < 2):
        return Turns(outcome._replace(alignment=alignment), speakers)
    words, placed = follow_times(alignment, transcript, cues, speakers, efforts.within)
    alignment = with_silent_labels(with_moved_words(alignment, words, transcript), transcript)
    spans = cue_spans(alignment.words, transcript, placed, efforts.speech())
    return Turns(outcome._replace(alignment=alignment), speakers, spans)


def _channels(turns: Turns, script: Script, acoustics: Acoustics) -> list[int]:
    """Each line's channel, or none if the mix will do."""
    words, unmatched, _ = turns.outcome.alignment
    by_line = [{turns.speakers[index] for index in line.words} for line in script.transcript.lines]
    is_clear = not unmatched and all(word.confidence >= SURE for word in words if word.status != "silent")
    if is_clear or len(set(turns.speakers) - {None}) < 2 or any(len(each) > 1 for each in by_line):
        return []
    moments = defaultdict(list)
    for word, speaker in zip(words, turns.speakers, strict=True):
        if speaker and word.times and word.confidence >= SURE:
            moments[speaker].append(sum(word.times) / 2)
    if not (levels := acoustics.stereo_levels()) or not (channels := channels_of(*levels, moments)):
        return []
    return [channels.get(each.pop() or "", 0) if each else 0 for each in by_line]


def _by_channel(
    mixed: Turns,
    channels: list[int],
    script: Script,
    cues: Sequence[Cue],
    align: Callable[[int, Script, list[Cue]], Turns],
) -> Turns:
    alignment, lines = mixed.outcome.alignment, script.transcript.lines
    words, spans, unmatched, heard = list(alignment.words), list(mixed.spans or []), [], 0.0
    for channel in (0, 1):
        numbers = [number for number, own in enumerate(channels) if own == channel]
        apart = align(channel, script.only(numbers), [cues[number] for number in numbers])
        indices = (index for number in numbers for index in lines[number].words)
        for index, word in zip(indices, apart.outcome.alignment.words, strict=True):
            words[index] = word
        for number, span in zip(numbers, apart.spans or [], strict=False):
            spans[number : number + 1] = [span] if spans else []
        unmatched += apart.outcome.alignment.unmatched
        heard = max(heard, apart.outcome.thorough_seconds)
    # A channel's unmatched speech may be the other speaker, coming through faintly.
    merged = with_moved_words(alignment._replace(unmatched=unmatched), words, script.transcript)
    outcome = mixed.outcome._replace(alignment=merged, thorough_seconds=max(heard, mixed.outcome.thorough_seconds))
    return Turns(outcome, mixed.speakers, spans or None)

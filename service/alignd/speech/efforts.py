"""The three efforts: the phone model alone, a CTC model where that is in doubt, and a CTC model throughout.

Words are first found roughly, by a search that may skip words and absorb speech. The phone model then times them.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from alignd.errors import Invalid, Unavailable
from alignd.schemas.audio import AudioRequest
from alignd.settings import DEFAULT_MODEL
from alignd.speech.acoustics import Acoustics
from alignd.speech.lazy import lazy
from alignd.speech.models.ctc import CtcModel
from alignd.speech.models.emissions import Emissions
from alignd.speech.models.memory import release_freed_memory
from alignd.speech.models.phone_model import FRAMES_POOLED, PhoneModel, pooled
from alignd.speech.models.phone_network import SILENCE
from alignd.speech.models.registry import Models
from alignd.speech.search import costs, lyrics
from alignd.speech.search.alignment import Alignment, TimedWord, Times
from alignd.speech.search.boundaries import word_boundaries
from alignd.speech.search.cue_spans import speech_runs
from alignd.speech.search.doubts import Stretch, stretches_in_doubt, with_answers, with_listed_words
from alignd.speech.search.foreign import blend
from alignd.speech.search.graph import TranscriptGraph
from alignd.speech.search.matching import Match, match, refuse_if_hopeless, word_losses
from alignd.speech.search.phone_timing import PhoneTimer
from alignd.speech.search.warnings import confidence, notice
from alignd.speech.text.languages import ENGLISH
from alignd.speech.text.languages.detection import may_be_english
from alignd.speech.text.pronunciations import Lexicon
from alignd.speech.text.script import Script
from alignd.speech.text.spellers import LetterSpeller, PhoneSpeller

# With more than this share of a recording in doubt, the sure words are too few to trust as anchors.
_MOST_IN_DOUBT = 0.6
# Below this mean confidence, as in a song, the CTC model may find the words of a language in Latin letters better.
_POOR_FIT = 0.5
_CLEARLY_BETTER = 0.1  # in mean confidence
_VOICED_NATS = 2.0  # by which silence is less likely than a frame's best state


class Outcome(NamedTuple):
    alignment: Alignment
    model: str
    graph: TranscriptGraph  # this and `found` are of the search through the whole recording
    found: Match
    thorough_seconds: float = 0.0
    recognised: tuple[TranscriptGraph, Match] | None = None  # a CTC model's search, if it is not the one above
    is_song: bool = False


def is_by_phones(request: AudioRequest, models: Models) -> bool:
    """Only the default CTC model is paired with the phone model: of another, nobody knows the language."""
    return (
        request.effort == "fast"
        or models.is_phone_model(request.model)
        or models.name_of(request.model) == DEFAULT_MODEL
    )


class Efforts:
    """The ways to align one recording."""

    def __init__(self, script: Script, acoustics: Acoustics, models: Models) -> None:
        self._script, self._acoustics, self._models = script, acoustics, models
        self._request, self._warnings = acoustics.upload.request, acoustics.upload.warnings
        self._alone: tuple[Emissions, TranscriptGraph] | None = None  # of a CTC model that worked alone

    def as_asked(self) -> Outcome:
        request, name = self._request, self._models.name_of(self._request.model)
        if (
            self._models.is_phone_model(name)
            or request.effort == "fast"
            or (request.effort == "auto" and request.phonetic)
        ):
            return self.fast()
        is_paired = name == DEFAULT_MODEL
        try:
            if is_paired and self._script.lexicon.language != ENGLISH:
                return self.in_another_language()
            if is_paired and request.effort == "auto" and "recognition" not in request.include:
                return self.auto()
            return self.thorough(with_phones=is_paired or "phones" in request.include)
        except Unavailable as error:
            if error.code != "model_unavailable" or not self._models.are_default:
                raise
            self._warnings.append(notice("model_unavailable", f"the phone model worked alone: {error.detail}"))
            return self.fast()

    def fast(self) -> Outcome:
        refuse_if_hopeless(self._draft.graph, self._draft.found)
        return self._draft

    def auto(self) -> Outcome:
        self._acoustics.expect_second_pass()
        draft, duration = self._draft, self._acoustics.duration
        stretches = stretches_in_doubt(draft.alignment, self._script.transcript, duration)
        if sum(end - start for _, _, (start, end) in stretches) <= _MOST_IN_DOUBT * duration:
            with suppress(Invalid):  # with `strict`, a stretch can be too short for its letters
                return self._settled(draft, stretches)._replace(model=DEFAULT_MODEL)
        return self.thorough(with_phones=True)

    def in_another_language(self) -> Outcome:
        """The default CTC model knows only English, so its guidance is kept only if the phones then fit better."""
        request, is_latin = self._request, self._script.lexicon.language.script == "Latin"
        self._acoustics.expect_second_pass()
        draft = self._draft
        sureness = confidence(draft.alignment.words) or 0.0
        is_poor = is_latin and (sureness < _POOR_FIT or self._acoustics.is_accompanied)
        if request.effort == "auto" and "recognition" not in request.include and not is_poor:
            return self.fast()
        try:
            guided = self.thorough(with_phones=True)
        except Invalid:  # with `strict`, the audio can be too short for the letters
            return self.fast()
        candidates = [guided.alignment] if guided.is_song else [draft.alignment, guided.alignment]
        best = max(candidates, key=lambda each: sum(word.confidence for word in each.words))
        return guided._replace(
            alignment=best, graph=draft.graph, found=draft.found, recognised=(guided.graph, guided.found)
        )

    def thorough(self, with_phones: bool) -> Outcome:
        model = self._ctc_model
        if with_phones:
            self._acoustics.expect_second_pass()
        graph = self._ctc_graph(self._script, self._draft.alignment.words if with_phones else ())
        if not (model.covers(self._request.language) or self._request.phonetic or model.name == DEFAULT_MODEL):
            detail = f"the model does not know the language {self._request.language}"
            self._warnings.append(notice("language_mismatch", detail))
        emissions, envelope = self._acoustics.ctc_emissions(model, graph.columns)
        self._acoustics.limits.check_cells(len(emissions.best) * len(graph.plainest_labels))
        found = match(graph, emissions, model.device)
        refuse_if_hopeless(graph, found)
        alignment = Alignment.of(found, *word_boundaries(found, model, envelope, self._acoustics.duration))
        if with_phones:
            alignment = alignment.with_ctc_losses(word_losses(graph, found, emissions))
            if self._is_song(alignment):
                detail = "music or loud noise goes on throughout, so the words were timed as lyrics, less exactly"
                self._warnings.append(notice("lyrics", detail))
                scores = lyrics.with_breaks(self._timer.scores, emissions, graph)
                alignment = self._timer.time_lyrics(alignment, self._script.transcript, scores)
                return Outcome(alignment, model.name, graph, found, self._acoustics.duration, is_song=True)
            alignment = self._retimed(alignment)
        else:
            self._alone = emissions, graph
        return Outcome(alignment, model.name, graph, found, self._acoustics.duration)

    def within(self, words: range, times: Times, is_overlapped: bool) -> list[TimedWord]:
        """Looks for a run of words again, in these seconds alone. The recording is not heard again for it."""
        script, start, end = (
            self._script.part(words)._replace(strict=False),
            max(times[0], 0),
            min(times[1], self._acoustics.duration),
        )
        model = self._ctc_model if self._alone else self._models.phone_model_for(self._request.model)
        step = model.frame_seconds * (1 if self._alone else FRAMES_POOLED)
        first, stop = math.ceil(start / step - 1e-6), math.floor(end / step + 1e-6)
        if stop - first < 2 or not script.transcript.choices:
            spoken = {said.word for choice in script.transcript.choices for option in choice for said in option}
            return [TimedWord("missing" if index in spoken else "silent") for index in range(len(words))]
        prices = costs.CTC if self._alone else self._timer.prices
        prices = prices.overlapped() if is_overlapped else prices
        if self._alone:
            (emissions, whole), graph = self._alone, self._ctc_graph(script, (), prices)
            emissions = emissions.frames(first, stop)
            columns = whole.columns.searchsorted(graph.columns).clip(max=len(whole.columns) - 1)
            found = match(graph, emissions._replace(relative=emissions.relative[:, columns]), model.device)
            return Alignment.in_frames(found, step, first * step).words
        script = script.in_context()
        graph = TranscriptGraph(script, PhoneSpeller(model.vocabulary, script), prices)
        scores = self._timer.scores[first * FRAMES_POOLED : stop * FRAMES_POOLED]
        rough = Alignment.in_frames(match(graph, pooled(scores, graph.columns), model.device), step, first * step)
        return self._timer.time(rough, script.transcript, (start, end)).words

    def speech(self) -> list[Times]:
        """The stretches of speech between pauses, if the phone model has heard the recording."""
        if self._alone:
            return []
        is_voiced = self._timer.scores[:, SILENCE] < -_VOICED_NATS
        return speech_runs(is_voiced.numpy(), PhoneModel.frame_seconds)

    def _is_song(self, heard: Alignment) -> bool:
        """`heard` is the CTC model's alignment, which is a guide only to Latin letters."""
        sureness = [word.confidence for word in heard.words if word.status == "aligned"]
        is_poor = sum(sureness) < lyrics.MOST_CONFIDENCE * len(sureness)
        return is_poor and self._acoustics.is_accompanied and self._script.lexicon.language.script == "Latin"

    @lazy
    def _draft(self) -> Outcome:
        """What the phone model finds alone."""
        model = self._models.phone_model_for(self._request.model)
        prices, script = self._timer.prices, self._script.in_context()
        if self._request.effort == "fast":
            prices = prices._replace(exact_cells=costs.FAST_EXACT_CELLS)
        graph = TranscriptGraph(script, PhoneSpeller(model.vocabulary, script), prices)
        emissions = pooled(self._timer.scores, graph.columns)
        self._acoustics.limits.check_cells(len(emissions.best) * len(graph.plainest_labels))
        found = match(graph, emissions, model.device)
        del emissions
        release_freed_memory(self._acoustics.duration)
        rough = Alignment.in_frames(found, FRAMES_POOLED * model.frame_seconds)
        timed = self._timer.time(rough, self._script.transcript)
        if script.lexicon.language != ENGLISH and not self._request.phonetic:
            self._warn_if_english(rough, timed)
        return Outcome(timed, model.name, graph, found)

    def _warn_if_english(self, rough: Alignment, timed: Alignment) -> None:
        """English that is read by another language's rules can fit well enough to raise no other warning."""
        transcript, language = self._script.transcript, self._script.lexicon.language
        if may_be_english([word.text for word in transcript.words]):
            scores, duration = self._timer.scores, self._acoustics.duration
            timer = PhoneTimer(self._models.phone_model, scores, duration, Lexicon(), False, is_foreign=True)
            ours, english = (confidence(each.words) or 0.0 for each in (timed, timer.time(rough, transcript)))
            if english > ours + _CLEARLY_BETTER:
                detail = f"the speech fits English better than the language {language.tag}"
                self._warnings.append(notice("language_mismatch", detail))

    def _settled(self, draft: Outcome, stretches: list[Stretch]) -> Outcome:
        """The draft, with the CTC model's word on each stretch."""
        if not stretches:
            return draft
        model, answers = self._ctc_model, []
        with self._acoustics.excerpts(model) as excerpts:
            for stretch in stretches:
                graph = self._ctc_graph(
                    self._script.part(stretch.words), [draft.alignment.words[i] for i in stretch.words]
                )
                emissions, start = excerpts.emissions(stretch.times, graph.columns)
                found = match(graph, emissions, model.device)
                rough = Alignment.in_frames(found, model.frame_seconds, start)
                answers.append((stretch, rough.with_ctc_losses(word_losses(graph, found, emissions))))
        alignment = self._retimed(with_answers(draft.alignment, answers))
        return draft._replace(alignment=alignment, thorough_seconds=excerpts.seconds)

    def _retimed(self, answer: Alignment) -> Alignment:
        """Times the phones of what the CTC model has found."""
        transcript, has = self._script.transcript, self._script.lexicon.has
        rough = with_listed_words(answer, self._draft.alignment, lambda index: has(transcript.words[index].text))
        return self._timer.time(rough, transcript)

    @lazy
    def _timer(self) -> PhoneTimer:
        model = self._models.phone_model_for(self._request.model)
        scores, asked = self._acoustics.phone_scores(model), "phones" in self._request.include
        lexicon, is_unknown = self._script.lexicon, self._request.phonetic and not self._request.language
        if is_foreign := is_unknown or not model.covers(lexicon.language.tag):
            blend(scores, model)
        return PhoneTimer(model, scores, self._acoustics.duration, lexicon, scores_phones=asked, is_foreign=is_foreign)

    @lazy
    def _ctc_model(self) -> CtcModel:
        return self._models.get(self._request.model).for_language(self._request.language)

    def _ctc_graph(
        self, script: Script, draft: Sequence[TimedWord], prices: costs.Costs | None = None
    ) -> TranscriptGraph:
        """`draft` has the script's words as the phone model found them, if it looked."""
        found_all = draft and all(word.status != "missing" for word in draft)
        vocabulary = self._ctc_model.vocabulary
        prices = prices or (costs.CTC_SECOND_OPINION if found_all else costs.CTC)
        if self._ctc_model.units == "phones":
            return TranscriptGraph(script.in_context(), PhoneSpeller(vocabulary, script), prices)
        return TranscriptGraph(script, LetterSpeller(vocabulary), prices)

"""`Aligner`: from a recording and its transcript to timed words. Routes, commands and Python all come here."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Unpack

from alignd.arrays import Array
from alignd.errors import as_api_errors
from alignd.formats.cue_files import read_cues
from alignd.inputs import AudioOptions, File, OnProgress, audio_file, transcript_file
from alignd.schemas.audio import AudioResult
from alignd.schemas.service import FailedItem
from alignd.settings import Settings
from alignd.speech import many, report
from alignd.speech.acoustics import analyse
from alignd.speech.models.registry import Models
from alignd.speech.search.boundaries import word_boundaries
from alignd.speech.search.graph import read_graph
from alignd.speech.search.matching import match
from alignd.speech.search.warnings import notice
from alignd.speech.upload import Upload, open_upload


class Aligner:
    """Times the words of recordings, with no server. Threads may share one, and then share its model calls.

    `model` is a Hugging Face CTC model's name or folder, and `device` is auto, cpu, cuda or cuda:N. What is not given
    comes from the ALIGND_* variables, as for a server. A model is loaded when it is first needed.
    """

    def __init__(self, model: str | os.PathLike[str] | Models | None = None, device: str = "auto") -> None:
        settings = Settings.choosing(None if isinstance(model, Models) else model, device)
        self.models = model if isinstance(model, Models) else Models.of(settings)
        self.limits = settings.limits

    def align(
        self,
        audio: File | Array,
        text: File,
        *,
        sample_rate: int | None = None,
        progress: OnProgress | None = None,
        **options: Unpack[AudioOptions],
    ) -> AudioResult:
        """Takes the arguments of `Client.align_audio`, gives its result and raises its `ApiError`."""
        files = audio_file(audio, sample_rate), transcript_file(text)
        with as_api_errors(), open_upload(*files, options, self.limits) as upload:
            return AudioResult.model_validate(self.run(upload, progress or (lambda done, total: None)).json())

    def align_many(
        self,
        pairs: Iterable[tuple[File | Array, File]],
        *,
        sample_rate: int | None = None,
        **options: Unpack[AudioOptions],
    ) -> Iterator[AudioResult | FailedItem]:
        """Aligns (audio, text) pairs several at a time, reading only a little ahead. The results come in order."""
        return many.in_order(partial(self.align, **options), pairs, sample_rate)

    def run(self, upload: Upload, progress: OnProgress) -> report.Alignment:
        """The pipeline: transcript → word graph; sound → emissions; the best path; word boundaries; the report."""
        request = upload.request
        model = self.models.get(request.model).for_language(request.language)
        cues = read_cues(request.text, request.text_format, request.tier)
        graph = read_graph(cues, request, model.vocabulary, self.limits)
        sound = analyse(upload, model, graph.columns, self.models.runner, self.limits, progress)
        self.limits.check_cells(len(sound.emissions.best) * len(graph.plainest_labels))
        if not model.covers(request.language):
            detail = f"the model does not know the language {request.language}"
            upload.warnings.append(notice("language_mismatch", detail))
        found = match(graph, sound.emissions, model.device)
        report.refuse_if_hopeless(graph, found)
        boundaries = word_boundaries(found, model, sound.envelope, sound.duration)
        return report.alignment(upload, cues, graph, found, boundaries, model.name, sound.duration)

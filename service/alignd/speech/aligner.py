"""`Aligner`: from a recording and its transcript to timed words. Routes, commands and Python all come here."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Unpack

from alignd.arrays import Array
from alignd.errors import as_api_errors
from alignd.inputs import AudioOptions, File, OnProgress, audio_file, named_file, transcript_file
from alignd.schemas.audio import AudioResult
from alignd.schemas.service import FailedItem
from alignd.settings import Settings
from alignd.speech import many
from alignd.speech.acoustics import Acoustics
from alignd.speech.efforts import is_by_phones
from alignd.speech.export import cues_of
from alignd.speech.language_choice import in_its_language
from alignd.speech.models.registry import Models
from alignd.speech.report import Report, report
from alignd.speech.text.script import read_script
from alignd.speech.turns import align_turns
from alignd.speech.upload import Upload, open_upload


class Aligner:
    """Times the words of recordings, with no server. Threads may share one, and then share its model calls.

    `model` is a Hugging Face CTC model's name or folder, or a folder from `alignd train`. `device` is auto, cpu,
    cuda or cuda:N. What is not given comes from the ALIGND_* variables, as for a server. A model is loaded when it is
    first needed.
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
        if (dictionary := options.get("dictionary")) is not None:  # an open file can be read only once
            options["dictionary"] = named_file(dictionary)[1]
        return many.in_order(partial(self.align, **options), pairs, sample_rate)

    def run(self, upload: Upload, progress: OnProgress) -> Report:
        """The pipeline: the text becomes a script, models find and time its words, and the report is written."""
        card = self.models.card_for(upload.request.model)
        if card and not upload.request.language:
            upload = upload._replace(request=upload.request.model_copy(update={"language": card.language}))
        request = upload.request
        cues = cues_of(request)
        by_phones = is_by_phones(request, self.models)
        script, language = in_its_language(read_script(cues, request, self.limits), upload, by_phones, card)
        acoustics = Acoustics(upload, self.models.runner, self.limits, progress)
        turns = align_turns(script, cues, acoustics, self.models)
        acoustics.finish()
        return report(upload, cues, script, turns, acoustics.duration, language)

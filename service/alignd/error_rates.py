"""`alignd.wer` and `alignd.wer_speakers`: the error rate routes, run in the caller's process."""

from pathlib import Path
from typing import Any, TypeVar, Unpack

import httpx

from alignd.client import routes
from alignd.client.exchange import Call
from alignd.client.options import SpeakerOptions, WerOptions
from alignd.errors import as_api_errors, check_limit
from alignd.inputs import File
from alignd.pool.work import Work
from alignd.schemas.wer import WerResult
from alignd.schemas.wer_speakers import SpeakerFilesResult, SpeakersResult
from alignd.settings import Settings
from alignd.tasks import wer as wer_task
from alignd.tasks import wer_speakers as speakers_task
from alignd.tasks.batching import BatchJob, json_reply

R = TypeVar("R")


def wer(
    reference: routes.Texts,
    hypothesis: routes.Texts,
    *,
    groups: routes.Groups | None = None,
    **options: Unpack[WerOptions],
) -> WerResult:
    """The error rate of two strings, two lists paired by position, or two maps paired by id.

    It takes the arguments of `Client.wer`, gives its result and raises its `ApiError`, with no server.
    """
    return _answer(routes.wer(reference, hypothesis, groups=groups, **options), wer_task.JOB)


def wer_speakers(
    reference: routes.Speakers, hypothesis: routes.Speakers, **options: Unpack[SpeakerOptions]
) -> SpeakersResult:
    """cpWER, or another `metric`, of two speaker → text maps or two lists of SegLST segments, with no server."""
    return _answer(routes.wer_speakers(reference, hypothesis, **options), speakers_task.JOB)


def wer_speakers_files(reference: File, hypothesis: File, **options: Unpack[SpeakerOptions]) -> SpeakerFilesResult:
    """The same of two STM, CTM or SegLST files."""
    return _answer(routes.wer_speakers_files(reference, hypothesis, **options), speakers_task.FILES_JOB)


def _answer(call: Call[R], job: BatchJob[Any]) -> R:
    work, limits = _work(call), Settings().limits
    with as_api_errors():
        if call.body:
            check_limit(len(call.body), limits.max_json_bytes, "body_too_large", "bytes")
        prepared = job.prepare(job.read(work, limits), limits)
        limits.check_cells(prepared.cells)
        (outcome,) = job.compute([prepared])
        if isinstance(outcome, Exception):
            raise outcome
        return call.parse(bytes(json_reply(outcome).body))


def _work(call: Call[Any]) -> Work:
    job = call.path.removeprefix("v1/")
    if call.body:
        return Work(job, "application/json", call.body)
    files = {
        part: (name, content.read_bytes() if isinstance(content, Path) else content)
        for part, (name, content) in call.files.items()
    }
    form = httpx.Request("POST", call.path, data=call.fields, files=files)
    return Work(job, form.headers["content-type"], form.read())

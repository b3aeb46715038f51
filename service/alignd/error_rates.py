"""`alignd.wer` and `alignd.wer_speakers`: the error rate routes, run in the caller's process."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar, Unpack

import httpx

from alignd.client import routes
from alignd.client.exchange import Call
from alignd.client.options import SpeakerOptions, WerOptions
from alignd.errors import as_api_errors, check_limit
from alignd.inputs import File
from alignd.pool.work import Work
from alignd.schemas.service import Limits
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
    # Going by way of JSON would take longer than the search.
    document = {"reference": _plain(reference), "hypothesis": _plain(hypothesis), **_plain(options)}
    with as_api_errors():
        return SpeakersResult.model_validate(_computed(speakers_task.JOB, document, Settings().limits))


def wer_speakers_files(reference: File, hypothesis: File, **options: Unpack[SpeakerOptions]) -> SpeakerFilesResult:
    """The same of two STM, CTM or SegLST files."""
    return _answer(routes.wer_speakers_files(reference, hypothesis, **options), speakers_task.FILES_JOB)


def _answer(call: Call[R], job: BatchJob[Any]) -> R:
    work, limits = _work(call), Settings().limits
    with as_api_errors():
        if call.body:
            check_limit(len(call.body), limits.max_json_bytes, "body_too_large", "bytes")
        return call.parse(bytes(json_reply(_computed(job, job.read(work, limits), limits)).body))


def _computed(job: BatchJob[Any], document: Any, limits: Limits) -> dict[str, Any]:
    prepared = job.prepare(document, limits)
    limits.check_cells(prepared.cells)
    (outcome,) = job.compute([prepared])
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _plain(value: Any) -> Any:
    """Any mapping as a dict and any other collection as a list, as they would be after JSON."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else value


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

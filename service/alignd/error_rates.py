"""`alignd.wer`: the error rate route, run in the caller's process."""

from typing import Unpack

from alignd.client import routes
from alignd.client.options import WerOptions
from alignd.errors import as_api_errors, check_limit
from alignd.pool.work import Work
from alignd.schemas.wer import WerResult
from alignd.settings import Settings
from alignd.tasks import wer as task
from alignd.tasks.batching import json_reply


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
    call, limits = routes.wer(reference, hypothesis, groups=groups, **options), Settings().limits
    work = Work("wer", "application/json", call.body or b"")
    with as_api_errors():
        check_limit(len(work.data), limits.max_json_bytes, "body_too_large", "bytes")
        prepared = task.prepare(task.JOB.read(work, limits), limits)
        limits.check_cells(prepared.cells)
        return call.parse(bytes(json_reply(task.compute_alone(prepared)).body))

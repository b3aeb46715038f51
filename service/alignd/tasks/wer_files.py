"""POST /v1/wer/files"""

from alignd.errors import Invalid
from alignd.formats.transcripts.corpus import read_corpus, read_groups
from alignd.pool.work import Work
from alignd.schemas.service import Limits
from alignd.schemas.wer_files import FilesRequest
from alignd.scoring.pairing import pair_up
from alignd.tasks import wer
from alignd.tasks.wer_common import Task, Upload, read_upload, task_job

_LINES_ADVICE = (
    ". Each plain line is an utterance, even a blank one at the end; the format document takes a file as one utterance"
)


def read(work: Work, limits: Limits) -> Upload:
    return read_upload(work, limits, FilesRequest, ["reference"], ["hypothesis", "groups"])


def prepare(upload: Upload, limits: Limits) -> Task:
    request = upload.request(FilesRequest)
    if request.group_by and "groups" in upload.files:
        raise Invalid("invalid_field", "give either group_by or a groups file, not both", "group_by")
    return upload.task(lambda: _parse(upload, request, limits), limits)


def _parse(upload: Upload, request: FilesRequest, limits: Limits) -> Task:
    corpus = read_corpus(upload.files["reference"], upload.files.get("hypothesis"), request)
    groups = read_groups(upload.files["groups"], corpus) if "groups" in upload.files else corpus.groups
    try:
        pairs = pair_up(corpus.reference, corpus.hypothesis, request.missing)
    except Invalid as error:
        formats = (corpus.reading[side]["format"] for side in ("reference", "hypothesis"))
        raise Invalid(error.code, error.detail + _LINES_ADVICE * ("lines" in formats), error.field) from None
    item = wer.plan(request, pairs, groups, corpus.reference, limits)
    details = {"files": corpus.reading, "warnings": [*upload.warnings(), *pairs.warnings]}
    return Task(item.cells, lambda: wer.compute_alone(item) | details)


JOB = task_job(read, prepare)

"""The routes under /v1/jobs"""

from datetime import datetime
from typing import Literal

from alignd.schemas.base import Result
from alignd.schemas.service import Problem

JobStatus = Literal["queued", "running", "done", "failed", "cancelled"]


class JobProgress(Result):
    """For audio these are seconds, and for a batch items. Until a worker knows them, they are 0 and 1."""

    done: float
    total: float


class Job(Result):
    id: str
    route: str
    status: JobStatus
    """`failed` is a job whose route answered with an error."""
    progress: JobProgress
    created: datetime
    finished: datetime | None
    error: Problem | None


class JobPage(Result):
    jobs: list[Job]
    """The newest first."""
    next: str | None
    """The `after` that gives the next page, if there is one."""

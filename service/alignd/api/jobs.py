"""The routes under /v1/jobs. The gate has put the caller's owner into the request's scope."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response

from alignd.errors import PROBLEM_TYPE, NotFound
from alignd.jobs.service import Jobs
from alignd.schemas.jobs import Job, JobPage

_LONGEST_WAIT_SECONDS = 300
_ERRORS = {
    401: "The API key is missing or wrong",
    404: "This key has no such job",
    409: "The job has not finished, or was cancelled",
    422: "A parameter is not valid",
    503: "The store of jobs cannot be reached",
}

JobId = Annotated[str, Path(alias="id")]


def job_routes(jobs: Jobs) -> APIRouter:
    router = APIRouter(prefix="/v1/jobs", tags=["stored jobs"], responses=_errors(401, 422, 503))

    @router.get("", summary="This key's jobs, newest first", operation_id="list_jobs")
    async def list_jobs(
        request: Request,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
        after: Annotated[int | None, Query(ge=0, lt=2**63, description="The `next` of the page before.")] = None,
    ) -> JobPage:
        return await jobs.page(request.scope["owner"], after, limit)

    @router.get("/{id}", summary="A job's state", operation_id="get_job", responses=_errors(404))
    async def get_job(
        request: Request,
        job_id: JobId,
        wait: Annotated[float, Query(ge=0, description="Answer when the job ends, or after this many seconds.")] = 0,
    ) -> Job:
        return await jobs.get(request.scope["owner"], _checked(job_id), min(wait, _LONGEST_WAIT_SECONDS))

    @router.get(
        "/{id}/result",
        summary="What the job's route answered, with its status, type and headers",
        operation_id="get_job_result",
        responses=_errors(404, 409),
    )
    async def get_job_result(request: Request, job_id: JobId) -> Response:
        reply = await jobs.result(request.scope["owner"], _checked(job_id))
        return Response(bytes(reply.body), reply.status, {"content-type": reply.content_type, **dict(reply.headers)})

    @router.delete(
        "/{id}", summary="Cancel a job, and delete its files", operation_id="delete_job", responses=_errors(404)
    )
    async def delete_job(request: Request, job_id: JobId) -> Job:
        return await jobs.delete(request.scope["owner"], _checked(job_id))

    return router


def _checked(job_id: str) -> str:
    if not (job_id.isascii() and job_id.isalnum()):
        raise NotFound("no_such_job", "that is not a job's id")
    return job_id


def _errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _ERRORS[status], "content": content} for status in statuses}

"""Jobs as the routes see them. The store is opened when it is first needed, so until then nothing is written."""

import asyncio
import os
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from alignd.cost import LARGEST_QUICK_BYTES, Cost
from alignd.errors import AligndError, Conflict, NotFound, StartError, Unavailable
from alignd.pool.pool import Pool
from alignd.pool.ticket import Ticket
from alignd.pool.work import AUDIO_JOBS, Reply, Work
from alignd.schemas.jobs import Job, JobPage, JobProgress
from alignd.settings import Settings

if TYPE_CHECKING:
    from alignd.jobs.records import Row
    from alignd.jobs.runner import Runner
    from alignd.jobs.store import Store

_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.1, 1.0

# Counts the reply of a job on a route, given its status, id and ticket, and returns its Server-Timing.
Record = Callable[[str, int, bytes, Ticket | None], bytes]


class Jobs:
    def __init__(self, pool: Pool, settings: Settings, record: Record) -> None:
        self._pool, self._settings, self._record = pool, settings, record
        self._opened: tuple[Store, Runner] | None = None
        self._opening = asyncio.Lock()
        pool.meters.jobs.labels("queued").set_function(lambda: self._opened[1].waiting if self._opened else 0)
        pool.meters.jobs.labels("running").set_function(lambda: self._opened[1].running if self._opened else 0)

    @property
    def running_here(self) -> int:
        return len(self._opened[1].held) if self._opened else 0

    async def resume(self) -> None:
        """Opens the store if there is one, trying until it answers. Raises StartError if it is set up wrongly."""
        while self._settings.jobs_database or os.path.exists(self._settings.sqlite_path):
            try:
                await self._open()
                return
            except AligndError:
                await asyncio.sleep(2)

    async def close(self) -> None:
        if self._opened:
            await self._opened[1].close()

    async def uploads(self) -> Path | None:
        return (await self._parts())[0].files.uploads

    async def submit(self, work: Work, size: int, seconds: float, idempotency_key: str | None) -> Job:
        from alignd.jobs.runner import QUICK

        store, runner = await self._parts()
        is_audio = work.job in AUDIO_JOBS
        kind = Cost.of_size(size, is_audio).kind if is_audio or size > LARGEST_QUICK_BYTES else QUICK
        runner.notice(job := await store.add(work, size, kind, seconds, idempotency_key))
        return self._described(job)

    async def get(self, owner: str, job_id: str, wait: float) -> Job:
        (store, runner), pause, deadline = await self._parts(), _FIRST_POLL_SECONDS, time.monotonic() + wait
        while not (job := _found(await store.read(store.records.get, owner, job_id))).finished:
            if self._pool.draining or (left := deadline - time.monotonic()) <= 0:
                break
            await runner.wait(job_id, min(pause, left))
            pause = min(2 * pause, _LONGEST_POLL_SECONDS)
        return self._described(job)

    async def result(self, owner: str, job_id: str) -> Reply:
        store, _ = await self._parts()
        job = _found(await store.read(store.records.get, owner, job_id, True))
        if job.status == "cancelled":
            raise Conflict("job_cancelled", "the job was cancelled, and has no result")
        if not job.finished:
            raise Conflict("job_unfinished", f"the job is {job.status}; GET /v1/jobs/{job_id}?wait=60 waits for it")
        return await store.reply_of(job)

    async def delete(self, owner: str, job_id: str) -> Job:
        store, runner = await self._parts()
        job = _found(await store.end(owner, job_id))
        runner.drop(job_id)
        return self._described(job)

    async def page(self, owner: str, after: int | None, limit: int) -> JobPage:
        store, _ = await self._parts()
        rows = await store.read(store.records.page, owner, after, limit + 1)
        return JobPage(
            jobs=list(map(self._described, rows[:limit])), next=str(rows[limit - 1].number) if rows[limit:] else None
        )

    async def _parts(self) -> "tuple[Store, Runner]":
        try:
            return self._opened or await self._open()
        except StartError as error:
            raise Unavailable("jobs_unavailable", str(error)) from None

    async def _open(self) -> "tuple[Store, Runner]":
        def open_store() -> "Store":
            from alignd.jobs.store import Store, guarded

            try:
                return guarded(Store, self._settings)
            except ModuleNotFoundError as error:
                raise StartError(f"shared jobs need {error.name}; install alignd with its `shared` extra") from None

        async with self._opening:
            if self._opened is None:
                store = await asyncio.to_thread(open_store)
                from alignd.jobs.runner import Runner

                self._opened = store, Runner(store, self._pool, self._record, self._settings.jobs_keep_seconds)
        return self._opened

    def _described(self, job: "Row") -> Job:
        held = self._opened[1].held.get(job.id) if self._opened and not job.finished else None
        done, total = max((job.done, job.total), held.progress) if held else (job.done, job.total)
        return Job(
            id=job.id,
            route=f"/v1/{job.route}",
            status=job.status,
            progress=JobProgress(done=done, total=total),
            created=datetime.fromtimestamp(round(job.created, 3), UTC),
            finished=datetime.fromtimestamp(round(job.finished, 3), UTC) if job.finished else None,
            error=job.error,
        )


def _found(job: "Row | None") -> "Row":
    if job is None:
        raise NotFound("no_such_job", "this key has no such job; it may have expired or been deleted")
    return job

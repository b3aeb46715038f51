"""Runs the items of many requests together, and gives each its own result or error."""

import logging
import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import orjson

from alignd.errors import AligndError, Invalid, NoSpace, TooLarge, check_limit, internal_error, is_disk_full
from alignd.pool.work import Defer, Reply, Report, Work, WorkerFault
from alignd.runtime.background import raise_if_stopped
from alignd.runtime.cost import QUICK_CELLS, Cost
from alignd.runtime.device import is_gpu_fault
from alignd.runtime.late_cost import RunningCost
from alignd.runtime.logs import where
from alignd.schemas.base import Json, validate
from alignd.schemas.service import AnyBatch, Limits
from alignd_ops.native import is_out_of_memory

_log = logging.getLogger("alignd.worker")

# Loading a library takes seconds, once. At this cost a quick worker never does it.
LOADING_CELLS = QUICK_CELLS + 1
_ITEMS_PER_SLICE = 256
_BYTES_PER_REPLY_VALUE = 40

Outcome = Json | AligndError


class Prepared(Protocol):
    @property
    def cells(self) -> int:
        """Its work, in cells of a CTC trellis or their equal."""


P = TypeVar("P", bound=Prepared)


@dataclass(frozen=True)
class BatchJob(Generic[P]):
    read: Callable[[Work, Limits], Any]
    prepare: Callable[[Any, Limits], P]
    compute: Callable[[Sequence[P]], Sequence[Outcome]]
    # The most numbers in an item's result, where a small request can ask for many.
    reply_values: Callable[[P], int] | None = None


class Plan(NamedTuple):
    """An item that shares no native call with others: its cost, and the call that answers it."""

    cells: int
    run: Callable[[], Json]
    reply_values: int = 0


def planned_job(read: Callable[[Work, Limits], Any], prepare: Callable[[Any, Limits], Plan]) -> BatchJob[Plan]:
    return BatchJob(
        read, prepare, lambda plans: [outcome_of(plan.run) for plan in plans], lambda plan: plan.reply_values
    )


def outcome_of(call: Callable[..., Json], *arguments: Any) -> Outcome:
    """Return an item's result, or why it is refused, which does not fail the others in its batch."""
    try:
        return call(*arguments)
    except (Invalid, TooLarge) as error:
        return error.with_traceback(None)


class _Request(Generic[P]):
    """One item, or those of a /batch request. Each goes from prepared to an outcome."""

    def __init__(self, job: BatchJob[P], work: Work, limits: Limits) -> None:
        self._job, self._limits = job, limits
        self._is_batch = work.job.endswith("/batch")
        document = job.read(work, limits)
        self._documents = validate(AnyBatch, document).items if self._is_batch else [document]
        check_limit(len(self._documents), limits.max_batch_items, "too_many_items", "items", "items")
        self.outcomes: list[Outcome | bytes | None] = [None] * len(self._documents)
        self.prepared: dict[int, P] = {}
        self.cells = self.values = 0
        self.batch_size = 1

    def prepare(self) -> Iterator[int]:
        """Yields the cells so far after each item."""
        for index, document in enumerate(self._documents):
            self._documents[index] = None
            try:
                item = self._job.prepare(document, self._limits)
                values = self._job.reply_values(item) if self._job.reply_values else 0
                self._check(item.cells, values)
            except Exception as error:
                self.outcomes[index] = as_error(error)
            else:
                self.prepared[index] = item
                self.cells += item.cells
                self.values += values
                self._check(self.cells, self.values)
            yield self.cells

    def _check(self, cells: int, values: int) -> None:
        self._limits.check_cells(cells)
        check_limit(values, self._limits.max_reply_values, "reply_too_large", "values that the reply may need")

    def reply(self) -> Reply:
        if self._is_batch:  # a large join lets other threads run, which orjson does not
            results = ({"error": o.problem()} if isinstance(o, AligndError) else o for o in self.outcomes)
            parts = [part for result in results for part in (b",", as_json(result))][1:]
            return Reply(b"".join([b'{"results":[', *parts, b"]}"]), batch_size=self.batch_size)
        (outcome,) = self.outcomes
        if isinstance(outcome, AligndError):
            return Reply.of_error(outcome, self.batch_size)
        return json_reply(outcome, self.batch_size)


def run_together(job: BatchJob[P], batch: Sequence[Work], limits: Limits) -> list[Reply | Defer]:
    admitted = [_admit(job, work, limits) for work in batch]
    requests = [request for request in admitted if isinstance(request, _Request) and request.prepared]
    outcomes = iter(_compute(job, [item for request in requests for item in request.prepared.values()]))
    for request in requests:
        request.batch_size = len(requests)
        for index in request.prepared:
            request.outcomes[index] = next(outcomes)
    return [request.reply() if isinstance(request, _Request) else request for request in admitted]


def run_in_slices(job: BatchJob[P], work: Work, limits: Limits, report: Report) -> Reply:
    """Runs one long request, which can be stopped between slices of its items."""
    request = _Request(job, work, limits)
    for _ in request.prepare():
        raise_if_stopped()
    running = RunningCost(Cost(request.cells, _BYTES_PER_REPLY_VALUE * request.values))
    waiting = list(request.prepared)
    for start, stop in slices([item.cells for item in request.prepared.values()], _ITEMS_PER_SLICE):
        indices = waiting[start:stop]
        report_cost = partial(report, indices[0], len(request.outcomes))
        report_cost(running.cost)
        with running.growing(report_cost):
            outcomes = _compute(job, [request.prepared.pop(index) for index in indices])
        for index, outcome in zip(indices, outcomes, strict=True):
            raise_if_stopped()
            # Written now, since writing and freeing all of them at the end would hold the interpreter for long.
            request.outcomes[index] = outcome if isinstance(outcome, AligndError) else as_json(outcome)
    return request.reply()


def _admit(job: BatchJob[P], work: Work, limits: Limits) -> _Request[P] | Reply | Defer:
    try:
        request = _Request(job, work, limits)
        return next((Defer(Cost(cells)) for cells in request.prepare() if cells > QUICK_CELLS), request)
    except Exception as error:
        return Reply.of_error(as_error(error))


def slices(cells: Sequence[int], most_items: int = sys.maxsize) -> Iterator[tuple[int, int]]:
    """Yield ranges that are each quick, or hold one item that is not. A cancelled request ends between them."""
    start, before = 0, list(accumulate(cells, initial=0))
    while start < len(cells):
        raise_if_stopped()
        stop = min(max(start + 1, bisect_right(before, before[start] + QUICK_CELLS) - 1), start + most_items)
        yield start, stop
        start = stop


def _compute(job: BatchJob[P], items: Sequence[P]) -> list[Outcome]:
    """Return each item's outcome. If the call fails as a whole, its halves run apart, down to the item at fault."""
    if not items:
        return []
    try:
        return list(job.compute(items))
    except Exception as error:
        raise_if_stopped()
        if len(items) == 1 or is_gpu_fault(error):
            return [as_error(error)]
    half = len(items) // 2
    return _compute(job, items[:half]) + _compute(job, items[half:])


def as_error(error: Exception) -> AligndError:
    if isinstance(error, AligndError):
        return error.with_traceback(None)
    if is_gpu_fault(error):
        raise WorkerFault(str(error)) from error
    if isinstance(error, MemoryError) or is_out_of_memory(error) or "can't allocate memory" in str(error):
        return TooLarge("out_of_memory", "this request needs more memory than the worker can get")
    if is_disk_full(error):
        return NoSpace("no_space", "the server has no room for the request's temporary files")
    _log.error("a request failed: %s", where(error))
    return internal_error()


def check_memory(size: float, limits: Limits, field: str) -> None:
    check_limit(size, limits.max_work_bytes, "too_much_memory", "bytes that the work may need", field)


def json_reply(result: Any, batch_size: int = 1) -> Reply:
    return Reply(as_json(result), batch_size=batch_size)


def as_json(result: Any) -> bytes:
    """Write a result, which may hold NumPy arrays. Bytes count as written already."""
    return result if isinstance(result, bytes) else orjson.dumps(result, option=orjson.OPT_SERIALIZE_NUMPY)

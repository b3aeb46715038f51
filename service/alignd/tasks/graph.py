"""POST /v1/graph/align and /v1/graph/score"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from alignd.cost import CELLS_PER_REPLY_VALUE
from alignd.device import Device
from alignd.errors import Invalid
from alignd.formats.automaton import Automaton, read_automaton
from alignd.schemas.base import validate
from alignd.schemas.graph import GraphRequest, GraphScoreRequest
from alignd.schemas.service import Limits
from alignd.tasks.batching import BatchJob, Outcome, check_memory
from alignd.tasks.emissions import Emissions, read_matrix, read_request
from alignd_ops import automata, ragged

_CELLS_PER_READ_EDGE = 5000
# What a frame costs whatever the graph, in edges.
_EDGES_PER_FRAME = 16
# The kernels keep up to 2 √frames rows, each with up to 1.5 sums of 16 bytes for an edge.
_BYTES_PER_EDGE = 48

Json = dict[str, Any]


class Method(NamedTuple):
    """`describe` takes the normalised score, and what the kernel gave after the raw one."""

    kernel: Callable[..., Sequence[Tensor]]
    describe: Callable[..., Json]
    cells_per_step: int  # for one edge and frame of an irregular graph
    keeps_rows: bool


class PreparedGraph(NamedTuple):
    emissions: Emissions
    read: Callable[[], Automaton]  # put off, since a large graph must first leave the quick lane
    method: Method
    reply_values: int
    cells: int


def _path(score: float | None, classes: Tensor, edges: Tensor) -> Json:
    if score is None:
        detail = (
            f"no path of exactly {len(edges):,} edges, one for each frame, leads from start_state to end_state "
            "with a score above -inf"
        )
        raise Invalid("no_path", detail, "edges")
    return {"score": score, "path": classes[:, 0].tolist(), "edges": edges[:, 0].tolist()}


def _total(score: float | None) -> Json:
    return {"log_likelihood": score}


def _posteriors(score: float | None, shares: Tensor) -> Json:
    return {"log_likelihood": score, "posteriors": None if score is None else shares[:, 0].contiguous().numpy()}


_BEST_PATH = Method(automata.graph_best_paths, _path, 12, True)
_TOTAL = Method(lambda *arguments: [automata.graph_log_likelihoods(*arguments)], _total, 16, False)
_POSTERIORS = Method(automata.graph_occupancies, _posteriors, 36, True)


def prepare_align(document: Any, limits: Limits) -> PreparedGraph:
    return _plan(validate(GraphRequest, document), _BEST_PATH, limits)


def prepare_score(document: Any, limits: Limits) -> PreparedGraph:
    request = validate(GraphScoreRequest, document)
    return _plan(request, _POSTERIORS if request.include else _TOTAL, limits)


def _plan(request: GraphRequest, method: Method, limits: Limits) -> PreparedGraph:
    emissions = Emissions(read_matrix(request, limits), request.normalize)
    frames, classes, edges = emissions.frames, emissions.classes, len(request.edges)
    rows = _BYTES_PER_EDGE * edges * math.sqrt(frames) if method.keeps_rows else 0
    check_memory(rows + 8 * frames * classes, limits, "edges")
    values = frames * (classes if method is _POSTERIORS else 2 if method is _BEST_PATH else 0)
    cells = frames * (classes + method.cells_per_step * (edges + _EDGES_PER_FRAME))
    cells += _CELLS_PER_READ_EDGE * edges + CELLS_PER_REPLY_VALUE * values
    read = partial(read_automaton, request.edges, request.start_state, request.end_state, classes)
    return PreparedGraph(emissions, read, method, values, cells)


def compute(device: Device, items: Sequence[PreparedGraph]) -> list[Outcome]:
    """Graphs differ in their classes, so each has a native call of its own."""
    return [_outcome(device, item) for item in items]


def _outcome(device: Device, item: PreparedGraph) -> Outcome:
    emissions = item.emissions

    def kernel(tensors: Sequence[Tensor]) -> list[Tensor]:
        (matrix,) = tensors
        # Weights are rounded to the type of the emissions.
        found = item.method.kernel(matrix.double()[:, None], torch.tensor([len(matrix)]), *automaton)
        return [ragged.inspect(tensors).findings, *found]

    try:
        automaton = item.read()
        findings, raw, *rest = device.run(kernel, [emissions.matrix], item.cells)
        score = emissions.score(raw.item(), emissions.offset(findings[0].tolist()))
        return {**item.method.describe(score, *rest), "frames": emissions.frames}
    except Invalid as error:
        return error


def job(device: Device, prepare: Callable[[Any, Limits], PreparedGraph]) -> BatchJob[PreparedGraph]:
    return BatchJob(read_request, prepare, partial(compute, device), lambda item: item.reply_values)

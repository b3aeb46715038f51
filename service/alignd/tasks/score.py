"""POST /v1/ctc/score"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from torch import Tensor

from alignd.device import Device
from alignd.errors import Invalid, check_limit
from alignd.schemas.base import validate
from alignd.schemas.score import ScoreRequest
from alignd.schemas.service import Limits
from alignd.tasks.batching import BatchJob, Outcome
from alignd.tasks.emissions import Source, check_one_of, read_request, read_source
from alignd_ops import ragged


class Item(NamedTuple):
    source: Source
    targets: list[list[int]]
    compares: bool

    @property
    def cells(self) -> int:
        return self.source.cells(*map(len, self.targets))


def prepare(document: Any, limits: Limits) -> Item:
    request = validate(ScoreRequest, document)
    check_one_of(request, "targets", "text", "candidates")
    source = read_source(request, limits)
    if request.candidates:
        check_limit(len(request.candidates), limits.max_batch_items, "too_many_items", "candidates", "candidates")
        given = {f"candidates[{index}]": candidate for index, candidate in enumerate(request.candidates)}
    else:
        given = {"targets": request.targets or []} if request.text is None else {"text": request.text}
    return Item(source, [_labels(t, field, source, limits) for field, t in given.items()], bool(request.candidates))


def _labels(target: list[int] | str, field: str, source: Source, limits: Limits) -> list[int]:
    if isinstance(target, str):
        check_limit(len(target), limits.max_tokens, "too_many_tokens", "characters", field)
        target = source.needs_vocabulary(field).spell_literally(target, field)
    source.check_labels(target, field, limits)
    return target


def compute(device: Device, items: Sequence[Item]) -> list[Outcome]:
    targets = [
        ragged.Item(index, labels, item.source.blank, item.source.label_loop)
        for index, item in enumerate(items)
        for labels in item.targets
    ]

    def kernel(matrices: Sequence[Tensor]) -> list[Tensor]:
        return [ragged.inspect(matrices).findings, ragged.log_likelihoods(matrices, targets)]

    results = device.run(kernel, [item.source.matrix for item in items], sum(item.cells for item in items))
    findings, totals = results[0].tolist(), iter(results[1].tolist())
    outcomes: list[Outcome] = []
    for item, finding in zip(items, findings, strict=True):
        raw = list(islice(totals, len(item.targets)))
        try:
            offset = item.source.offset(finding)
            scores = [item.source.score(total, offset) for total in raw]
        except Invalid as error:
            outcomes.append(error)
        else:
            result = _comparison(scores) if item.compares else {"log_likelihood": scores[0]}
            outcomes.append({**result, "frames": item.source.frames})
    return outcomes


def _comparison(scores: list[float | None]) -> dict[str, Any]:
    top = max((score for score in scores if score is not None), default=None)
    weights = [0.0 if score is None or top is None else math.exp(score - top) for score in scores]
    total = math.fsum(weights) or 1.0
    return {
        "best": None if top is None else scores.index(top),
        "candidates": [{"log_likelihood": s, "posterior": w / total} for s, w in zip(scores, weights, strict=True)],
    }


def job(device: Device) -> BatchJob[Item]:
    return BatchJob(read_request, prepare, partial(compute, device))

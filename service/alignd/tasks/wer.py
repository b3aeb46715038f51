"""POST /v1/wer"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from alignd.errors import Invalid, check_limit
from alignd.runtime.background import raise_if_stopped
from alignd.schemas.base import Json, validate
from alignd.schemas.service import Limits
from alignd.schemas.wer import Options, WerRequest
from alignd.scoring import rates
from alignd.scoring.bootstrap import bootstrap_cells
from alignd.scoring.cost import check_tokens, pair_cells, short_pair_cells
from alignd.scoring.pairing import Pairs, Side, groups_of, pair_up
from alignd.scoring.scorer import check_method, score, settings
from alignd.scoring.tally import StepBudget, Tally, needs_steps
from alignd.tasks.batching import BatchJob, Outcome, slices
from alignd.tasks.wer_common import loading_cells, read_body, refuse_repeats
from alignd_ops import error_counts

_CELLS_PER_LISTED_UTTERANCE = 5000
_VALUES_PER_ENTRY = 7
_DEFAULTS = settings(Options())


class PreparedWer(NamedTuple):
    """One system's utterances. `resampling_cells`, the cost of one bootstrap, is in `cells` if one is included."""

    options: Options
    pairs: Pairs
    groups: list[str] | None
    limits: Limits
    pair_cells: list[int]
    resampling_cells: int
    cells: int


def prepare(document: Any, limits: Limits) -> PreparedWer:
    request = validate(WerRequest, document)
    refuse_repeats(document)
    pairs = pair_up(request.reference, request.hypothesis, request.missing)
    return plan(request, pairs, request.groups, request.reference, limits)


def plan(
    options: Options, pairs: Pairs, groups: list[str] | dict[str, str] | None, reference: Side, limits: Limits
) -> PreparedWer:
    check_method(options)
    check_limit(len(pairs.ids), limits.max_utterances, "too_many_utterances", "utterances", "reference")
    if options.resample_by == "group" and groups is None:
        raise Invalid("invalid_field", "resample_by is group, but no groups are given", "resample_by")
    names = None if groups is None else groups_of(pairs, groups, reference)
    each = pair_cells(pairs, options, needs_steps(options), limits)
    units = len(set(names or ())) if options.resample_by == "group" else len(each)
    resampling = bootstrap_cells(units, sum(map(len, pairs.references)) + sum(map(len, pairs.hypotheses)), options)
    cells = sum(each) + loading_cells(options) + resampling * ("interval" in options.include)
    cells += _CELLS_PER_LISTED_UTTERANCE * len(each) * bool(options.include or names)
    return PreparedWer(options, pairs, names, limits, each, resampling, cells)


def compute(items: Sequence[PreparedWer]) -> list[Outcome]:
    """Items with the same settings share one native call."""
    if len(items) == 1:  # as a long item always is
        return [compute_alone(items[0])]
    alike: dict[tuple[Any, ...], list[int]] = {}
    for index, item in enumerate(items):
        alike.setdefault((needs_steps(item.options), *settings(item.options).items()), []).append(index)
    results: dict[int, Outcome] = {}
    for (with_steps, *_), indices in alike.items():
        first, stop = items[indices[0]], 0
        scored = score(Pairs.joined([items[index].pairs for index in indices]), first.options, with_steps, first.limits)
        for index in indices:
            raise_if_stopped()
            item = items[index]
            start, stop = stop, stop + len(item.pair_cells)
            tally = Tally(item.pairs, item.groups, item.options, StepBudget(item.limits))
            tally.add(scored.part(start, stop))
            results[index] = _result(item, tally)
    return [results[index] for index in range(len(items))]


def tally_in_slices(item: PreparedWer, budget: StepBudget) -> Tally:
    tally = Tally(item.pairs, item.groups, item.options, budget)
    for start, stop in slices(item.pair_cells):
        tally.add(score(item.pairs.part(start, stop), item.options, needs_steps(item.options), item.limits))
    return tally


def compute_alone(item: PreparedWer) -> Json:
    return _result(item, tally_in_slices(item, StepBudget(item.limits)))


def _result(item: PreparedWer, tally: Tally) -> Json:
    return {**tally.totals(), "settings": settings(item.options)}


def _reply_values(item: "PreparedWer | _ShortPair") -> int:
    """An alignment has a step for each token of its longer text, at least."""
    if isinstance(item, _ShortPair) or not (include := item.options.include):
        return 0
    texts = zip(item.pairs.references, item.pairs.hypotheses, strict=True) if "alignment" in include else ()
    steps = sum(max(check_tokens(text, item.options.unit, item.limits, "include") for text in pair) for pair in texts)
    return _VALUES_PER_ENTRY * (steps + len(item.pair_cells))


class _ShortPair(NamedTuple):
    """Two short strings and no options. Planning such a request would take far longer than scoring it."""

    reference: str
    hypothesis: str
    cells: int


def _prepare_any(document: Any, limits: Limits) -> PreparedWer | _ShortPair:
    if type(document) is dict and len(document) == 2:
        said, heard = document.get("reference"), document.get("hypothesis")
        if type(said) is type(heard) is str and (cells := short_pair_cells(said, heard, limits)):
            return _ShortPair(said, heard, cells)
    return prepare(document, limits)


def _compute_any(items: Sequence[PreparedWer | _ShortPair]) -> list[Outcome]:
    short = [item for item in items if isinstance(item, _ShortPair)]
    rows = iter(error_counts([i.reference for i in short], [i.hypothesis for i in short]).tolist() if short else ())
    others = iter(compute([item for item in items if isinstance(item, PreparedWer)]))
    return [
        {**rates.totals_of_one(next(rows)), "settings": _DEFAULTS} if isinstance(item, _ShortPair) else next(others)
        for item in items
    ]


JOB = BatchJob(read_body, _prepare_any, _compute_any, _reply_values)

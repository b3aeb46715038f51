"""The best path, through the ragged API, which also gives spans and confidences."""

import numpy as np
import pytest
import torch

from alignd_ops import ragged
from tests.ops import cases, oracles
from tests.ops.cases import Case


def align(emissions, items):
    """A BestPath and the confidences for each item."""
    paths = ragged.best_paths(emissions, items, ragged.inspect(emissions).norms)
    frames, lengths = [len(emissions[item.source]) for item in items], [len(item.labels) for item in items]
    parts = paths.classes.split(frames), paths.spans.split(lengths), paths.confidences.split(lengths)
    return [
        (oracles.BestPath(score, classes.tolist(), spans.tolist()), confidences.tolist())
        if np.isfinite(score)
        else (oracles.BestPath(score), None)
        for score, classes, spans, confidences in zip(paths.scores.tolist(), *parts, strict=True)
    ]


def best_path(case, device, dtype=torch.float32):
    return align(*cases.as_ragged([case], device, dtype))[0][0]


def check(batch, device, dtype=torch.float32, oracle=oracles.best_path):
    results = align(*cases.as_ragged(batch, device, dtype))
    assert any(found.classes for found, _ in results)
    for case, (found, confidences) in zip(batch, results, strict=True):
        assert found == oracle(*case), case
        if found.spans:
            expected = oracles.confidences(case.scores, case.labels, found.spans)
            np.testing.assert_allclose(confidences, expected, rtol=1e-5)


@pytest.mark.parametrize("kind", [cases.tied, cases.exact, cases.with_holes])
def test_agrees_with_path_enumeration(rng, device, label_loop, kind):
    check(cases.tiny(rng, kind, label_loop), device, oracle=oracles.enumerated_best_path)


@pytest.mark.parametrize("kind", [cases.tied, cases.with_holes])
def test_sizes_around_the_vector_widths(rng, device, label_loop, kind):
    check(cases.awkward(rng, kind, label_loop), device)


@pytest.mark.parametrize("dtype", cases.DTYPES[1:], ids=str)
def test_other_dtypes(rng, device, label_loop, dtype):
    check(cases.awkward(rng, cases.with_holes, label_loop)[::5], device, dtype)


@pytest.mark.parametrize(("frames", "length", "classes"), [(4001, 1100, 29), (2600, 2400, 900), (20_000, 130, 40)])
def test_sequences_of_many_segments(rng, device, label_loop, frames, length, classes):
    check([cases.draw(rng, cases.tied, frames, length, classes, label_loop)], device)


def test_rounded_scores_find_a_path_as_good_as_the_best(rng, device, label_loop):
    case = cases.draw(rng, cases.log_softmax, 3000, 500, 32, label_loop)
    found = best_path(case, device)
    assert found.score == pytest.approx(oracles.best_path(*case).score, abs=1e-3)
    assert found.score == pytest.approx(case.scores[np.arange(3000), found.classes].sum(), abs=1e-8)


@pytest.mark.parametrize("classes", [5, 29, 301])
def test_strides(rng, device, classes):
    emissions, items = cases.as_ragged([cases.draw(rng, cases.exact, 61, 19, classes)], device)
    for name, view in cases.layouts(emissions[0]).items():
        assert align([view], items) == align(emissions, items), name


def test_flat_scores_put_labels_late(device):
    assert best_path(Case(np.zeros((6, 3)), [1, 1, 2]), device).classes == [0, 0, 1, 0, 1, 2]
    assert best_path(Case(np.zeros((6, 3)), [1, 1, 2], 0, False), device).classes == [0, 0, 0, 1, 1, 2]


def test_a_tie_does_not_pick_a_worse_path(device):
    case = Case(np.array([[-1, 0, -1], [0, 0, -1], [-1, -1, 0]]), [1, 2])
    [(found, confidences)] = align(*cases.as_ragged([case], device))
    assert found == (0, [1, 1, 2], [[0, 2], [2, 3]])
    assert confidences == pytest.approx([0.499, 0.576], abs=1e-3)


def test_moving_the_blank_to_the_end_changes_nothing(rng, device, label_loop):
    case = cases.draw(rng, cases.log_softmax, 200, 50, 29, label_loop, blank=0)
    moved = Case(np.roll(case.scores, -1, axis=1), [label - 1 for label in case.labels], 28, label_loop)
    first, last = best_path(case, device), best_path(moved, device)
    assert (first.score, first.spans) == (last.score, last.spans)


@pytest.mark.parametrize("offset", [-(2**17), 2**17])
def test_an_offset_on_every_frame_costs_no_precision(rng, device, offset):
    case = cases.draw(rng, cases.exact, 700, 90, 29)
    check([case._replace(scores=case.scores + offset)], device)


@pytest.mark.parametrize("mask", [-1e4, -1e30, float(torch.finfo(torch.float32).min)])
def test_a_finite_mask_is_avoided_like_minus_infinity(rng, device, label_loop, mask):
    batch = [case for case in cases.awkward(rng, cases.with_holes, label_loop)[::3] if oracles.best_path(*case).spans]
    masked = [case._replace(scores=np.maximum(case.scores, mask)) for case in batch]
    check(masked, device)


def test_float16_gives_the_result_of_the_same_values_in_float32(rng, device):
    case = cases.draw(rng, cases.log_softmax, 30_000, 1000, 32)
    case = case._replace(scores=case.scores.astype(np.float16))
    half = best_path(case, device, torch.float16)
    assert half.score < torch.finfo(torch.float16).min
    assert half == best_path(case, device)


def test_more_cells_than_32_bits_can_count(rng, device):
    frames, length = 70_000, 15_500
    case = cases.draw(rng, cases.exact, frames, length, 32)
    starts = 2 * np.sort(rng.choice(frames // 2, length, replace=False))
    planted = np.full(frames, case.blank)
    planted[starts] = case.labels
    case.scores[np.arange(frames), planted] = 1
    assert best_path(case, device) == (frames, planted.tolist(), np.stack([starts, starts + 1], 1).tolist())


@pytest.mark.parametrize("poison", [np.nan, np.inf])
@pytest.mark.parametrize("classes", [5, 29, 301])
def test_nan_and_infinity_spoil_only_targets_that_use_the_class(rng, device, poison, classes):
    clean = Case(cases.exact(rng, (23, classes)), [1, 2, 1, 3])
    for frame in range(23):
        scores = clean.scores.copy()
        scores[frame, 4] = poison
        emissions, _ = cases.as_ragged([Case(scores, [])], device)
        items = [ragged.Item(0, clean.labels), ragged.Item(0, [1, 4]), ragged.Item(0, [1], blank=4)]
        norms = torch.zeros(23, dtype=torch.float64, device=device)
        totals = ragged.best_paths(emissions, items, norms).scores.tolist()
        np.testing.assert_equal(totals, [oracles.best_path(*clean).score, np.nan, np.nan])


def test_batched_equals_alone(rng, device):
    batch = [*cases.awkward(rng, cases.log_softmax, True)[::17], *cases.awkward(rng, cases.with_holes, False)[::19]]
    emissions, items = cases.as_ragged(batch, device)
    emissions = [matrix.to(cases.DTYPES[i % 4]) for i, matrix in enumerate(emissions)]
    items = [*items, *(item._replace(labels=item.labels[::2]) for item in reversed(items))]
    alone = [align([emissions[item.source]], [item._replace(source=0)])[0] for item in items]
    assert align(emissions, items) == alone

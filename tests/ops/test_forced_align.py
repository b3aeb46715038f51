"""`forced_align` and `merge_tokens`, the functions in torchaudio's shape."""

import itertools

import numpy as np
import pytest
import torch

import alignd_ops as ops
from tests.ops import cases, oracles


@pytest.mark.parametrize("dtype", cases.DTYPES, ids=str)
@pytest.mark.parametrize("blank", [0, 11, 28])
def test_a_ragged_batch_padded_with_rubbish(rng, device, label_loop, dtype, blank):
    batch = [cases.draw(rng, cases.tied, 2 * n + n % 7, n, 29, label_loop, blank) for n in cases.LENGTHS]
    paths, scores = ops.forced_align(*cases.as_padded(batch, device, dtype), blank, label_loop=label_loop)
    assert (paths.dtype, scores.dtype, paths.device.type) == (torch.int64, dtype, device.type)
    for case, path, frame_scores in zip(batch, paths.tolist(), scores.tolist(), strict=True):
        classes = oracles.best_path(*case).classes
        padding = len(path) - len(classes)
        assert path == classes + [blank] * padding
        assert frame_scores == [case.scores[t, c] for t, c in enumerate(classes)] + [0] * padding


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64], ids=str)
def test_lengths_default_to_the_widths_and_paths_take_the_targets_type(rng, device, dtype):
    scores, labels = cases.exact(rng, (3, 40, 6)), rng.integers(1, 6, (3, 9))
    paths, _ = ops.forced_align(torch.tensor(scores, device=device), torch.tensor(labels, dtype=dtype, device=device))
    assert paths.dtype == dtype
    assert paths.tolist() == [oracles.best_path(*pair).classes for pair in zip(scores, labels, strict=True)]


@pytest.mark.parametrize("classes", [5, 29, 301])
def test_strides(rng, device, classes):
    batch = [cases.draw(rng, cases.exact, 50 + n, n, classes, blank=0) for n in (3, 17, 9)]
    log_probs, *integers = cases.as_padded(batch, device)
    expected = ops.forced_align(log_probs, *integers)
    strided = [torch.stack([values, -values], -1)[..., 0] for values in integers]
    for view in cases.layouts(log_probs).values():
        torch.testing.assert_close(ops.forced_align(view, *strided), expected, rtol=0, atol=0)


def test_an_expanded_tensor_that_needs_a_gradient_and_lists_for_the_rest(device):
    log_probs = torch.zeros((), device=device, requires_grad=True).expand(2, 4, 3)
    paths, scores = ops.forced_align(log_probs, [[1, 2], [2, 0]], [4, 3], (2, 1))
    assert paths.tolist() == [[0, 0, 1, 2], [0, 0, 2, 0]]
    assert not scores.requires_grad


@pytest.mark.parametrize(("batch", "frames"), [(0, 5), (2, 0), (0, 0), (2, 5)])
def test_empty_targets_give_the_all_blank_path(device, batch, frames):
    paths, scores = ops.forced_align(-torch.ones(batch, frames, 3, device=device), torch.zeros(batch, 0), blank=2)
    assert paths.shape == scores.shape == (batch, frames)
    assert (paths == 2).all() and (scores == -1).all()


def test_a_repeat_needs_a_blank_between(device):
    with pytest.raises(ValueError, match="sequence 0 has too few frames: 2 labels with 1 repeats need 3, but it has 2"):
        ops.forced_align(torch.zeros(1, 2, 2, device=device), [[1, 1]])
    assert ops.forced_align(torch.zeros(1, 3, 2, device=device), [[1, 1]])[0].tolist() == [[1, 0, 1]]
    assert ops.forced_align(torch.zeros(1, 2, 2, device=device), [[1, 1]], label_loop=False)[0].tolist() == [[1, 1]]


@pytest.mark.parametrize(("value", "fault"), [(-np.inf, "no path"), (np.nan, "NaN or"), (np.inf, "NaN or")])
def test_a_sequence_without_a_path_is_named(device, value, fault):
    log_probs = torch.zeros(3, 9, 4, device=device)
    log_probs[1, :, 2] = value
    with pytest.raises(ValueError, match=f"sequence 1 has {fault}"):
        ops.forced_align(log_probs, [[1, 2]] * 3)


@pytest.mark.parametrize("dtype", cases.DTYPES, ids=str)
@pytest.mark.parametrize("frames", [0, 1, 2, 99])
def test_merge_tokens_gives_the_runs_and_their_mean_scores(rng, device, dtype, frames):
    path, scores = rng.integers(0, 3, frames), cases.exact(rng, frames)
    runs = [list(run) for token, run in itertools.groupby(range(frames), path.__getitem__) if token != 1]
    spans = ops.merge_tokens(torch.tensor(path, device=device), torch.tensor(scores, dtype=dtype, device=device), 1)
    assert spans == [ops.TokenSpan(path[run[0]], run[0], run[-1] + 1, scores[run].mean()) for run in runs]
    assert [len(span) for span in spans] == [len(run) for run in runs]

"""The pass over all emissions that finds their norms and their faults."""

import numpy as np
import pytest
import torch

from alignd_ops import ragged
from tests.ops import cases


@pytest.mark.parametrize("dtype", cases.DTYPES, ids=str)
def test_norms_are_each_frames_log_sum_exp(rng, device, dtype):
    shapes = [(frames, classes) for frames in (0, 1, 7, 8, 9, 35) for classes in (1, *cases.CLASSES)]
    emissions = [torch.tensor(cases.with_holes(rng, shape) * 5 + 20, dtype=dtype, device=device) for shape in shapes]
    norms, findings = ragged.inspect(emissions)
    expected = [matrix.double().logsumexp(1) for matrix in emissions]
    tolerance = 1e-13 if dtype == torch.float64 else 1e-6
    torch.testing.assert_close(norms, torch.cat(expected), rtol=0, atol=tolerance)
    totals = torch.stack([matrix.sum() for matrix in expected])
    torch.testing.assert_close(findings[:, 0], totals, rtol=0, atol=35 * tolerance)
    assert findings[:, 1].tolist() == [-1] * len(shapes)


def test_strides(rng, device):
    matrix = torch.tensor(cases.log_softmax(rng, (19, 29)) + 3, dtype=torch.float32, device=device)
    for name, view in cases.layouts(matrix).items():
        assert ragged.inspect([view]).norms.tolist() == ragged.inspect([matrix]).norms.tolist(), name


@pytest.mark.parametrize("poison", [np.nan, np.inf])
@pytest.mark.parametrize("dtype", cases.DTYPES, ids=str)
def test_names_the_first_invalid_frame(device, dtype, poison):
    emissions = torch.zeros(19, 20, 19, dtype=dtype, device=device)
    emissions[:, -1, 0] = poison
    emissions[range(19), range(19), range(19)] = poison
    assert ragged.inspect(emissions.unbind()).findings[:, 1].tolist() == list(range(19))


@pytest.mark.parametrize("dtype", cases.DTYPES, ids=str)
def test_recognises_probabilities(rng, device, dtype):
    logs = cases.log_softmax(rng, (30, 29))
    one_row_off, out_of_range = np.exp(logs), np.tile([1.5, -0.5], (30, 1))
    one_row_off[-1] /= 2
    matrices = [np.exp(logs), np.eye(4), logs, one_row_off, out_of_range, np.zeros((3, 4)), np.zeros((0, 4))]
    findings = ragged.inspect([torch.tensor(matrix, dtype=dtype, device=device) for matrix in matrices]).findings
    assert findings[:, 2].tolist() == [1, 1, 0, 0, 0, 0, 0]

"""Neither torch's threads nor Python's change a result."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import alignd_ops as ops
from alignd_ops import ragged
from tests.ops import cases


@pytest.fixture
def run_everything(rng):
    batch = [cases.draw(rng, cases.log_softmax, 5 * n + 99, n, 29, blank=0) for n in cases.LENGTHS * 3]
    emissions, items = cases.as_ragged(batch, "cpu")
    log_probs, targets, frames, lengths = cases.as_padded(batch, "cpu")
    texts = [" ".join(map(str, case.labels)) for case in batch] * 9

    def run():
        inspection = ragged.inspect(emissions)
        return [
            *inspection,
            *ragged.best_paths(emissions, items, inspection.norms),
            ragged.log_likelihoods(emissions, items),
            *ops.forced_align(log_probs, targets, frames, lengths),
            ops.edit_distance(targets, lengths, targets.flip(0), lengths.flip(0)),
            *ops.align_texts(texts, texts[::-1]),
        ]

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield run
    torch.set_num_threads(before)


@pytest.mark.parametrize("threads", [2, 5])
def test_the_number_of_threads(run_everything, threads):
    alone = run_everything()
    torch.set_num_threads(threads)
    torch.testing.assert_close(run_everything(), alone, rtol=0, atol=0)


def test_calls_from_several_python_threads(run_everything):
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(run_everything) for _ in range(8)]
    torch.testing.assert_close([call.result() for call in calls], [run_everything()] * 8, rtol=0, atol=0)

"""What only a real GPU can show. The op tests in tests/ops also run on one when it is there."""

import pytest
import torch

import alignd_ops as ops
from tests.cuda import agreement
from tests.ops import cases

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture
def batch(rng):
    """Every variant, in the arguments of `ctc_occupancies`."""
    drawn = [cases.draw(rng, cases.log_softmax, 2 * n + 50, n, 29, blank=0) for n in (20, 150, 700) * 8]
    log_probs, *integers = cases.as_padded(drawn, "cpu")
    return log_probs.transpose(0, 1), *integers


def run(log_probs, *integers):
    return [*ops.ctc_occupancies(log_probs, *integers), *ops.forced_align(log_probs.transpose(0, 1), *integers)]


def assert_same(results, expected):
    for found, wanted in zip(results, expected, strict=True):
        assert torch.equal(found.cpu(), wanted.cpu())


def test_scores_agree_with_the_cpu_kernels(rng):
    batch = agreement.draw(rng)
    agreement.check(agreement.results(batch, "cuda"), agreement.results(batch, "cpu"))


def test_every_run_gives_the_same_bits(batch):
    on_gpu = [tensor.cuda() for tensor in batch]
    first = run(*on_gpu)
    for _ in range(10):
        assert_same(run(*on_gpu), first)


def test_work_goes_to_the_current_stream(batch):
    """On any other stream, the kernels would read the scores before the copy that waits behind the delay."""
    scores = batch[0].cuda()
    expected, late = run(scores, *batch[1:]), torch.full_like(scores, torch.nan)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        assert_same(run(late.copy_(scores), *batch[1:]), expected)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="there are not two GPUs")
def test_work_goes_to_the_tensors_device(batch):
    results = run(batch[0].to("cuda:1"), *batch[1:])
    assert ({result.device.index for result in results}, torch.cuda.current_device()) == ({1}, 0)
    assert_same(results, run(batch[0].to("cuda:0"), *batch[1:]))


def test_out_of_memory_is_recognised_and_survived():
    frames, length = 2**20, 2**18
    log_probs = torch.zeros(frames, 1, 2, device="cuda")
    with pytest.raises(RuntimeError) as caught:
        ops.ctc_occupancies(log_probs, torch.ones(1, length, dtype=torch.int64), [frames], [length], label_loop=False)
    assert ops.is_out_of_memory(caught.value)
    assert ops.forced_align(log_probs[None, :2, 0], [[1]])[0].tolist() == [[0, 1]]


def test_scores_on_the_cpu_with_targets_on_the_gpu_are_refused():
    ops.jit.load_cuda()
    with pytest.raises(ValueError, match="the first argument is on the CPU"):
        ops.forced_align(torch.zeros(1, 2, 2), torch.ones(1, 1, dtype=torch.int64, device="cuda"))

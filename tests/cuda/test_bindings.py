"""The CUDA bindings on the emulated kernels, called through the public functions."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import alignd_ops as ops
from alignd_ops import ragged
from tests.cuda import agreement
from tests.ops import cases

pytestmark = pytest.mark.builds

OP_TESTS = ["viterbi", "forward_sum", "occupancies", "inspect", "forced_align", "ctc_loss", "bad_input"]
OP_TESTS += ["edit_tokens", "edit_rows", "automata", "returnn_ctc", "custom_ctc", "golden"]
HEAVY = "more_cells or float16_gives or every_half_precision or many_segments or vector_widths or finite_mask"
HEAVY += " or in_segments or 3000_frames or test_awkward_sizes"
NO_MEMORY, ILLEGAL_ADDRESS = 2, 700


@pytest.fixture
def kernels(emulated, monkeypatch):
    emulated.stand_in(monkeypatch)
    return emulated


@pytest.mark.parametrize(
    "selection", [pytest.param(f"not ({HEAVY})", id="light"), pytest.param(HEAVY, id="heavy", marks=pytest.mark.slow)]
)
def test_the_op_tests_pass_on_them(emulated, selection):
    files = [Path(__file__).parents[1] / "ops" / f"test_{name}.py" for name in OP_TESTS]
    options = ["-qx", "-p", "no:cacheprovider", "-p", "tests.cuda.stand_in", "-k", f"not cuda and ({selection})"]
    done = subprocess.run([sys.executable, "-m", "pytest", *options, *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert int(re.search(r"emulated launches: (\d+)", done.stdout)[1]) > 0


def test_a_batch_takes_one_launch_per_variant(rng, kernels):
    lengths = [3, 100, 0, 600, 63, 200, 700, 9]
    batch = [cases.draw(rng, cases.exact, length + 40, length, 30, i % 2 == 0) for i, length in enumerate(lengths)]
    ragged.log_likelihoods(*cases.as_ragged(batch, "cpu"))
    _, *sweeps = kernels.take_launches()
    shapes = [(launch.variant, launch.blocks, launch.threads // 32) for launch in sweeps]
    assert shapes == [("warp", 4, 1), ("block", 2, 4), ("tiled", 2, 12)]


def test_a_bad_label_or_length_launches_nothing(kernels):
    with pytest.raises(ValueError, match="target 0 of sequence 0 is 3"):
        ops.forced_align(torch.zeros(1, 4, 3), [[3]])
    with pytest.raises(ValueError, match=r"a_len\[0\] is 3"):
        ops.edit_distance(torch.tensor([[1, 2]]), [3], [[1]], [1])
    assert kernels.take_launches() == []


def test_scores_agree_with_the_cpu_kernels(rng, emulated, monkeypatch):
    batch = agreement.draw(rng)
    expected = agreement.results(batch, "cpu")
    emulated.stand_in(monkeypatch)
    agreement.check(agreement.results(batch, "cpu"), expected)
    assert emulated.take_launches()


def ask_for_petabytes():
    frames, length = 2**24, 2**22
    log_probs = torch.zeros(()).expand(frames, 1, 2)
    ops.ctc_occupancies(log_probs, torch.ones(1, length, dtype=torch.int64), [frames], [length], label_loop=False)


def test_a_failed_allocation_is_out_of_memory_and_the_next_call_works(kernels):
    with pytest.raises(RuntimeError, match=r"^CUDA out of memory") as caught:
        ask_for_petabytes()
    assert ops.is_out_of_memory(caught.value)
    assert ops.forced_align(torch.zeros(1, 2, 2), [[1]])[0].tolist() == [[0, 1]]


def test_a_failed_allocation_after_a_fault_is_that_fault(kernels):
    kernels.inject(ILLEGAL_ADDRESS)
    with pytest.raises(RuntimeError, match=r"^CUDA error: an illegal memory access") as caught:
        ask_for_petabytes()
    assert not ops.is_out_of_memory(caught.value)


@pytest.mark.parametrize("status", [NO_MEMORY, ILLEGAL_ADDRESS])
def test_a_failed_launch_is_raised_and_named(kernels, status):
    kernels.inject(status)
    with pytest.raises(RuntimeError, match=r"^CUDA error: .* \(edit distance, warp variant\)") as caught:
        ops.edit_distance(torch.tensor([[1, 2]]), [2], [[1]], [1])
    assert ops.is_out_of_memory(caught.value) == (status == NO_MEMORY)


def test_torchs_own_error_counts_as_out_of_memory_and_the_hosts_does_not():
    assert ops.is_out_of_memory(torch.OutOfMemoryError("no room"))
    assert not any(map(ops.is_out_of_memory, [MemoryError(), ValueError("CUDA out of memory"), RuntimeError("other")]))

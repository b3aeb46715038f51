"""The self-check, on the emulated kernels and on kernels that are made to be wrong."""

import pytest
import torch

from alignd_ops import SelfCheckError, jit, self_check
from tests.cuda import emulator


class Tampered:
    """The CPU kernels, but with one value of one result changed."""

    def __init__(self, op, result, change):
        self._op, self._result, self._change = op, result, change
        jit.load()

    def __getattr__(self, name):
        def run(*arguments):
            results = getattr(torch.ops.alignd, name)(*arguments)
            if name == self._op:
                values = (results if isinstance(results, tuple) else [results])[self._result].view(-1)
                values[0] += self._change
            return results

        return run


@pytest.mark.builds
def test_it_passes_and_runs_every_variant_of_every_kernel(emulated):
    self_check("cpu", kernels=emulated.ops)
    assert emulator.variants_by_kernel(emulated.take_launches()) == emulator.EVERY_VARIANT


@pytest.mark.parametrize(
    ("op", "result", "change", "name"),
    [
        ("ragged_inspect", 0, 1e-3, "inspection"),
        ("ragged_inspect", 1, torch.nan, "inspection"),
        ("ragged_align", 0, 0.25, "CTC Viterbi"),
        ("ragged_align", 1, 1, "CTC Viterbi"),
        ("ragged_align", 2, 1, "CTC Viterbi"),
        ("ragged_align", 3, 1e-3, "CTC Viterbi"),
        ("forced_align", 1, 0.25, "forced_align"),
        ("ctc_forward", 0, 1e-3, "CTC forward"),
        ("ctc_occupancies", 0, -torch.inf, "CTC forward-backward"),
        ("ctc_occupancies", 1, 1e-3, "CTC forward-backward"),
        ("edit_distance", 0, 1, "edit distance"),
        ("edit_rows", 0, 1, "edit distance rows"),
        ("edit_step", 0, 1, "edit distance step"),
        ("edit_reduce", 0, 1, "edit distance reduction"),
        ("custom_ctc", 2, 1e-3, "CTC with real values"),
        ("graph_best_paths", 2, 1, "Viterbi on automata"),
        ("graph_occupancies", 1, 1e-3, "Baum-Welch"),
    ],
)
def test_one_wrong_value_is_found_and_named(op, result, change, name):
    with pytest.raises(SelfCheckError, match=rf"^{name} (\(.*\) )?on cpu differs from the CPU's in result {result}"):
        self_check("cpu", kernels=Tampered(op, result, change))


@pytest.mark.builds
def test_a_cuda_error_is_passed_on(emulated):
    emulated.inject(700)
    with pytest.raises(RuntimeError, match=r"^CUDA error"):
        self_check("cpu", kernels=emulated.ops)


def test_it_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    self_check(torch.device("cpu"))
    assert torch.equal(torch.get_rng_state(), before)

"""Other implementations' results, from the shared test data: a file for each op, with its arguments and results."""

import json
from pathlib import Path
from typing import NamedTuple

import pytest
import torch

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "golden"
_SCORES = {"am_scores", "log_probs", "logits", "realval", "targets_realval", "weights"}
_MASKS = {"a_ended", "seq_mask"}


class Case(NamedTuple):
    """`args` and `expect` are as in the file."""

    op: str
    args: dict
    expect: dict

    def arguments(self, device="cpu", integers=torch.int32):
        """Fresh keyword arguments for the op. Lists become tensors, and scalars stay as they are."""
        real = torch.float64 if self.op == "custom_ctc_loss" else torch.float32

        def convert(name, value):
            dtype = real if name in _SCORES else torch.bool if name in _MASKS else integers
            return torch.tensor(_numbers(value), dtype=dtype, device=device) if isinstance(value, list) else value

        return {name: convert(name, value) for name, value in self.args.items()}

    def check(self, **found):
        """Takes every result that the case expects, by name, and ignores others. A list must be equal as it is."""
        for name, expected in self.expect.items():
            result = found[name]
            if not isinstance(result, torch.Tensor):
                assert result == expected, name
                continue
            tolerance = 1e-4 if result.is_floating_point() else 0
            torch.testing.assert_close(
                result.detach().cpu().double(),
                torch.tensor(_numbers(expected), dtype=torch.float64),
                rtol=tolerance,
                atol=tolerance,
                msg=lambda problem, name=name: f"{name}: {problem}",
            )


def cases(*ops):
    """For `pytest.mark.parametrize("case", ...)`. Where the data is absent, each op is one skipped test."""
    if not FOLDER.is_dir():
        absent = pytest.mark.skip(reason="the shared test data is not beside this checkout")
        return [pytest.param(None, id=op, marks=absent) for op in ops]
    return [
        pytest.param(Case(op, case["args"], case["expect"]), id=f"{op}-{case['name']}")
        for op in ops
        for case in json.loads((FOLDER / f"{op}.json").read_text())
    ]


def gradients(losses, *inputs):
    """What the files call `grad_<argument>`: the gradients of the sum of (b + 1) * losses[b]."""
    return torch.autograd.grad(losses, inputs, torch.arange(1, len(losses) + 1).to(losses))


def _numbers(value):
    if isinstance(value, list):
        return [_numbers(item) for item in value]
    return float(value) if isinstance(value, str) else value

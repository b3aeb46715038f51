"""The bounds that docs/gpu.md gives on the difference between the CUDA kernels and the CPU's."""

import alignd_ops as ops
from alignd_ops import ragged
from tests.ops import cases

BOUNDS = {"path": 0, "best": 1e-12, "sum": 1e-8, "norms": 1e-6, "confidences": 1e-6, "shares": 1e-5}
RELATIVE = "best", "sum"


def draw(rng):
    sizes = [(500, 150)] * 8 + [(3000, 700), (20_000, 300)]
    return [cases.draw(rng, cases.log_softmax, *size, 32, blank=0) for size in sizes]


def results(batch, device):
    """In the order of the bounds."""
    emissions, items = cases.as_ragged(batch, device)
    log_probs, *integers = cases.as_padded(batch[:-1], device)
    norms = ragged.inspect(emissions).norms
    paths, totals = ragged.best_paths(emissions, items, norms), ragged.log_likelihoods(emissions, items)
    shares = ops.ctc_occupancies(log_probs.transpose(0, 1), *integers).shares
    return [each.cpu() for each in (paths.classes, paths.scores, totals, norms, paths.confidences, shares)]


def check(found, expected):
    for (name, bound), ours, theirs in zip(BOUNDS.items(), found, expected, strict=True):
        difference = (ours / theirs - 1 if name in RELATIVE else ours - theirs).abs().max().item()
        print(f"{name}: {difference:.1e}")  # shown by pytest -rP
        assert difference <= bound, name

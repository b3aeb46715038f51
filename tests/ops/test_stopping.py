"""One sequence or pair, however long, ends when another thread asks."""

import threading

import pytest
import torch

import alignd_ops as ops
from alignd_ops import automata, edit_rows, ragged
from alignd_ops.stopping import stopped_by

FRAMES, SYMBOLS = 3_000_000, 4_000_000


def scores():
    return torch.zeros(1, 3).expand(FRAMES, 3)


def target():
    return [ragged.Item(0, [1, 2] * (FRAMES // 4), 0, True)]


def words(seed):
    return " ".join(
        map(str, torch.randint(99, (SYMBOLS // 2,), generator=torch.Generator().manual_seed(seed)).tolist())
    )


def rows():
    a, b = torch.randint(99, (2, 1, 2 * SYMBOLS), generator=torch.Generator().manual_seed(0))
    return a, torch.tensor([2 * SYMBOLS]), b, torch.tensor([2 * SYMBOLS])


def chain():
    states = torch.arange(FRAMES // 4, dtype=torch.int32)
    edges = torch.stack([states.repeat(2), torch.cat([states, states + 1]), (states % 3).repeat(2)])
    return scores()[:, None], torch.tensor([FRAMES]), edges, torch.zeros(edges.shape[1]), torch.tensor([0, len(states)])


# Left alone, each would take minutes or hours.
CALLS = {
    "viterbi": lambda: (ragged.best_paths, [scores()], target(), ragged.inspect([scores()])[0]),
    "sum": lambda: (ragged.log_likelihoods, [scores()], target()),
    "automaton": lambda: (automata.graph_log_likelihoods, *chain()),
    "distance": lambda: (ops.edit_distance, *rows()),
    "rows": lambda: (edit_rows.edit_distance_via_next_edit_distance_row, *rows()),
    "sclite": lambda: (lambda *texts: ops.error_counts(*texts, scoring="sclite"), [words(0)] * 2, [words(1)] * 2),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_long_op_is_stopped(name):
    (call, *arguments), flag = CALLS[name](), torch.tensor(False)
    threading.Timer(0.4, flag.fill_, [True]).start()
    with stopped_by(flag), pytest.raises(RuntimeError, match="was stopped"):
        call(*arguments)
    assert ops.error_counts("a b", "a c").tolist() == [[1, 1, 0, 0]]

"""Bad input gets an error that says what is wrong."""

import re

import pytest
import torch

import alignd_ops as ops
from alignd_ops import ragged
from alignd_ops.ragged import Item


def refused(message, error=ValueError):
    return pytest.raises(error, match=re.escape(message))


def ctc_arguments(device, **changes):
    good = {"targets": [[1, 2], [3, 1]], "input_lengths": [6, 5], "target_lengths": [2, 2], "blank": 0}
    return {"log_probs": torch.zeros(2, 6, 4, device=device), **good, **changes}


def ctc_loss(log_probs, **others):
    return ops.ctc_loss(log_probs.transpose(0, 1), **others)


@pytest.mark.parametrize("op", [ops.forced_align, ctc_loss])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"targets": [[1, 2], [3, -1]]}, "target 1 of sequence 1 is -1, but the classes are 0 to 3"),
        ({"targets": [[4, 2], [3, 1]]}, "target 0 of sequence 0 is 4, but the classes are 0 to 3"),
        ({"targets": [[1, 2**32 + 1], [3, 1]]}, "target 1 of sequence 0 is 4294967297"),
        ({"targets": [[1, 2], [0, 1]]}, "target 0 of sequence 1 is the blank, 0"),
        ({"targets": [[1, 2]]}, "log_probs has 2 sequences, but targets has 1"),
        ({"targets": [[[1, 2]]]}, "targets must have the shape (batch, labels), but has 3 axes"),
        ({"targets": 1}, "targets must have the shape (batch, labels), but has 0 axes"),
        ({"targets": [1, 2, 3]}, "sequence 1 has 2 labels, but only 1 targets are left"),
        ({"targets": [1, 2, 3, 1, 2]}, "the target lengths add up to 4, but there are 5 targets"),
        ({"targets": [[True, True], [True, True]]}, "targets must hold integers"),
        ({"blank": 4}, "blank is 4, but the classes are 0 to 3"),
        ({"blank": -1}, "blank is -1"),
        ({"blank": 2**32}, "blank is 4294967296"),
        ({"input_lengths": [6, 7]}, "input_lengths[1] is 7, outside 0 to 6"),
        ({"input_lengths": [-1, 6]}, "input_lengths[0] is -1"),
        ({"input_lengths": [6]}, "input_lengths must hold one length for each of the 2 sequences"),
        ({"input_lengths": [[6, 6]]}, "has 2 values on 2 axes"),
        ({"input_lengths": [6.0, 6.0]}, "input_lengths must hold integers"),
        ({"target_lengths": [3, 2]}, "target_lengths[0] is 3, outside 0 to 2"),
        ({"target_lengths": [2, -(2**63)]}, "target_lengths[1] is -9223372036854775808"),
    ],
)
def test_ctc_arguments(device, op, changes, message):
    with refused(message):
        op(**ctc_arguments(device, **changes))


@pytest.mark.parametrize("op", [ops.forced_align, ctc_loss])
@pytest.mark.parametrize(
    ("shape", "dtype", "message"),
    [
        ((2, 6, 4, 1), torch.float32, "log_probs must have the shape"),
        ((2, 6, 0), torch.float32, "log_probs has no classes"),
        ((2, 2**40, 4), torch.float32, "has 1099511627776 frames"),
        ((2, 6, 2**40), torch.float32, "1099511627776 classes"),
        ((2, 6, 4), torch.int32, "log_probs must be float32, float64, float16 or bfloat16"),
        ((2, 6, 4), torch.complex64, "log_probs must be float32"),
    ],
)
def test_ctc_scores(device, op, shape, dtype, message):
    with refused(message):
        op(**ctc_arguments(device, log_probs=torch.zeros((), dtype=dtype, device=device).expand(shape)))


def test_scores_that_are_no_tensor_or_on_no_real_device():
    with refused("log_probs must be a torch.Tensor, not list", TypeError):
        ops.forced_align([[[0.0, 0.0]]], [[1]])
    with refused("log_probs is on meta"):
        ops.forced_align(torch.zeros(1, 2, 2, device="meta"), [[1]])


@pytest.mark.parametrize("name", ["log_probs", "targets", "input_lengths"])
@pytest.mark.parametrize("convert", [torch.Tensor.to_sparse, lambda tensor: tensor.to("meta")], ids=["sparse", "meta"])
def test_tensors_without_plain_memory(name, convert):
    arguments = ctc_arguments("cpu")
    arguments[name] = convert(torch.as_tensor(arguments[name]))
    with pytest.raises((ValueError, RuntimeError), match=r"(?i)sparse|meta"):
        ops.forced_align(**arguments)


def test_a_lazily_negated_view_is_read_with_its_sign(device):
    log_probs = torch.tensor([[[1j, 0j], [0j, 1j]]], device=device).conj().imag
    assert log_probs.is_neg()
    assert ops.forced_align(log_probs, [[1]])[0].tolist() == [[1, 0]]
    assert ragged.inspect([log_probs[0]]).norms.tolist() == pytest.approx(log_probs[0].logsumexp(1).tolist())


def test_reduction():
    with refused("reduction is 'average'"):
        ctc_loss(**ctc_arguments("cpu"), reduction="average")


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (Item(1, [1]), "an item names emissions 1 of 1"),
        (Item(-1, [1]), "an item names emissions -1 of 1"),
        (Item(0, [1, 3]), "target 1 of sequence 1 is 3"),
        (Item(0, [1], blank=3), "blank is 3"),
        (Item(0, [1], blank=1), "target 0 of sequence 1 is the blank"),
    ],
)
def test_ragged_items(device, item, message):
    emissions, items = [torch.zeros(4, 3, device=device)], [Item(0, [1]), item]
    with refused(message):
        ragged.log_likelihoods(emissions, items)
    with refused(message):
        ragged.best_paths(emissions, items, ragged.inspect(emissions).norms)


def test_ragged_emissions_and_norms(device):
    matrix = torch.zeros(4, 3, device=device)
    with refused("emissions is an empty list"):
        ragged.inspect([])
    with refused("emissions must have the shape (frames, classes), but has 1 axes"):
        ragged.inspect([matrix, matrix[0]])
    norms = ragged.inspect([matrix]).norms
    for wrong in (norms[:3], norms.float(), norms[:1].expand(4)):
        with refused("norms must be what ragged_inspect gave"):
            ragged.best_paths([matrix], [Item(0, [1])], wrong)


@pytest.mark.parametrize(
    ("tokens", "scores", "message"),
    [
        ([[1]], [0.0], "tokens must have the shape (frames,)"),
        ([1], [[0.0]], "scores must have the shape (frames,)"),
        ([1, 2], [0.0], "there are 2 tokens, but 1 scores"),
        ([0.5], [0.0], "tokens must hold integers"),
        ([1], [1], "scores must be float32"),
    ],
)
def test_merge_tokens(tokens, scores, message):
    with refused(message):
        ops.merge_tokens(torch.tensor(tokens), torch.tensor(scores))


@pytest.mark.parametrize("op", [ops.edit_distance, ops.align_tokens])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [2], [[1]], [1]), "a must have the shape (batch, tokens)"),
        (([[1, 2]], [3], [[1]], [1]), "a_len[0] is 3, outside 0 to 2"),
        (([[1, 2]], [2], [[1]], [-1]), "b_len[0] is -1"),
        (([[1, 2]], [2], [[1], [2]], [1, 1]), "a has 1 sequences, but b has 2"),
        (([[1, 2]], [2, 2], [[1]], [1]), "a_len must hold one length for each of the 1 sequences"),
        (([[1, 2]], [2], [[1.0]], [1]), "b must hold integers"),
    ],
)
def test_tokens(device, op, arguments, message):
    with refused(message):
        op(*(torch.tensor(values, device=device) for values in arguments))


@pytest.mark.parametrize(
    ("references", "error", "message"),
    [
        (["a", "b"], ValueError, "there are 2 references, but 1 hypotheses"),
        ([b"a"], TypeError, "references must be strings"),
        ([["a"]], TypeError, "references must be strings"),
        ({"id": "a"}, TypeError, "references must be a string or a list of strings, not a dict"),
        (None, TypeError, "references must be a string or a list of strings, not a NoneType"),
    ],
)
def test_texts(references, error, message):
    with refused(message, error):
        ops.error_counts(references, ["a"])


def test_unit():
    with refused("unit is 'letter'"):
        ops.error_counts("a", "a", unit="letter")

"""The parts of `alignd_ops.k2` that are plain torch."""

import copy
import pickle

import pytest
import torch

from alignd_ops import k2
from alignd_ops.k2.arcs import host_lists
from tests.ops.acceptors import as_batch, as_fsa, draw, read_back

TYPES = [torch.int32, torch.int64, torch.float32, torch.float64, torch.bool]
TEXT = "0 1 7 70 0.5\n0 0 3 30\n\n1 2 -1 -1 -2\n2"


def int32(values, device="cpu"):
    return torch.tensor(values, dtype=torch.int32, device=device)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("rows, count", [(0, 0), (0, 3), (1, 4), (7, 0), (7, 19)])
def test_index_select(rng, device, dtype, rows, count):
    wide = torch.tensor(rng.integers(0, 4, (2 * rows, 6)), device=device).to(dtype)
    for lowest in (-1, 0)[: 1 + (rows > 0)]:
        index = int32(rng.integers(lowest, rows, 2 * count), device)[::2]
        for src, absent in ((wide[::2, 1], 1), (wide[::2, ::2], [0, 0, 0])):
            out = k2.index_select(src, index, default_value=1.0)
            assert out.dtype == dtype and out.shape == (count, *src.shape[1:])
            assert out.tolist() == [absent if i == -1 else src[i].tolist() for i in index.tolist()]


def test_index_select_defaults_are_exact():
    index = int32([-1, 0])
    assert k2.index_select(torch.tensor([5]), index).tolist() == [0, 5]
    assert k2.index_select(torch.tensor([5]), index, 2**62 + 1).tolist() == [2**62 + 1, 5]
    assert k2.index_select(torch.tensor([torch.nan]), index, -torch.inf)[0] == -torch.inf


@pytest.mark.parametrize("shape", [(4,), (4, 2)])
def test_index_select_sums_its_gradient(device, shape):
    src = torch.rand(shape, dtype=torch.float64, device=device, requires_grad=True)
    index = int32([2, -1, 2, 1], device)
    assert torch.autograd.gradcheck(lambda x: k2.index_select(x, index, 3), src)
    out = k2.index_select(src, index)
    out.backward(out.new_tensor([1, torch.nan, 2, 4]).expand(*shape[::-1]).t())
    assert src.grad.view(4, -1)[:, 0].tolist() == [0, 4, 3, 0]


def test_index_select_compiles():
    select = torch.compile(k2.index_select, fullgraph=True, backend="aot_eager")
    src = torch.tensor([1.0, 2.0], requires_grad=True)
    out = select(src, int32([1, -1, 1]), 9)
    out.sum().backward()
    assert out.tolist() == [2, 9, 2] and src.grad.tolist() == [0, 2]
    with pytest.raises(RuntimeError, match="index must be from -1"):
        select(src, int32([1, -2, 1]), 9)


@pytest.mark.parametrize(
    "src, index, default, message",
    [
        (torch.ones(3), int32([0, 3]), 0, r"index\[1\] is 3, outside -1 to 2"),
        (torch.ones(3), int32([-2]), 0, r"index\[0\] is -2"),
        (torch.ones(0), int32([0]), 0, r"index\[0\] is 0"),
        (torch.ones(3), int32([[0]]), 0, "index must be 1-D"),
        (torch.ones(3), torch.ones(1), 0, "index must be int32"),
        (torch.ones(1, 1, 1), int32([0]), 0, "src must be 1-D or 2-D"),
        *((int32([1]), int32([0]), value, "must be whole") for value in (0.5, 2**31, torch.nan, torch.inf)),
    ],
)
def test_index_select_refuses(src, index, default, message):
    with pytest.raises(ValueError, match=message):
        k2.index_select(src, index, default)


def test_the_ways_to_make_a_ragged_tensor():
    lists = [[[4, 9], []], [], [[-1]]]
    ragged = k2.RaggedTensor(lists)
    assert (ragged.tolist(), ragged.dtype, ragged.num_axes, ragged.dim0, ragged.numel()) == (
        lists,
        torch.int32,
        3,
        3,
        3,
    )
    assert ragged.shape.row_splits(1).tolist() == [0, 2, 2, 3] and ragged.shape.row_ids(2).tolist() == [0, 0, 2]
    assert [ragged.shape.tot_size(axis) for axis in range(3)] == [3, 3, 3]
    assert [row.tolist() for row in ragged] == lists and ragged[0][0].tolist() == [4, 9]
    assert ragged == k2.RaggedTensor("[ [[4 9][ ]] [] [[-1]] ]") == k2.RaggedTensor(str(lists)) == ragged.clone()
    assert ragged == k2.RaggedTensor(k2.RaggedShape([0, 2, 2, 3], int32([0, 2, 2, 3])), int32([4, 9, -1]))
    assert ragged != k2.RaggedTensor([[[4], [9]], [], [[-1]]])
    assert k2.RaggedTensor([[1], [2.5]]).dtype == torch.float32
    assert k2.RaggedTensor([[0.1]], dtype=torch.float64).tolist() == [[0.1]]
    assert k2.RaggedTensor([[2**40]], torch.int64).tolist() == [[2**40]]
    for empty in ([], [[]], [[], [[]]]):
        assert k2.RaggedTensor(empty).tolist() == empty
    for regular in (torch.arange(12).view(2, 3, 2), torch.ones(2, 0)):
        assert k2.RaggedTensor(regular).tolist() == regular.tolist()


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: k2.RaggedTensor([1, 2]), "list of lists"),
        (lambda: k2.RaggedTensor([[1], [[2]]]), "one depth"),
        (lambda: k2.RaggedTensor([[[2]], [1]]), "one depth"),
        (lambda: k2.RaggedTensor([[2**40]]), "do not fit"),
        (lambda: k2.RaggedTensor("[[1] x]"), "not nested lists"),
        (lambda: k2.RaggedTensor(torch.ones(2)), "at least two axes"),
        (lambda: k2.RaggedTensor(k2.RaggedShape([0, 2]), torch.ones(3)), "holds 2 values"),
        (lambda: k2.RaggedShape([0, 2, 1]), "never fall"),
        (lambda: k2.RaggedShape([1, 2]), "begin at 0"),
        (lambda: k2.RaggedShape([0, 2], [0, 1]), "2 values for 2 rows"),
    ],
)
def test_malformed_ragged_tensors_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_an_fsa_from_text_and_from_its_arcs(device):
    fsa = k2.Fsa.from_str(TEXT, acceptor=False).to(device)
    assert (fsa.shape, fsa.num_arcs, fsa.scores.dtype) == ((3, None), 3, torch.float32)
    again = k2.Fsa(fsa.arcs.values(), fsa.aux_labels), k2.Fsa.from_str(str(fsa), num_aux_labels=1), fsa.clone()
    for same in (fsa, *again, copy.deepcopy(fsa), pickle.loads(pickle.dumps(fsa))):
        assert read_back(same) == (3, [(0, 1, 7, 0.5), (0, 0, 3, 0), (1, 2, -1, -2)])
        assert same.aux_labels.tolist() == [70, 30, -1]
    assert k2.Fsa.from_str(TEXT, aux_label_names=["words"]).words.tolist() == [70, 30, -1]
    assert k2.Fsa(int32([[0, 1, 5, 0]])).shape == (3, None)
    assert k2.Fsa(int32([]).view(0, 4)).shape == k2.Fsa.from_str("").shape == (0, None)


def test_openfst_text_has_costs_and_any_start_and_final_states():
    fsa = k2.Fsa.from_str("2 0 5 1.5\n0 1 6\n0 0.25\n1", openfst=True)
    assert read_back(fsa) == (4, [(0, 2, 5, -1.5), (1, 3, -1, 0), (2, 1, 6, 0), (2, 3, -1, -0.25)])


@pytest.mark.parametrize(
    "text, message",
    [
        ("0 1 -1", "the last line"),
        ("1\n0 1 -1", "the last line"),
        ("0 1 a\n1", "line 1 is '0 1 a'"),
        ("0 1 -1 0 0\n1", "line 1"),
        ("0 1 2\n0 -1 2\n2", "line 2"),
        ("0 1 4294967295\n1", "line 1"),
        ("1 2 -1\n0 1 3\n2", "arc 1 leaves state 0 after one from 1"),
        ("0 1 3\n1", "arc 0 .* the label 3 and enters state 1"),
        ("0 0 3\n0 1 -1\n2", "arc 1 .* the label -1 and enters state 1"),
        ("0 5 3\n1", "arc 0 .* enters state 5"),
        ("0 1 -1\n1 0 3\n1", "arc 1 .* leaves the final state"),
        ("7 0 3\n1", "arc 0 leaves state 7"),
        ("0", "has one state"),
    ],
)
def test_malformed_automata_are_refused(text, message):
    with pytest.raises(ValueError, match=message):
        k2.Fsa.from_str(text)


def test_attributes_are_checked():
    fsa = k2.linear_fsa([4, 5])
    for name, value, message in [
        ("words", torch.ones(2), "a row for each of the 3 arcs"),
        ("words", k2.RaggedTensor([[1]]), "a row for each"),
        ("scores", torch.ones(4), "a row for each"),
        ("scores", int32([1, 2, 3]), "must be 1-D torch.float32"),
        ("labels", int32([1, 2, 3]), "arc 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            setattr(fsa, name, value)
    fsa.labels, fsa.words = int32([0, 9, -1]), torch.ones(3)
    fsa.scores += 1
    del fsa.words
    assert read_back(fsa) == (4, [(0, 1, 0, 1), (1, 2, 9, 1), (2, 3, -1, 1)]) and not hasattr(fsa, "words")


def test_batches_come_apart_as_they_were_put_together(rng, device):
    automata = [draw(rng), (0, []), draw(rng), draw(rng)]
    singles = [as_fsa(automaton).to(device).requires_grad_(True) for automaton in automata]
    for n, fsa in enumerate(singles):
        fsa.words = k2.RaggedTensor([[n] * i for i in range(fsa.num_arcs)], device=device)
    fsas = k2.Fsa.from_fsas(singles)
    assert list(map(read_back, fsas)) == automata and fsas[-1].words == singles[3].words
    assert list(map(read_back, k2.create_fsa_vec([fsas[2:], fsas[:2]]))) == automata[2:] + automata[:2]
    chosen = k2.index_fsa(fsas, int32([3, 1, 3]))
    assert list(map(read_back, chosen)) == [automata[i] for i in (3, 1, 3)]
    assert torch.equal(chosen.arcs.values(), singles[3].arcs.values().repeat(2, 1))
    chosen.scores.sum().backward()
    assert singles[3].grad.tolist() == [2] * singles[3].num_arcs and not singles[0].grad.any()
    with pytest.raises(ValueError, match=r"fsas\[1\] has the attributes \[\], but fsas\[0\] has \['words'\]"):
        k2.create_fsa_vec([singles[0], as_fsa(automata[0]).to(device)])
    with pytest.raises(ValueError, match="is one automaton"):
        singles[0][0]


def test_arc_sort(rng, device):
    automata = [draw(rng, most_arcs=30) for _ in range(6)]
    fsas = as_batch(automata, device)
    fsas.places = torch.arange(fsas.num_arcs, dtype=torch.int32, device=device)
    result, arc_map = k2.arc_sort(fsas, ret_arc_map=True)
    for fsa, (states, arcs) in zip(result, automata, strict=True):
        assert read_back(fsa) == (states, sorted(arcs, key=lambda arc: (arc[0], arc[2] % 2**32, arc[1])))
    assert torch.equal(result.places, arc_map) and torch.equal(result.scores, fsas.scores[arc_map])


def test_linear_automata(device):
    expected = [(3, [(0, 1, 0, 0), (1, 2, -1, 0)]), (2, [(0, 1, -1, 0)])]
    assert list(map(read_back, k2.linear_fsa([[0], []], device))) == expected
    assert [read_back(k2.linear_fsa(labels, device)) for labels in ([0], [])] == expected
    with pytest.raises(ValueError, match="the label -1"):
        k2.linear_fsa([3, -1])


@pytest.mark.parametrize("log_semiring", [True, False])
def test_the_total_scores_op_passes_opcheck(log_semiring):
    fsas = k2.linear_fsa([[1, 2], [3]])
    arguments = torch.rand(fsas.num_arcs, requires_grad=True), host_lists(fsas.arcs), log_semiring
    torch.library.opcheck(torch.ops.alignd.acceptor_totals.default, arguments)


def test_the_sorting_op_passes_opcheck():
    torch.library.opcheck(torch.ops.alignd.ragged_argsort.default, (torch.tensor([3, 1, 2]), int32([0, 2, 3]), False))

"""The functions on nested structures."""

from collections import namedtuple

import numpy as np
import pytest
import torch

from alignd_ops.nested import gather_nested, masked_scatter_nested, masked_select_nested

Pair = namedtuple("Pair", "first second")
MASK = torch.tensor([[True, False, True], [False, False, True]])


def state(rng, leading, device="cpu"):
    def draw(*shape):
        return torch.tensor(rng.normal(size=(*leading, *shape)), device=device)

    layers = [Pair(draw(2), draw(2, 3).transpose(-1, -2)), (draw(0), draw(8)[..., ::2].long())]
    return {"ended": draw() > 0, "layers": layers, "others": [None, 3, 0.5, "text", torch.tensor(7), {}]}


def leaves(s):
    assert list(s) == ["ended", "layers", "others"] and s["others"] == [None, 3, 0.5, "text", torch.tensor(7), {}]
    assert [type(layer) for layer in s["layers"]] == [Pair, tuple]
    return [s["ended"], *s["layers"][0], *s["layers"][1]]


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64], ids=str)
@pytest.mark.parametrize("rows", [[], [2, 0, 2, 2, 1], [-1, 0]])
def test_gather(rng, device, dtype, rows):
    s = state(rng, (3,), device)
    out = gather_nested(s, indices=torch.tensor(rows, dtype=dtype))
    for old, new in zip(leaves(s), leaves(out), strict=True):
        assert new.dtype == old.dtype and new.tolist() == [old[i].tolist() for i in rows]
    s, table = state(rng, (2, 3), device), [rows, rows[::-1]]
    out = gather_nested(s, indices=torch.tensor(table, dtype=dtype, device=device))
    for old, new in zip(leaves(s), leaves(out), strict=True):
        assert new.shape == (2, len(rows), *old.shape[2:])
        assert new.tolist() == [[old[b, k].tolist() for k in table[b]] for b in range(2)]


@pytest.mark.parametrize("shape", [(0,), (5,), (2, 3), (2, 1, 3)])
@pytest.mark.parametrize("density", [0, 0.5, 1])
def test_select_and_scatter(rng, device, shape, density):
    s, backup = state(rng, shape, device), state(rng, shape, device)
    mask = torch.tensor(rng.random(shape) < density, device=device)
    true = [place for place in np.ndindex(shape) if mask[place]]
    before = [leaf.clone() for leaf in leaves(backup)]
    selected = masked_select_nested(s, mask=mask)
    scattered = masked_scatter_nested(selected, dict(reversed(backup.items())), mask=mask)
    for old, rows, new, rest in zip(*map(leaves, (s, selected, scattered, backup)), strict=True):
        assert rows.tolist() == [old[place].tolist() for place in true]
        assert (new.shape, new.dtype) == (old.shape, old.dtype)
        assert all(torch.equal(new[place], (old if place in true else rest)[place]) for place in np.ndindex(shape))
    assert all(map(torch.equal, leaves(masked_scatter_nested(selected, s, mask=mask)), leaves(s)))
    assert all(map(torch.equal, before, leaves(backup)))


def test_the_shorter_side_is_extended_with_zeros():
    out = masked_scatter_nested(torch.ones(1, 1, 3), torch.full((2, 2, 2), 5.0), mask=torch.tensor([False, True]))
    assert out.tolist() == [[[5, 5, 0], [5, 5, 0]], [[1, 1, 1], [0, 0, 0]]]


def test_what_passes_through_a_scatter_comes_from_s():
    assert masked_scatter_nested({"step": 2}, {"step": 1}, mask=MASK) == {"step": 2}


def step(rows, backup):
    merged = masked_scatter_nested({"x": [rows], "n": 1}, {"x": [backup], "n": 1}, mask=MASK)
    beams = gather_nested(merged, indices=torch.tensor([[2, 2, 1], [0, -1, 1]]))
    return gather_nested(beams, indices=torch.tensor([1, 0, 1]))["x"][0]


def test_gradients():
    inputs = [torch.rand(shape, dtype=torch.float64, requires_grad=True) for shape in ((3, 3), (2, 3, 2))]
    assert torch.autograd.gradcheck(step, inputs)
    assert torch.autograd.gradcheck(lambda x: masked_select_nested([x], mask=MASK)[0], inputs[1])


def test_gather_and_scatter_compile():
    compiled = torch.compile(step, fullgraph=True, backend="aot_eager")
    for width in (3, 4, 1):
        inputs = [torch.rand(shape, requires_grad=True) for shape in ((3, width), (2, 3, 2))]
        results = [(out := f(*inputs), *torch.autograd.grad(out.square().sum(), inputs)) for f in (step, compiled)]
        torch.testing.assert_close(*results)
    with pytest.raises(RuntimeError, match="a row for each true entry"):
        compiled(torch.rand(4, 3), inputs[1])


def scatter(s, backup):
    return masked_scatter_nested(s, backup, mask=MASK)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda s: gather_nested(s, indices=torch.tensor([0, 2])), r"s\['a'\]\[1\] has the shape \(2, 4\).* index 2"),
        (lambda s: gather_nested(s, indices=torch.tensor([-3])), r"s\['a'\]\[1\] .* index -3"),
        (lambda s: gather_nested(s, indices=torch.tensor([[0], [4]])), r"s\['a'\]\[1\] .* index 4"),
        (lambda s: gather_nested(s, indices=torch.tensor([[0]])), r"s\['a'\]\[1\] .* indices of the shape \(1, 1\)"),
        (lambda s: gather_nested([torch.ones(1)], indices=torch.tensor([[0]])), r"s\[0\] has the shape \(1,\)"),
        (lambda s: gather_nested(s, indices=MASK), "int32 or int64"),
        (lambda s: masked_select_nested(s, mask=MASK), r"s\['a'\]\[1\] .* a mask of the shape \(2, 3\)"),
        (lambda s: masked_select_nested(s, mask=MASK.int()), "mask must be bool"),
        (lambda s: scatter(s, s), r"backup\['a'\]\[1\] has the shape \(2, 4\)"),
        (lambda s: scatter(s, {"a": [0, torch.ones(2, 3, 4)]}), r"s\['a'\]\[1\] .* 3 true entries"),
        (lambda s: scatter([torch.ones(3)], [torch.ones(2, 3, 4)]), r"s\[0\] .* a backup of the shape"),
        (lambda s: scatter(s, {"a": [0]}), r"s\['a'\]\[1\] has no counterpart in backup"),
        (lambda s: scatter(s, {**s, "b": 1}), r"backup\['b'\] has no counterpart in s"),
        (lambda s: scatter({"a": [0, None]}, s), r"only one of s\['a'\]\[1\] and backup"),
    ],
)
def test_errors_name_the_place(call, message):
    with pytest.raises(ValueError, match=message):
        call({"a": [0, torch.ones(2, 4)]})


def test_an_object_that_cannot_be_mapped_is_refused():
    with pytest.raises(TypeError, match=r"s\['a'\] is a ndarray"):
        gather_nested({"a": np.ones(2)}, indices=torch.tensor([1, 0]))

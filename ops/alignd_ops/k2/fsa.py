"""Weighted automata in k2's form, alone or in a batch."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from alignd_ops.indices import require_indices, require_range
from alignd_ops.k2.arcs import RaggedArc, checked, from_table, total_scores
from alignd_ops.k2.attributes import PerArc, join, take
from alignd_ops.k2.ragged import RaggedTensor
from alignd_ops.k2.shape import Device, RaggedShape, all_splits, join_shapes, splits_of, take_rows, unchecked_shape
from alignd_ops.k2.text import read_text, write_text


class Fsa:
    """One automaton or a batch of them. `arcs` is (arcs, 4) int32: source, destination, label and a float32's bits.

    Arcs are in order of source. State 0 starts. The last state is final: it has no arcs out, and exactly the arcs
    labelled -1 enter it. Any other attribute can be set; a tensor or RaggedTensor must have a row for each arc, and
    follows the arcs through every operation.
    """

    _arcs: RaggedArc

    def __init__(self, arcs: Tensor | RaggedArc, aux_labels: PerArc | None = None) -> None:
        if isinstance(arcs, Tensor):
            if arcs.dtype != torch.int32 or arcs.dim() != 2 or arcs.shape[1] != 4:
                raise ValueError(f"arcs must be int32 of the shape (arcs, 4), not {arcs.dtype} {tuple(arcs.shape)}")
            arcs = from_table(arcs[:, :3], arcs[:, 3].clone().view(torch.float32))
        elif not isinstance(arcs, RaggedArc):
            raise TypeError(f"arcs must be a torch.Tensor, not {type(arcs).__name__}; Fsa.from_str reads text")
        vars(self)["_arcs"] = arcs
        if aux_labels is not None:
            self.aux_labels = aux_labels.to(torch.int32)

    @classmethod
    def from_str(
        cls,
        s: str,
        acceptor: bool | None = None,
        num_aux_labels: int | None = None,
        aux_label_names: Sequence[str] | None = None,
        *,
        openfst: bool = False,
    ) -> "Fsa":
        """Reads lines of `source destination label [auxiliary labels] [score]`, and last the final state alone.

        There are no auxiliary labels by default, and one with `acceptor=False`. Unless named, they are `aux_labels`,
        `aux_labels2` and so on. OpenFst's format has costs for scores, and any number of lines `state [cost]`.
        """
        if aux_label_names is None:
            count = int(acceptor is False) if num_aux_labels is None else num_aux_labels
            aux_label_names = [f"aux_labels{n + 1 if n else ''}" for n in range(count)]
        arcs, columns = read_text(s, len(aux_label_names), openfst)
        return with_attributes(arcs, dict(zip(aux_label_names, columns, strict=True)))

    @staticmethod
    def from_fsas(fsas: Sequence["Fsa"]) -> "Fsa":
        return create_fsa_vec(fsas)

    @property
    def arcs(self) -> RaggedArc:
        return self._arcs

    @property
    def scores(self) -> Tensor:
        """Each arc's log-score. They can be set, to float32 or float64."""
        return self._arcs.scores

    @scores.setter
    def scores(self, scores: Tensor) -> None:
        self._require_column("scores", scores, (torch.float32, torch.float64))
        vars(self)["_arcs"] = dataclasses.replace(self._arcs, scores=scores)

    @property
    def labels(self) -> Tensor:
        return self._arcs.labels

    @labels.setter
    def labels(self, labels: Tensor) -> None:
        self._require_column("labels", labels, (torch.int32,))
        vars(self)["_arcs"] = checked(dataclasses.replace(self._arcs, labels=labels))

    @property
    def shape(self) -> tuple[int | None, ...]:
        """(states, None) for one automaton, and (automata, None, None) for a batch."""
        return (self._arcs.layout.dim0, *[None] * (self._arcs.layout.num_axes - 1))

    @property
    def num_arcs(self) -> int:
        return len(self.labels)

    @property
    def device(self) -> torch.device:
        return self.scores.device

    @property
    def requires_grad(self) -> bool:
        return self.scores.requires_grad

    @property
    def grad(self) -> Tensor | None:
        return self.scores.grad

    def requires_grad_(self, requires_grad: bool = True) -> "Fsa":
        self.scores.requires_grad_(requires_grad)
        return self

    def named_tensor_attr(self, include_scores: bool = True) -> Iterator[tuple[str, PerArc]]:
        if include_scores:
            yield "scores", self.scores
        yield from ((name, value) for name, value in vars(self).items() if isinstance(value, PerArc))

    def named_non_tensor_attr(self) -> Iterator[tuple[str, Any]]:
        return ((name, value) for name, value in vars(self).items() if not isinstance(value, PerArc | RaggedArc))

    def to(self, device: Device) -> "Fsa":
        moved = {name: value.to(device) for name, value in self.named_tensor_attr(False)}
        return with_attributes(self._arcs.to(device), dict(self.named_non_tensor_attr()) | moved)

    def clone(self) -> "Fsa":
        return _with_arcs(self, self._arcs.layout, torch.arange(self.num_arcs, device=self.device))

    def get_tot_scores(self, use_double_scores: bool, log_semiring: bool) -> Tensor:
        """For each automaton, the log of the sum over its paths, or the best path's score; -inf if it has none.

        It is differentiable in `scores` and runs on the CPU. No cycle may lie on a path.
        """
        return total_scores(self._arcs, log_semiring).to(torch.float64 if use_double_scores else torch.float32)

    def __getitem__(self, index: int | slice) -> "Fsa":
        """A copy of one automaton of a batch, or of a slice of it."""
        chosen = range(_batch_size(self))[index]
        if isinstance(chosen, range):
            return index_fsa(self, torch.tensor(chosen, dtype=torch.int32))
        shape, arc_map = take_rows(self._arcs.layout, torch.tensor([chosen], device=self.device))
        return _with_arcs(self, unchecked_shape(all_splits(shape)[1:]), arc_map)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"this Fsa has no attribute {name}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "_arcs" or callable(getattr(Fsa, name, None)):
            raise AttributeError(f"{name} cannot be set")
        if isinstance(value, PerArc):
            rows = value.shape[:1] if isinstance(value, Tensor) else (value.dim0,)
            if rows != (self.num_arcs,):
                raise ValueError(f"{name} must have a row for each of the {self.num_arcs} arcs, not {tuple(rows)}")
            if value.device != self.device:
                raise ValueError(f"{name} is on {value.device}, but the Fsa is on {self.device}")
        super().__setattr__(name, value)

    def __str__(self) -> str:
        """For one automaton, what `from_str` reads, with `aux_labels` if they are a tensor."""
        if len(self.shape) == 3:
            return "".join(f"automaton {i}:\n{self[i]}" for i in range(_batch_size(self)))
        aux_labels = vars(self).get("aux_labels")
        return write_text(self._arcs, [aux_labels] if isinstance(aux_labels, Tensor) else [])

    def __repr__(self) -> str:
        return f"<Fsa of the shape {self.shape} with {self.num_arcs} arcs on {self.device}>"

    def _require_column(self, name: str, value: Tensor, types: tuple[torch.dtype, ...]) -> None:
        if not isinstance(value, Tensor):
            raise TypeError(f"{name} must be a torch.Tensor, not {type(value).__name__}")
        if value.dim() != 1 or value.dtype not in types:
            wanted = " or ".join(map(str, types))
            raise ValueError(f"{name} must be 1-D {wanted}, not {value.dtype} of the shape {tuple(value.shape)}")


def with_attributes(arcs: RaggedArc, attributes: dict[str, Any]) -> Fsa:
    fsa = Fsa(arcs)
    for name, value in attributes.items():
        setattr(fsa, name, value)
    return fsa


def require_fsa(fsa: object, name: str) -> None:
    if not isinstance(fsa, Fsa):
        raise TypeError(f"{name} must be an alignd_ops.k2.Fsa, not {type(fsa).__name__}")


def create_fsa_vec(fsas: Sequence[Fsa]) -> Fsa:
    """One batch of the given automata, or batches. All must have the same arc attributes."""
    if len(fsas) == 0:
        return linear_fsa(RaggedTensor([]))
    for i, fsa in enumerate(fsas):
        require_fsa(fsa, f"fsas[{i}]")
        if fsa.device != fsas[0].device:
            raise ValueError(f"fsas[{i}] is on {fsa.device}, but fsas[0] is on {fsas[0].device}")
    per_arc = [dict(fsa.named_tensor_attr(False)) for fsa in fsas]
    for i, own in enumerate(per_arc):
        if own.keys() != per_arc[0].keys():
            raise ValueError(f"fsas[{i}] has the attributes {sorted(own)}, but fsas[0] has {sorted(per_arc[0])}")
    columns = zip(*((fsa.arcs.destinations, fsa.labels, fsa.scores) for fsa in fsas), strict=True)
    arcs = RaggedArc(join_shapes([fsa.arcs.batch_shape() for fsa in fsas]), *map(torch.cat, columns))
    others = {name: value for fsa in reversed(fsas) for name, value in fsa.named_non_tensor_attr()}
    return with_attributes(arcs, others | {name: join(name, [own[name] for own in per_arc]) for name in per_arc[0]})


def index_fsa(src: Fsa, indexes: Tensor) -> Fsa:
    """The batch of `src[i]` for each index."""
    require_fsa(src, "src")
    require_indices(indexes, "indexes")
    require_range(indexes, "indexes", 0, _batch_size(src) - 1)
    return _with_arcs(src, *take_rows(src.arcs.layout, indexes.to(src.device)))


def arc_sort(fsa: Fsa, ret_arc_map: bool = False) -> Any:
    """A copy with each state's arcs in order of label, -1 last, and then of destination.

    With `ret_arc_map`, returns also each arc's int32 index in `fsa`.
    """
    require_fsa(fsa, "fsa")
    keys = (fsa.labels.long() & 0xFFFFFFFF) << 31 | fsa.arcs.destinations
    arc_map = RaggedTensor(fsa.arcs.layout, keys).sort_(need_new2old_indexes=True)
    assert arc_map is not None
    result = _with_arcs(fsa, fsa.arcs.layout, arc_map)
    return (result, arc_map) if ret_arc_map else result


def linear_fsa(labels: Sequence[int] | Sequence[Sequence[int]] | RaggedTensor, device: Device | None = None) -> Fsa:
    """The automaton that accepts just the given labels, with scores of 0. Lists of lists give a batch."""
    if not isinstance(labels, RaggedTensor):
        if len(labels) == 0 or not isinstance(labels[0], list | tuple):
            return linear_fsa(RaggedTensor([list(labels)]), device)[0]
        labels = RaggedTensor(list(labels))
    if labels.num_axes != 2 or labels.dtype != torch.int32:
        raise ValueError(f"labels must be lists of int32, not {labels.dtype} with {labels.num_axes} axes")
    labels = labels if device is None else labels.to(device)
    lengths = labels.shape.row_splits(1).diff()
    arcs = unchecked_shape([splits_of(lengths + 1)])
    owners = arcs.row_ids(1)
    destinations = torch.arange(1, len(owners) + 1, device=labels.device).int() - arcs.row_splits(1)[owners]
    spelt = torch.full_like(destinations, -1).masked_scatter_(destinations <= lengths[owners], labels.values)
    state_splits = splits_of(lengths + 2)
    arcs_out = state_splits.new_ones(len(owners) + len(lengths)).index_fill_(0, state_splits[1:].long() - 1, 0)
    shape = unchecked_shape([state_splits, splits_of(arcs_out)])
    return Fsa(checked(RaggedArc(shape, destinations, spelt, torch.zeros_like(spelt, dtype=torch.float32))))


def _batch_size(fsa: Fsa) -> int:
    if len(fsa.shape) != 3:
        raise ValueError("this Fsa is one automaton; create_fsa_vec makes a batch")
    return fsa.arcs.layout.dim0


def _with_arcs(fsa: Fsa, shape: RaggedShape, arc_map: Tensor) -> Fsa:
    columns = (x.index_select(0, arc_map) for x in (fsa.arcs.destinations, fsa.labels, fsa.scores))
    taken = {name: take(value, arc_map) for name, value in fsa.named_tensor_attr(False)}
    return with_attributes(RaggedArc(shape, *columns), dict(fsa.named_non_tensor_attr()) | taken)

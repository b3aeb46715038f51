"""Automata as text, in k2's format and OpenFst's."""

import torch
from torch import Tensor

from alignd_ops.k2.arcs import RaggedArc, from_table

Row = tuple[list[int], float]  # the whole numbers of a line, and its score


def read_text(text: str, aux_columns: int, openfst: bool) -> tuple[RaggedArc, Tensor]:
    """Returns the arcs and their auxiliary labels, (aux_columns, arcs)."""
    width = 3 + aux_columns
    rows = [_read_line(line, n, width, openfst) for n, line in enumerate(text.splitlines(), 1) if line.strip()]
    if openfst and rows:
        rows = _from_openfst(rows, width)
    arcs = [row for row in rows if len(row[0]) > 1]
    if rows and (len(arcs) != len(rows) - 1 or len(rows[-1][0]) > 1):
        raise ValueError("the last line, and no other, must hold just the final state")
    table = torch.tensor([fields for fields, _ in arcs], dtype=torch.int32).view(-1, width)
    scores = torch.tensor([score for _, score in arcs], dtype=torch.float32)
    return from_table(table[:, :3], scores, rows[-1][0][0] + 1 if rows else 0), table[:, 3:].T.contiguous()


def write_text(arcs: RaggedArc, aux_labels: list[Tensor]) -> str:
    rows = torch.column_stack([arcs.values()[:, :3], *aux_labels]).tolist()
    lines = [f"{' '.join(map(str, row))} {score:.9g}\n" for row, score in zip(rows, arcs.scores.tolist(), strict=True)]
    return "".join(lines) + (f"{arcs.layout.dim0 - 1}\n" if arcs.layout.dim0 else "")


def _read_line(line: str, number: int, width: int, openfst: bool) -> Row:
    fields = line.split()
    whole = 1 if len(fields) <= 1 + openfst else width
    try:
        integers, scores = list(map(int, fields[:whole])), list(map(float, fields[whole:]))
    except ValueError:
        integers, scores = [], []
    if len(integers) != whole or len(scores) > 1 or min(integers[:2]) < 0 or max(map(abs, integers)) >= 2**31 - 1:
        raise ValueError(
            f"line {number} is {line.strip()!r}, but must be a final state or an arc:"
            f" two states and {width - 2} label(s), all int32, and then perhaps a score"
        )
    return integers, scores[0] if scores else 0.0


def _from_openfst(rows: list[Row], width: int) -> list[Row]:
    """Negates the costs, gives the first line's state the number 0 and leads all final states to a new one."""
    start, final = rows[0][0][0], max(max(fields[:2]) for fields, _ in rows) + 1
    swap = {start: 0, 0: start}
    arcs = []
    for fields, cost in rows:
        source, destination, *labels = fields if len(fields) > 1 else [fields[0], final, *[-1] * (width - 2)]
        arcs.append(([swap.get(source, source), swap.get(destination, destination), *labels], 0 - cost))
    return [*sorted(arcs, key=lambda row: row[0][0]), ([final], 0.0)]

"""Writes a table as JSON objects, without a dict for each row."""

import torch

from alignd_ops.native import define, ops_for

define("json_rows(Tensor columns) -> Tensor")


def json_rows(columns: bytes) -> bytes:
    """Turn compact JSON such as `{"a":[1,2],"b":[3,4]}` into `[{"a":1,"b":3},{"a":2,"b":4}]`."""
    text = torch.frombuffer(bytearray(columns), dtype=torch.uint8)
    rows: bytes = ops_for(text, "columns", "decode").json_rows.default(text).numpy().tobytes()
    return rows

"""Lets one thread end the CPU ops that another is running."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor

from alignd_ops.native import define, ops_for

define("watch_stop(Tensor flag, bool is_on) -> bool")


@contextmanager
def stopped_by(flag: Tensor) -> Iterator[None]:
    """Makes this thread's CPU ops raise RuntimeError soon after the one bool in `flag` turns true. It does not nest."""
    watch = ops_for(flag, "flag").watch_stop.default
    watch(flag, True)
    try:
        yield
    finally:
        watch(flag, False)

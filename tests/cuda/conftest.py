import pytest

from tests.cuda import emulator
from tests.ops.conftest import label_loop, rng

__all__ = ["label_loop", "rng"]


@pytest.fixture
def emulated():
    kernels = emulator.emulated()
    kernels.take_launches()
    yield kernels
    kernels.inject(0)

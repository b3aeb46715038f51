import zlib

import numpy as np
import pytest
import torch


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return torch.device(request.param)


@pytest.fixture(params=[True, False], ids=["loop", "once"])
def label_loop(request):
    return request.param


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so that a test draws the same cases whichever others run, and on either device."""
    return np.random.default_rng(zlib.crc32(request.node.name.replace("cuda", "cpu").encode()))

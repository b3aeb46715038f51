import zlib

import numpy as np
import pytest

from tests.service.harness import Server


@pytest.fixture(scope="session")
def server():
    """With no model."""
    with Server("--model", "none", "--workers", "1") as running:
        yield running


@pytest.fixture(scope="session")
def listener():
    """With the default model."""
    with Server("--workers", "1") as running:
        (model,) = running.info()["models"]
        assert model["state"] == "ready", model
        yield running


@pytest.fixture
def rng(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))

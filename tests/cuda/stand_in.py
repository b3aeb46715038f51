"""A pytest plugin that puts the emulated CUDA kernels behind the public functions: `-p tests.cuda.stand_in`."""

import pytest

from tests.cuda.emulator import emulated


@pytest.fixture(autouse=True)
def emulated_kernels(monkeypatch):
    emulated().stand_in(monkeypatch)


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"emulated launches: {len(emulated().take_launches())}")

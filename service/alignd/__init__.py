"""A service for forced alignment, CTC scoring and word error rate."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from alignd.client import ApiError, AsyncClient, Client

__version__ = "0.1.0"
__all__ = ["ApiError", "AsyncClient", "Client"]


def __getattr__(name: str) -> object:
    """Workers and `--help` import this package too, and are spared the clients' imports."""
    if name not in __all__:
        raise AttributeError(f"module 'alignd' has no attribute {name!r}")
    from alignd import client

    return getattr(client, name)

"""Typed clients for every route."""

from alignd.client.clients import AsyncClient, Client
from alignd.errors import ApiError

__all__ = ["ApiError", "AsyncClient", "Client"]

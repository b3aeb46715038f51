"""Typed clients for every route."""

from alignd.client.clients import AsyncClient, Client
from alignd.client.exchange import ApiError

__all__ = ["ApiError", "AsyncClient", "Client"]

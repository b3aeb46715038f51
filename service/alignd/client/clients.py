"""The two clients, which differ only in how they wait."""

import asyncio
import inspect
import os
import time
from collections.abc import Callable, Coroutine
from contextlib import aclosing, closing, suppress
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx

from alignd import __version__
from alignd.client import routes
from alignd.client.exchange import Call, Exchange

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

_DEFAULT_URL = "http://127.0.0.1:8000"
_CONNECT_SECONDS = 10


def _http_options(url: str | None, api_key: str | None, timeout: float | None) -> dict[str, Any]:
    url = (url or os.environ.get("ALIGND_SERVER") or _DEFAULT_URL).strip()
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL as error:
        raise ValueError(f"{url!r} is not a server's address: {error}") from None
    if address.scheme not in ("http", "https") or not address.host:
        raise ValueError(f"{url!r} is not a server's address, such as {_DEFAULT_URL}")
    headers = {b"user-agent": f"alignd/{__version__}".encode()}
    if key := (os.environ.get("ALIGND_API_KEY", "") if api_key is None else api_key).strip():
        if not key.isprintable():
            raise ValueError("the API key has a line break or a control character in it")
        headers[b"authorization"] = f"Bearer {key}".encode()
    waits = httpx.Timeout(timeout, connect=_CONNECT_SECONDS, pool=None)
    return {"base_url": address, "headers": headers, "timeout": waits}


def _described(method: F, route: Callable[..., Call[Any]]) -> F:
    """Gives `help` the route's name, text and arguments."""
    signature = inspect.signature(route)
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    (result,) = signature.return_annotation.__args__
    method.__name__, method.__doc__ = route.__name__, route.__doc__
    method.__dict__["__signature__"] = inspect.Signature(
        [own, *signature.parameters.values()], return_annotation=result
    )
    return method


def _blocking(route: Callable[P, Call[R]]) -> Callable[Concatenate["Client", P], R]:
    def method(self: "Client", /, *arguments: P.args, **options: P.kwargs) -> R:
        exchange = Exchange(route(*arguments, **options), self._http, self._retries)
        try:
            while True:
                with exchange.attempt() as request, closing(self._http.send(request, stream=True)) as response:
                    exchange.begin(response)
                    for chunk in response.iter_bytes():
                        exchange.feed(chunk)
                    return exchange.result(response)
                time.sleep(exchange.pause)
        finally:
            if last := exchange.last_request():
                with suppress(httpx.RequestError):
                    self._http.send(last)

    return _described(method, route)


def _awaited(route: Callable[P, Call[R]]) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, R]]:
    async def method(self: "AsyncClient", /, *arguments: P.args, **options: P.kwargs) -> R:
        exchange = Exchange(route(*arguments, **options), self._http, self._retries)
        try:
            while True:
                with exchange.attempt() as request:
                    async with aclosing(await self._http.send(request, stream=True)) as response:
                        exchange.begin(response)
                        async for chunk in response.aiter_bytes():
                            exchange.feed(chunk)
                        return exchange.result(response)
                await asyncio.sleep(exchange.pause)
        finally:
            if last := exchange.last_request():
                with suppress(httpx.RequestError):
                    await self._http.send(last)

    return _described(method, route)


class Client:
    """A connection to a server, which threads may share.

    `url` and `api_key` default to ALIGND_SERVER and ALIGND_API_KEY. A call is repeated up to `retries` times while the
    server is full, not ready or out of reach. `timeout` is the most seconds to wait for a byte of a reply.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        retries: int = 6,
        timeout: float | None = 600,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._http = httpx.Client(**_http_options(url, api_key, timeout), transport=transport)
        self._retries = retries

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    align_audio = _blocking(routes.align_audio)
    forced_alignment = _blocking(routes.forced_alignment)
    align_export = _blocking(routes.align_export)
    audio_wav = _blocking(routes.audio_wav)
    align = _blocking(routes.align)
    ctc_score = _blocking(routes.ctc_score)
    ctc_decode = _blocking(routes.ctc_decode)
    graph_align = _blocking(routes.graph_align)
    graph_score = _blocking(routes.graph_score)
    edit_distance = _blocking(routes.edit_distance)
    wer = _blocking(routes.wer)
    wer_files = _blocking(routes.wer_files)
    wer_compare = _blocking(routes.wer_compare)
    wer_speakers = _blocking(routes.wer_speakers)
    wer_speakers_files = _blocking(routes.wer_speakers_files)
    align_batch = _blocking(routes.align_batch)
    ctc_score_batch = _blocking(routes.ctc_score_batch)
    ctc_decode_batch = _blocking(routes.ctc_decode_batch)
    graph_align_batch = _blocking(routes.graph_align_batch)
    graph_score_batch = _blocking(routes.graph_score_batch)
    edit_distance_batch = _blocking(routes.edit_distance_batch)
    wer_batch = _blocking(routes.wer_batch)
    job = _blocking(routes.job)
    jobs = _blocking(routes.jobs)
    delete_job = _blocking(routes.delete_job)
    info = _blocking(routes.info)
    health = _blocking(routes.health)
    ready = _blocking(routes.ready)
    metrics = _blocking(routes.metrics)


class AsyncClient:
    """`Client` for asyncio. Cancelling a call stops its job on the server."""

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        retries: int = 6,
        timeout: float | None = 600,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._http = httpx.AsyncClient(**_http_options(url, api_key, timeout), transport=transport)
        self._retries = retries

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    align_audio = _awaited(routes.align_audio)
    forced_alignment = _awaited(routes.forced_alignment)
    align_export = _awaited(routes.align_export)
    audio_wav = _awaited(routes.audio_wav)
    align = _awaited(routes.align)
    ctc_score = _awaited(routes.ctc_score)
    ctc_decode = _awaited(routes.ctc_decode)
    graph_align = _awaited(routes.graph_align)
    graph_score = _awaited(routes.graph_score)
    edit_distance = _awaited(routes.edit_distance)
    wer = _awaited(routes.wer)
    wer_files = _awaited(routes.wer_files)
    wer_compare = _awaited(routes.wer_compare)
    wer_speakers = _awaited(routes.wer_speakers)
    wer_speakers_files = _awaited(routes.wer_speakers_files)
    align_batch = _awaited(routes.align_batch)
    ctc_score_batch = _awaited(routes.ctc_score_batch)
    ctc_decode_batch = _awaited(routes.ctc_decode_batch)
    graph_align_batch = _awaited(routes.graph_align_batch)
    graph_score_batch = _awaited(routes.graph_score_batch)
    edit_distance_batch = _awaited(routes.edit_distance_batch)
    wer_batch = _awaited(routes.wer_batch)
    job = _awaited(routes.job)
    jobs = _awaited(routes.jobs)
    delete_job = _awaited(routes.delete_job)
    info = _awaited(routes.info)
    health = _awaited(routes.health)
    ready = _awaited(routes.ready)
    metrics = _awaited(routes.metrics)

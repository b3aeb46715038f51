"""The service inside a command: the same pool and routes, on a socket that only this user can open."""

import asyncio
import socket
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import httpx
import uvicorn
import uvloop

from alignd.api.app import create_app
from alignd.client import Client
from alignd.errors import StartError
from alignd.pool.layout import plan_workers
from alignd.pool.pool import Pool
from alignd.settings import Settings

_WORKER_ENTRY = "alignd.tasks.handler:create_for_command"


@contextmanager
def embedded(settings: Settings, heavy_only: bool) -> Iterator[Client]:
    """Audio goes only to heavy workers, so a command that sends nothing else starts no others."""
    started, stop = Future[None](), Future[None]()

    def run() -> None:
        try:
            uvloop.run(_serve(settings, heavy_only, listener, started, stop))
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    with tempfile.TemporaryDirectory(prefix="alignd-") as folder, socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(path := f"{folder}/s")
        except OSError as error:
            raise StartError(f"cannot make a socket in {folder} ({error}); set TMPDIR to another folder") from error
        listener.listen()
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        try:
            started.result()
            with Client("http://embedded", timeout=None, transport=httpx.HTTPTransport(uds=path)) as client:
                yield client
        finally:
            stop.set_result(None)
            thread.join()


async def _serve(
    settings: Settings, heavy_only: bool, listener: socket.socket, started: Future[None], stop: Future[None]
) -> None:
    pool = Pool([spec for spec in plan_workers(settings, _WORKER_ENTRY) if spec.heavy or not heavy_only])
    try:
        app = create_app(pool, settings.model_copy(update={"api_key": [], "jobs": False}))  # only we reach it
        server = uvicorn.Server(
            uvicorn.Config(app.asgi, lifespan="off", ws="none", log_config=None, log_level="critical")
        )
        starting, stopping = asyncio.ensure_future(pool.started()), asyncio.wrap_future(stop)
        await asyncio.wait([starting, stopping], return_when=asyncio.FIRST_COMPLETED)
        if stopping.done():
            starting.cancel()
            return
        starting.result()
        serving = asyncio.create_task(server.serve([listener]))
        started.set_result(None)
        await asyncio.shield(stopping)
        server.should_exit = server.force_exit = True
        await serving
    finally:
        await pool.close()

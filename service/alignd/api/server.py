"""Runs the pool and the HTTP server until a signal ends them."""

import asyncio
import gc
import logging
import signal
import socket

import uvloop

from alignd.errors import StartError
from alignd.pool.layout import plan_workers
from alignd.pool.pool import Pool
from alignd.settings import Settings

_log = logging.getLogger("alignd")
WORKER_ENTRY = "alignd.tasks.handler:create"
_BACKLOG = 2048


def serve(settings: Settings) -> None:
    """Raises StartError if the address is taken or a worker cannot start."""
    with _listen(settings.host, settings.port) as listener:
        uvloop.run(_run(settings, listener))


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise StartError(f"cannot listen on {host} port {port}: {cause}") from error


async def _run(settings: Settings, listener: socket.socket) -> None:
    pool = Pool(plan_workers(settings, WORKER_ENTRY))
    try:
        # These imports run while the workers do theirs.
        import uvicorn

        from alignd.api.app import create_app

        app = create_app(pool, settings.limits)
        config = uvicorn.Config(app, lifespan="off", ws="none", log_config=None, access_log=False, backlog=_BACKLOG)
        server = uvicorn.Server(config)
        # uvicorn raises a signal again once it has finished its requests, and the workers must be ended first.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        gc.freeze()

        host, port = listener.getsockname()[:2]
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        _log.info("listening on %s; starting %d workers", url, len(pool.slots))
        serving, starting = asyncio.create_task(server.serve([listener])), asyncio.create_task(pool.started())
        await asyncio.wait([serving, starting], return_when=asyncio.FIRST_COMPLETED)
        if not starting.done():
            starting.cancel()
        elif failure := starting.exception():
            server.should_exit = server.force_exit = True
            await serving
            raise failure
        else:
            _log.info("ready on %s; the API is described at %s/docs", url, url)
        await serving
    finally:
        await pool.close()

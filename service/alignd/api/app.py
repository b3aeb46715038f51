"""The ASGI application."""

import functools
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from alignd import __version__
from alignd.api import openapi
from alignd.api.endpoint import JobEndpoint
from alignd.api.gate import Gate
from alignd.api.observer import Observer, RequestMeters
from alignd.api.page import add_page
from alignd.api.routes import ROUTES
from alignd.api.status import status_routes
from alignd.api.watch import Watch
from alignd.errors import PROBLEM_TYPE, AligndError, internal_error, problem, quoted
from alignd.pool.admission import Admission
from alignd.pool.pool import Pool
from alignd.settings import Settings


def create_app(pool: Pool, settings: Settings, admission: Admission | None = None) -> ASGIApp:
    # This form serves the docs page's scripts itself, so the page works with no way out to the internet.
    app = FastAPIOffline(
        title="alignd",
        version=__version__,
        description="Forced alignment, CTC scoring and word error rate.",
        redoc_url=None,
        exception_handlers={AligndError: _on_error, HTTPException: _on_error, Exception: _on_error},
    )
    admission = admission or Admission(settings.max_queue_requests, settings.max_queue_bytes)
    watch, meters = Watch(pool, settings.stall_seconds), RequestMeters(pool.meters.registry)
    jobs = {
        route.path: JobEndpoint(
            route, pool, admission, watch, Observer(meters, route.path, settings.access_log), settings
        )
        for route in ROUTES
    }
    for path in jobs:  # the gate answers these; the router needs them only to tell 405 from 404
        app.router.add_route(path, lambda _: Response(), methods=["POST"], include_in_schema=False)
    app.include_router(status_routes(pool, admission, settings.limits))
    add_page(app)
    app.openapi = functools.cache(lambda: openapi.document(app))  # type: ignore[method-assign]
    gate = Gate(app, jobs, [key.get_secret_value() for key in settings.api_key])
    if not settings.cors_origins:
        return gate
    return CORSMiddleware(gate, settings.cors_origins, ["GET", "POST"], ["*"], expose_headers=["*"])


async def _on_error(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        detail = f"there is no route {request.method} {quoted(request.scope['path'])}; /docs lists the routes"
        return _problem(problem(error.status_code, HTTPStatus(error.status_code).name.lower(), detail), error.headers)
    known = error if isinstance(error, AligndError) else internal_error()
    return _problem(known.problem(), {"Retry-After": "1"} if known.status == 503 else None)


def _problem(body: dict[str, Any], headers: Mapping[str, str] | None) -> JSONResponse:
    return JSONResponse(body, body["status"], headers, PROBLEM_TYPE)

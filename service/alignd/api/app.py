"""The ASGI application."""

import functools
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from alignd import __version__
from alignd.api import openapi
from alignd.api.endpoint import JobEndpoint
from alignd.api.routes import ROUTES
from alignd.api.status import status_routes
from alignd.errors import PROBLEM_TYPE, AligndError, internal_error, problem, quoted
from alignd.pool.admission import Admission
from alignd.pool.pool import Pool
from alignd.schemas.service import Limits


def create_app(pool: Pool, limits: Limits) -> FastAPI:
    # This form serves the docs page's scripts itself, so the page works with no way out to the internet.
    app = FastAPIOffline(
        title="alignd",
        version=__version__,
        description="Forced alignment, CTC scoring and word error rate.",
        redoc_url=None,
        exception_handlers={AligndError: _on_error, HTTPException: _on_error, Exception: _on_error},
    )
    admission = Admission(limits.max_queue_requests, limits.max_queue_bytes)
    for route in ROUTES:
        app.router.add_route(route.path, JobEndpoint(route, pool, admission, limits), methods=["POST"])  # type: ignore[arg-type]
    app.include_router(status_routes(pool, admission, limits))
    app.router.add_route("/", lambda _: RedirectResponse("docs"), include_in_schema=False)
    app.openapi = functools.cache(lambda: openapi.document(app))  # type: ignore[method-assign]
    return app


async def _on_error(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        detail = f"there is no route {request.method} {quoted(request.scope['path'])}; /docs lists the routes"
        return _problem(problem(error.status_code, HTTPStatus(error.status_code).name.lower(), detail), error.headers)
    known = error if isinstance(error, AligndError) else internal_error()
    return _problem(known.problem(), {"Retry-After": "1"} if known.status == 503 else None)


def _problem(body: dict[str, Any], headers: Mapping[str, str] | None) -> JSONResponse:
    return JSONResponse(body, body["status"], headers, PROBLEM_TYPE)

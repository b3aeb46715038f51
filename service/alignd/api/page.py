"""The page at /, and its files."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_FOLDER = Path(__file__).parents[1] / "web"
_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'",
    "x-content-type-options": "nosniff",
    # A browser asks each time whether a file has changed, so that it never mixes two versions.
    "cache-control": "no-cache",
}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def add_page(app: Starlette) -> None:
    app.router.add_route("/", lambda _: FileResponse(_FOLDER / "index.html", headers=_HEADERS), include_in_schema=False)
    app.mount("/static", _Files(directory=_FOLDER))

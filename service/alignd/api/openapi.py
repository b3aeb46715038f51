"""The OpenAPI document. Job routes bypass FastAPI's parsing, so their bodies are described here from the schemas."""

import json
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from alignd.api.routes import ROUTES, JobRoute
from alignd.errors import PROBLEM_TYPE
from alignd.schemas.service import Problem

Json = dict[str, Any]

_FILE = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
_ERRORS = {
    400: "The body cannot be read",
    401: "The API key is missing or wrong",
    408: "The upload stalled",
    413: "The request is past a limit",
    422: "The input is not valid",
    429: "The queue is full; see Retry-After",
    503: "The server is not ready for this job",
    504: "The deadline passed",
}


def document(app: FastAPI) -> Json:
    described = get_openapi(title=app.title, version=app.version, description=app.description, routes=app.routes)
    models: list[type[BaseModel]] = [Problem, *(model for route in ROUTES for model in (route.request, route.result))]
    for model in models:
        model.model_rebuild()
    references, definitions = models_json_schema(
        [(model, "validation") for model in models], ref_template="#/components/schemas/{model}"
    )
    schemas = {model: reference for (model, _), reference in references.items()}
    described["components"]["schemas"].update(definitions["$defs"])
    described["paths"] = {route.path: {"post": _operation(route, schemas)} for route in ROUTES} | described["paths"]
    described["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    described["security"] = [{}, {"key": []}]
    return described


def _operation(route: JobRoute, schemas: dict[Any, Json]) -> Json:
    accepted: Json = {}
    if route.examples:
        examples = {title: {"summary": title, "value": value} for title, value in route.examples.items()}
        accepted["application/json"] = {"schema": schemas[route.request], "examples": examples}
    if route.file:
        accepted["multipart/form-data"] = {"schema": _form(route, route.file)}
    given: Json = {"application/json": {"schema": schemas[route.result]}}
    if route.heavy:
        given["text/event-stream"] = {"schema": {"type": "string"}}
    problem = {PROBLEM_TYPE: {"schema": schemas[Problem]}}
    errors = {str(status): {"description": text, "content": problem} for status, text in _ERRORS.items()}
    return {
        "summary": route.summary,
        **({"description": _command(route.path, route.form_example)} if route.form_example else {}),
        "operationId": route.job.replace("/", "_"),
        "tags": ["jobs"],
        "requestBody": {"required": True, "content": accepted},
        "responses": {"200": {"description": "The result", "content": given}, **errors},
    }


def _command(path: str, parts: dict[str, str]) -> str:
    """The docs page cannot fill in a file."""
    flags = "".join(f" \\\n  -F '{name}={value}'" for name, value in parts.items())
    return (
        f"For example, with `@name` in place of a text to send a file:\n\n```sh\ncurl localhost:8000{path}{flags}\n```"
    )


def _form(route: JobRoute, file: str) -> Json:
    if route.examples:
        others = {name: value for name, value in next(iter(route.examples.values())).items() if name != file}
        request = {"type": "string", "description": "The other fields, as JSON.", "examples": [json.dumps(others)]}
        fields, required = {"request": request}, ["request"]
    else:
        schema = route.request.model_json_schema()
        fields, required = (
            {name: _form_field(field) for name, field in schema["properties"].items()},
            schema.get("required", []),
        )
    files = dict.fromkeys((file, *route.more_files), _FILE)
    return {"type": "object", "properties": {**files, **fields}, "required": [file, *required]}


def _form_field(field: Json) -> Json:
    """A form has no null. Without the empty example, the docs page would send the word "string" for an option."""
    if "anyOf" not in field:
        return field
    return {**field["anyOf"][0], "description": field.get("description", ""), "example": ""}

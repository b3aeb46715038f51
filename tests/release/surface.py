"""Describes what a release promises: its HTTP routes, Python signatures, flags and settings.

To record a release, start its server, and run this file with its code on PYTHONPATH:

    python tests/release/surface.py http://localhost:8000 > tests/release/VERSION/surface.json
"""

import importlib
import inspect
import json
import re
import sys
import types
import typing
from pathlib import Path

import httpx
import typer

MODULES = ["alignd", "alignd.client", "alignd_ops"]
MODULES += [f"alignd_ops.{name}" for name in ("jit", "k2", "mmi", "nested", "ragged", "returnn")]
_PROSE = {"title", "summary", "description", "example", "examples", "tags"}
_MAKERS = {"__init__", "__new__"}


def surface(openapi):
    from alignd.settings import Settings

    routes = {
        f"{verb.upper()} {path}": each for path, verbs in openapi["paths"].items() for verb, each in verbs.items()
    }
    return {
        "routes": without_prose(routes),
        "schemas": without_prose(openapi["components"]["schemas"], keys_are_names=True),
        "security": openapi["components"]["securitySchemes"],
        "python": {name: facts for module in MODULES for name, facts in _module(module)},
        "flags": dict(_flags()),
        "settings": without_prose(Settings.model_json_schema()["properties"], keys_are_names=True),
        "variables": dict.fromkeys(_variables(), True),
    }


def without_prose(value, keys_are_names=False):
    if isinstance(value, list):
        return [without_prose(each) for each in value]
    if not isinstance(value, dict):
        return value
    kept = {key: each for key, each in value.items() if keys_are_names or key not in _PROSE}
    return {key: without_prose(each, key == "properties" and not keys_are_names) for key, each in kept.items()}


def _module(name):
    module = importlib.import_module(name)
    own = [key for key, value in vars(module).items() if getattr(value, "__module__", None) == name and key[0] != "_"]
    for key in getattr(module, "__all__", own):
        value = getattr(module, key)
        yield f"{name}.{key}", signature(value)
        if inspect.isclass(value):
            yield from (
                (f"{name}.{key}.{member}", signature(getattr(value, member, None))) for member in _members(value)
            )


def _members(kind):
    """The public and special attributes that our own classes give it, and its fields."""
    ours = [each for each in kind.__mro__ if each.__module__.startswith("alignd")]
    for each in ours:
        for name, value in {**dict.fromkeys(inspect.get_annotations(each)), **vars(each)}.items():
            is_special = name.startswith("__") and inspect.isfunction(value) and name not in _MAKERS
            if is_special or not name.startswith("_"):
                yield name


def signature(value):
    """The parameters, each as [name, kind, default, types], and the result's types. Other values have neither."""
    try:
        found = inspect.signature(value)
    except (TypeError, ValueError):
        return {}
    parameters = []
    for each in found.parameters.values():
        if typing.get_origin(each.annotation) is typing.Unpack:
            options = typing.get_type_hints(typing.get_args(each.annotation)[0])
            parameters += [[name, "KEYWORD_ONLY", "...", types_of(kind)] for name, kind in options.items()]
        elif each.name != "self":
            default = None if each.default is each.empty else re.sub(r" at 0x\w+", "", repr(each.default))
            parameters.append([each.name, each.kind.name, default, types_of(each.annotation)])
    result = {"result": types_of(found.return_annotation), "awaited": inspect.iscoroutinefunction(value)}
    return {"parameters": parameters, **result}


def types_of(annotation):
    """One name for each alternative, however deep it lies, so that a wider type has all of a narrower one's."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if isinstance(annotation, typing.ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        return sorted(annotation.split(" | "))
    if origin is typing.Literal:
        return sorted(map(repr, arguments))
    if origin is typing.Annotated:
        return types_of(arguments[0])
    if origin in (typing.Union, types.UnionType) or isinstance(annotation, list):
        return sorted({name for each in arguments or annotation for name in types_of(each)})
    if arguments:
        return sorted(f"{origin.__name__}[{at}:{name}]" for at, each in enumerate(arguments) for name in types_of(each))
    if annotation in (None, types.NoneType):
        return ["None"]
    return ["Any" if annotation is inspect.Parameter.empty else getattr(annotation, "__name__", repr(annotation))]


def _flags():
    from alignd.cli.main import app

    main = typer.main.get_command(app)
    for name, command in {"alignd": main, **{f"alignd {key}": each for key, each in main.commands.items()}}.items():
        yield name, {}
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for each in command.params:
            facts = {
                "types": types_of(each.type_descriptor.annotation),
                "values": each.nargs,
                "repeats": each.multiple,
                "required": each.required,
            }
            facts |= {"default": each.default, "variable": each.envvar}
            facts |= {"minimum": each.min, "maximum": each.max}
            for flag in [f"argument {arguments.index(each)}"] if each in arguments else each.opts + each.secondary_opts:
                yield f"{name} {flag}", {key: fact for key, fact in facts.items() if fact is not None}


def _variables():
    """Those that are read outside the server's settings."""
    folders = [Path(importlib.import_module(name).__file__).parent for name in ("alignd", "alignd_ops")]
    texts = (path.read_text() for folder in folders for path in folder.rglob("*.py"))
    return sorted({name for text in texts for name in re.findall(r'(?:get\(|envvar=)"(ALIGND_\w+)"', text)})


if __name__ == "__main__":
    sections = []
    for section, entries in surface(httpx.get(f"{sys.argv[1]}/openapi.json").json()).items():
        lines = (f"{json.dumps(name)}:{json.dumps(facts, separators=(',', ':'))}" for name, facts in entries.items())
        sections.append(f'"{section}":{{\n' + ",\n".join(lines) + "\n}")
    print("{" + ",\n".join(sections) + "}")

"""Torch ops from users' own C++ and CUDA."""

import collections
import functools
import hashlib
import inspect
import threading
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch

from alignd_ops.jit import cuda_targets, user
from alignd_ops.native import Definition

_CPP_TYPES = {
    "Tensor": "Tensor",
    "int": "int64_t",
    "SymInt": "int64_t",
    "float": "double",
    "bool": "bool",
    "str": "std::string",
}

_lock = threading.Lock()
# An op lasts only as long as its Library. These are listed under what their namespaces start with.
_libraries: dict[str, list[torch.library.Library]] = collections.defaultdict(list)


def make_op(
    schema: str,
    source: str,
    *,
    cuda_source: str | None = None,
    backward: Callable[..., Any] | None = None,
    setup_context: Callable[..., None] | None = None,
    fake: Callable[..., Any] | None = None,
    flags: Sequence[str] = (),
    cuda_flags: Sequence[str] = (),
) -> Callable[..., Any]:
    """Compiles an op, unless it is in the cache, registers it in a namespace of its own, and returns it.

    `schema` is torch's, as in "scale(Tensor x, float by=2) -> Tensor". `source` is C++ that defines a function of that
    name and those types, as in `Tensor scale(Tensor x, double by)`. So does `cuda_source`, which is compiled only if
    torch sees a GPU. `flags` go to the C++ compiler and `cuda_flags` to nvcc.

    `backward` and `setup_context` are as `torch.library.register_autograd` takes them. `fake`, which `torch.compile`
    needs, is as `torch.library.register_fake` takes it. Raises BuildError with the compiler's message.
    """
    for name, text in {"schema": schema, "source": source, "cuda_source": cuda_source or ""}.items():
        if not isinstance(text, str):
            raise TypeError(f"{name} must be a string of code, not a {type(text).__name__}")
    for name, words in {"flags": flags, "cuda_flags": cuda_flags}.items():
        if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
            raise TypeError(f"{name} must be a list of strings, not {words!r}")
    for name, function in {"backward": backward, "setup_context": setup_context, "fake": fake}.items():
        if function is not None and not callable(function):
            raise TypeError(f"{name} must be a function, not a {type(function).__name__}")
    if setup_context and not backward:
        raise ValueError("setup_context is of no use without backward")
    definition = Definition(schema.strip(), fake, backward, setup_context)
    with _lock:
        return _make(definition, source, cuda_source, tuple(flags), tuple(cuda_flags))


@functools.cache
def _make(
    definition: Definition, source: str, cuda_source: str | None, flags: tuple[str, ...], cuda_flags: tuple[str, ...]
) -> Callable[..., Any]:
    schema = _parse(definition.schema)
    signature = _signature(schema)
    if obstacle := _obstacle_to_autograd(schema):
        if definition.backward:
            raise ValueError(f"{schema.name} {obstacle}, so torch cannot give it a backward")
    elif not definition.backward:
        # Torch would only warn, and leave this op out of the gradient.
        definition = definition._replace(backward=functools.partial(_refuse_backward, schema.name))

    kernels = [user.cpu_library(signature, source, flags)]
    if cuda_source and (gpus := cuda_targets.present()):
        targets = sorted(cuda_targets.Target(*gpu) for gpu in gpus)
        kernels.append(user.cuda_library(signature, cuda_source, cuda_flags, targets))

    # torch.compile's caches and exported programs know an op by its name, so that changes just when the op does.
    library = _new_library(definition.schema, source, cuda_source, flags, cuda_flags, *map(_text, definition[1:]))
    definition.register(library)
    for kernel in kernels:
        user.register(kernel, library.ns)
    op: Callable[..., Any] = getattr(getattr(torch.ops, library.ns), schema.name).default
    if schema.is_mutable:
        count = functools.partial(_count_changes, op, schema)
        library.impl(schema.name, count, "ADInplaceOrView")  # type: ignore[no-untyped-call]
    return op


def _parse(text: str) -> torch.FunctionSchema:
    try:
        schema = torch._C.parse_schema(text)
    except (RuntimeError, IndexError) as error:
        raise ValueError(f"the schema must read like 'scale(Tensor x, float by) -> Tensor', but: {error}") from None
    if "::" in schema.name or schema.overload_name:
        raise ValueError(f"the op needs a plain name, with no namespace or overload, but its schema is {text!r}")
    if str(schema).endswith("...") or "...) ->" in str(schema):
        raise ValueError(f"the op needs a fixed number of arguments and results, but its schema is {text!r}")
    return schema


def _signature(schema: torch.FunctionSchema) -> user.Signature:
    parameters = [(_cpp_type(argument.real_type), argument.name) for argument in schema.arguments]
    if not any("Tensor" in kind for kind, _ in parameters):
        raise ValueError(f"{schema.name} must take a tensor, since that tells torch which device to run it on")
    results = [_cpp_type(result.real_type) for result in schema.returns]
    result = f"std::tuple<{', '.join(results)}>" if len(results) > 1 else "".join(results) or "void"
    return user.Signature(schema.name, result, parameters)


def _cpp_type(kind: Any) -> str:
    if isinstance(kind, torch.OptionalType):
        return f"std::optional<{_cpp_type(kind.getElementType())}>"
    if isinstance(kind, torch.ListType):
        return f"std::vector<{_cpp_type(kind.getElementType())}>"
    if (name := kind.str()) not in _CPP_TYPES:
        raise ValueError(
            f"the schema has the type {name}; choose from {', '.join(_CPP_TYPES)}, with ? or [] if need be"
        )
    return _CPP_TYPES[name]


def _obstacle_to_autograd(schema: torch.FunctionSchema) -> str | None:
    if not schema.returns:
        return "returns nothing"
    if any(argument.alias_info for argument in (*schema.arguments, *schema.returns)):
        return "changes or aliases an argument"
    if any(argument.kwarg_only and "Tensor" in str(argument.type) for argument in schema.arguments):
        return "takes a tensor by keyword only"
    return None


def _refuse_backward(name: str, *_: Any) -> NoReturn:
    raise RuntimeError(f"{name} has no gradient: give make_op a backward, or detach the op's arguments")


def _count_changes(op: Callable[..., Any], schema: torch.FunctionSchema, *args: Any, **kwargs: Any) -> Any:
    """Tells autograd which tensors the op writes to, so that it notices if it had saved one."""
    for index, argument in enumerate(schema.arguments):
        if argument.alias_info and argument.alias_info.is_write:
            value = args[index] if index < len(args) else kwargs.get(argument.name)
            tensors = value if isinstance(value, list | tuple) else [value]
            torch.autograd.graph.increment_version([tensor for tensor in tensors if tensor is not None])
    with torch._C._AutoDispatchBelowADInplaceOrView():
        return op(*args, **kwargs)


def _text(function: Callable[..., Any] | None) -> str | None:
    try:
        return inspect.getsource(function) if function else None
    except (OSError, TypeError):
        return None


def _new_library(*identity: object) -> torch.library.Library:
    stem = f"alignd_{hashlib.sha256(repr(identity).encode()).hexdigest()[:12]}"
    same = _libraries[stem]
    same.append(torch.library.Library(f"{stem}_{len(same)}", "DEF"))  # type: ignore[no-untyped-call]
    return same[-1]

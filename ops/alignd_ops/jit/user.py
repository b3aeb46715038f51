"""The libraries of users' ops: one function each, for the CPU or for CUDA."""

import ctypes
import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from alignd_ops.jit import cache, cpu, cuda, isa, toolchain
from alignd_ops.jit.cuda_targets import Target
from alignd_ops.jit.errors import BuildError
from alignd_ops.jit.sources import cache_key, source_dir, source_files

_log = logging.getLogger("alignd_ops")

# Only the end of a compiler's output is shown, so it must stop at the first error. Without its return statement, a
# function would crash.
_STRICT = ("-Wfatal-errors", "-Werror=return-type")

# The user's source is a file of its own, so that messages have its line numbers and can quote it. Torch unboxes the
# arguments by the types of `kernel`, which come from the schema.
_BINDING = """\
#include "user/binding.h"
#include "{file}"

namespace alignd::binding {{

constexpr auto function = [](auto&&... values) -> decltype(::{name}(values...)) {{ return ::{name}(values...); }};

template <class Function>
constexpr bool kMatches = requires(Function f) {{ {{ f({exact}) }} -> std::same_as<{result}>; }};
static_assert(kMatches<decltype(function)>, "the schema needs the function: {signature}");

static {result} kernel({parameters}) {{ return binding::call(function, {arguments}); }}

extern "C" __attribute__((visibility("default"))) bool alignd_register(const char* space) {{
  return add_kernel(space, "{name}", TORCH_BOX(&kernel));
}}

}}  // namespace alignd::binding
"""


class Signature(NamedTuple):
    """A function's name, and its types in C++. Each parameter is a type and a name."""

    name: str
    result: str
    parameters: list[tuple[str, str]]

    def __str__(self) -> str:
        return f"{self.result} {self.name}({', '.join(map(' '.join, self.parameters))})"


def cpu_library(signature: Signature, source: str, flags: Sequence[str]) -> Path:
    """The path of the library, which is built if need be, for the level that alignd's own kernels use."""
    # A function that is declared and never defined is an error here, as it is by default on macOS.
    defined = ["-Wl,--no-undefined"] * (sys.platform == "linux")
    all_flags = [*cpu.COMMON_FLAGS, "-O3", *_STRICT, *defined, *isa.chosen_level().flags, *cpu.extra_flags(), *flags]

    def build(folder: Path) -> Path:
        compiler, built = toolchain.find_compiler(), folder / "library.so"
        _log.info("compiling %s for the CPU; this happens once", signature.name)
        includes = [f"-I{source_dir()}", "-isystem", str(toolchain.TORCH_DIR / "include")]
        unit, libraries = _write(signature, source, folder, ".cpp"), toolchain.link_flags("torch_cpu")
        toolchain.run([*compiler, str(unit), *all_flags, *includes, *libraries, "-o", str(built)])
        return built

    return cache.get_or_build(_key(signature, source, all_flags), build)


def cuda_library(signature: Signature, source: str, flags: Sequence[str], targets: list[Target]) -> Path:
    """The same for these GPU architectures. It needs no GPU."""
    all_flags = [*(f"-Xcompiler={flag}" for flag in _STRICT), *flags]
    return cache.get_or_build(
        _key(signature, source, [*cuda.FLAGS, *all_flags, *map(str, targets)]),
        lambda folder: cuda.build(targets, folder, [_write(signature, source, folder, ".cu")], all_flags),
    )


def register(library: Path, namespace: str) -> None:
    """Makes the library's function a kernel of the op of its name in `namespace`. It can serve any number of them."""
    try:
        add_kernel = ctypes.CDLL(str(library)).alignd_register
    except OSError as error:
        raise BuildError(f"cannot load {library} ({error}). If it is damaged, delete it to build it again.") from error
    add_kernel.restype = ctypes.c_bool
    if not add_kernel(namespace.encode()):
        raise BuildError(f"torch refused the kernel in {library}")


def _key(signature: Signature, source: str, flags: Sequence[str]) -> str:
    return cache_key(f"op-{signature.name}", source_files("user/*.h"), [_BINDING, str(signature), source, *flags])


def _write(signature: Signature, source: str, folder: Path, suffix: str) -> Path:
    """Returns the file to compile."""
    own, unit = folder / f"{signature.name}{suffix}", folder / f"generated-binding{suffix}"
    types = [kind for kind, _ in signature.parameters]
    own.write_text(f"{source}\n", "utf-8")
    binding = _BINDING.format(
        file=own.name,
        name=signature.name,
        result=signature.result,
        signature=signature,
        exact=", ".join(f"Exactly<{kind}>()" for kind in types),
        parameters=", ".join(f"{kind} a{index}" for index, kind in enumerate(types)),
        arguments=", ".join(f"a{index}" for index in range(len(types))),
    )
    unit.write_text(binding, "utf-8")
    return unit

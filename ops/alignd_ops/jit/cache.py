"""The folder of built libraries. A hit only reads; a miss builds under a lock and publishes by rename."""

import errno
import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from alignd_ops.jit.errors import BuildError

_YES, _NO = ("true", "1", "yes", "on"), ("false", "0", "no", "off")

SOURCES_CHANGED = "the native sources changed while they were being compiled; try again"


def cache_dir() -> Path:
    if chosen := os.environ.get("ALIGND_CACHE_DIR"):
        return Path(os.path.expanduser(chosen)).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")).absolute() / "alignd"


def may_compile() -> bool:
    """False if ALIGND_COMPILE switches compiling off, so that only the libraries in the cache can be used."""
    given = os.environ.get("ALIGND_COMPILE", "").strip()
    if given.lower() not in (*_YES, *_NO, ""):
        raise BuildError(f"ALIGND_COMPILE is {given!r}: it must be true or false")
    return given.lower() not in _NO


def library_path(key: str) -> Path:
    return cache_dir() / f"{key}.so"


def is_intact(library: Path) -> bool:
    """Whether the library exists and matches the checksum beside it. One that was copied without that is trusted."""
    if not os.path.isfile(library):
        return False
    try:
        return library.with_suffix(".sha256").read_bytes() == _checksum(library)
    except OSError:
        return True


def get_or_build(key: str, build: Callable[[Path], Path], current_key: Callable[[], str] | None = None) -> Path:
    """The library named `key`. If it is absent or damaged, `build` makes it in the fresh folder that it is given.

    `current_key` hashes the sources again after the build, so that an edit meanwhile cannot go under the old name.
    """
    library = library_path(key)
    if is_intact(library):
        return library
    if not may_compile():
        fault = "damaged" if os.path.isfile(library) else "missing"
        raise BuildError(
            f"{library} is {fault}, and ALIGND_COMPILE switches compiling off. Build it with ALIGND_COMPILE=true (for "
            "alignd's own kernels: `alignd build --isa all`), or set ALIGND_CACHE_DIR to a folder that has it."
        )
    try:
        library.parent.mkdir(parents=True, exist_ok=True)
        # The system drops this lock when its holder dies, however that happens.
        with library.with_suffix(".lock").open("a") as lock:
            _acquire(lock.fileno())
            if not is_intact(library):
                _build_and_publish(library, build, current_key)
    except OSError as error:
        raise BuildError(
            f"cannot build in the cache folder {library.parent} ({error.strerror}). Set ALIGND_CACHE_DIR to a "
            "writable folder, or to one that `alignd build` has filled."
        ) from error
    return library


def _acquire(descriptor: int) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError as error:
        raise OSError(errno.ENOLCK, "its file system has no locks") from error


def _checksum(library: Path) -> bytes:
    with library.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()


def _build_and_publish(library: Path, build: Callable[[Path], Path], current_key: Callable[[], str] | None) -> None:
    prefix = f"{library.stem}.building-"
    for abandoned in library.parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=library.parent, ignore_cleanup_errors=True) as folder:
        built = build(Path(folder))
        if current_key and library_path(current_key()) != library:
            raise BuildError(SOURCES_CHANGED)
        checksum = built.with_suffix(".sha256")
        checksum.write_bytes(_checksum(built))
        # The checksum goes first, so that the library is never there without it.
        for draft, published in [(checksum, library.with_suffix(".sha256")), (built, library)]:
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(published)

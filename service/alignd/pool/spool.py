"""Files in which the front process holds bodies for its workers."""

import os
import sys
import tempfile
from pathlib import Path
from typing import IO


def temporary_file(folder: Path | None = None) -> IO[bytes]:
    """On Linux it has no name, so that nothing is left even if the server is killed. In a `folder` it has one."""
    if sys.platform == "linux" and folder is None:
        return tempfile.TemporaryFile()
    return tempfile.NamedTemporaryFile(prefix="alignd-", dir=folder)


def path_of(file: IO[bytes]) -> str:
    """By which a worker can open it."""
    return file.name if isinstance(file.name, str) else f"/proc/{os.getpid()}/fd/{file.fileno()}"

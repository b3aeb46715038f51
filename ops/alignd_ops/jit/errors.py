"""The error of the JIT."""


class BuildError(RuntimeError):
    """A native library could not be built or loaded. The message says what to do."""

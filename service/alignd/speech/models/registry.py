"""The models that a server was started with."""

import logging
import re
from typing import Any

from alignd.device import Device
from alignd.errors import Invalid, StartError, Unavailable, quoted
from alignd.settings import DEFAULT_MODEL
from alignd.speech.models.ctc import CtcModel

_log = logging.getLogger("alignd.model")
_PATH_OR_URL = re.compile(r"\w+://\S+|(?<![\w.-])/[^\s'\"]+")


class Models:
    def __init__(self, names: list[str] | None, device: Device, precision: str) -> None:
        """None asks for the default model, whose failure is kept to tell callers. Any other's stops the start."""
        self._loaded: dict[str, CtcModel] = {}
        self._failure: str | None = None
        for name in [DEFAULT_MODEL] if names is None else names:
            try:
                self._loaded[name] = CtcModel(name, device, precision)
            except Exception as error:
                cause = (str(error).strip() or type(error).__name__).splitlines()[0]
                if names is not None:
                    raise StartError(f"cannot load the model {name}: {cause}") from error
                _log.warning("cannot load %s, so audio will not be aligned: %s", name, cause)
                self._failure = _PATH_OR_URL.sub("…", cause)

    def get(self, name: str | None) -> CtcModel:
        if self._failure:
            raise Unavailable("model_unavailable", f"the model {DEFAULT_MODEL} could not be loaded: {self._failure}")
        if not self._loaded:
            raise Unavailable("model_unavailable", "the server was started with --model none")
        if name is None:
            return next(iter(self._loaded.values()))
        if name not in self._loaded:
            raise Invalid(
                "unknown_model", f"the server has no model {quoted(name)}; /v1/info lists its models", "model"
            )
        return self._loaded[name]

    def describe(self) -> list[dict[str, Any]]:
        if self._failure:
            return [{"name": DEFAULT_MODEL, "state": "failed", "detail": self._failure}]
        return [
            {
                "name": name,
                "state": "ready",
                "sample_rate": model.rate,
                "frame_seconds": model.frame_seconds,
                "dtype": str(model.dtype).removeprefix("torch."),
            }
            for name, model in self._loaded.items()
        ]

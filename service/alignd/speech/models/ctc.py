"""A Hugging Face CTC model, kept warm."""

import ctypes
import logging
import os
import platform
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from alignd.device import Device
from alignd.settings import DEFAULT_MODEL
from alignd.speech.audio.decoding import Samples
from alignd.speech.models.boundary_network import Calibration
from alignd.speech.models.protocol import Units
from alignd.speech.text.vocabulary import Vocabulary
from alignd_ops.jit.isa import host_features
from alignd_ops.native import is_out_of_memory

_log = logging.getLogger("alignd.model")
# A whole number of frames at every usual frame rate.
_PROBE_SECONDS = 0.48
_SHORTEST_SECONDS = 0.1
_GPU_WINDOWS = 8
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class CtcModel:
    def __init__(self, name: str, device: Device, precision: str = "auto") -> None:
        """`name` is a folder, or a model on the Hub. Only safetensors are read, and no code of the model's own."""
        self.name, self.device = name, device
        self.dtype = _fastest_dtype(device) if precision == "auto" else getattr(torch, precision)
        self.windows_at_once = 1 if device.name == "cpu" else _GPU_WINDOWS
        self._features, tokenizer, network = _load(name)
        self._network = network.to(device.name, self.dtype)
        if device.name == "cpu":
            _keep_freed_memory()
        config = self._network.config
        self.rate: int = self._features.sampling_rate
        self.fewest_samples = _receptive_field(config) or round(_SHORTEST_SECONDS * self.rate)
        probe = np.random.default_rng(0).standard_normal(round(_PROBE_SECONDS * self.rate), np.float32)
        (short,), (long,) = self.emissions([probe]), self.emissions([np.tile(probe, 2)])
        self.stride, rest = divmod(len(probe), len(long) - len(short))
        if rest or not long.isfinite().all():
            raise ValueError("it does not give finite scores at a steady frame rate")
        self.classes = long.shape[1]
        tokens = {token: index for token, index in tokenizer.get_vocab().items() if index < self.classes}
        blank = tokenizer.pad_token_id if config.pad_token_id is None else config.pad_token_id
        self.vocabulary = Vocabulary(tokens, blank)
        self.units: Units = "pieces" if self.vocabulary.delimiter is None else "letters"
        self.batch_samples = self.windows_at_once * 20 * self.rate
        self.calibration = Calibration(self.vocabulary, self.frame_seconds)

    def for_language(self, tag: str | None) -> "CtcModel":
        """The model to use for this language."""
        return self

    @property
    def frame_seconds(self) -> float:
        return self.stride / self.rate

    def covers(self, language: str | None) -> bool:
        """Models do not say which languages they have, so this is false only of the default one."""
        return self.name != DEFAULT_MODEL or (language or "en").lower().startswith("en")

    def emissions(self, clips: Sequence[Samples]) -> list[torch.Tensor]:
        """Each clip's logits, frames × classes. Only clips of equal length go together, since padding changes them."""
        if len({len(clip) for clip in clips}) != 1:
            return [self.emissions([clip])[0] for clip in clips]
        inputs = self._features(list(clips), sampling_rate=self.rate, return_tensors="pt")
        try:
            with torch.no_grad():
                return list(self._network(**inputs.to(self.device.name, self.dtype)).logits)
        except RuntimeError as error:
            if len(clips) == 1 or not is_out_of_memory(error):
                raise
        return self.emissions(clips[: len(clips) // 2]) + self.emissions(clips[len(clips) // 2 :])


def _keep_freed_memory() -> None:
    """A window's activations are over 100 MB each, and glibc would map and zero them afresh for every layer."""
    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        if library.mallopt(_M_MMAP_THRESHOLD, 160 << 20):
            library.mallopt(_M_TRIM_THRESHOLD, 640 << 20)


def _fastest_dtype(device: Device) -> torch.dtype:
    if device.name != "cpu":
        return torch.float16
    # Where bfloat16 is only emulated, it is slower than float32.
    return torch.bfloat16 if host_features() & {"avx512_bf16", "amx_bf16"} else torch.float32


def _load(name: str) -> tuple[Any, Any, Any]:
    # Else a model that lacks safetensors makes transformers ask a web service to convert it.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    if os.path.isdir(name):
        return _read(name, local=True)
    if name.startswith(("/", ".", "~")):
        raise FileNotFoundError("there is no such folder")
    try:
        return _read(name, local=True)
    except Exception:  # a model that is only partly cached fails in many ways
        _log.info("downloading %s; this happens once", name)
        return _read(name, local=False)


def _read(name: str, local: bool) -> tuple[Any, Any, Any]:
    import transformers  # takes seconds, and most workers have no model

    library: Any = transformers
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    options = {"local_files_only": local, "trust_remote_code": False}
    network, report = library.AutoModelForCTC.from_pretrained(
        name, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **options
    )
    # That embedding is used only in training.
    if missing := sorted(key for key in report["missing_keys"] if not key.endswith("masked_spec_embed")):
        raise ValueError(f"it is not a trained CTC model: its weights lack {', '.join(missing[:3])}")
    features = library.AutoFeatureExtractor.from_pretrained(name, **options)
    return features, library.AutoTokenizer.from_pretrained(name, **options), network.eval()


def _receptive_field(config: Any) -> int | None:
    """The samples that one frame needs, for models that start with convolutions on the waveform."""
    if not hasattr(config, "conv_kernel"):
        return None
    samples = getattr(config, "squeeze_factor", 1)
    for kernel, stride in zip(reversed(config.conv_kernel), reversed(config.conv_stride), strict=True):
        samples = (samples - 1) * stride + kernel
    return int(samples)

"""Which GPUs get workers. The driver is asked directly, since the front process has no torch."""

import ctypes
import os

from alignd.errors import StartError


def chosen_gpus(device: str) -> list[str]:
    """`device` is the setting: auto, cpu, cuda, or a list such as cuda:0,cuda:2."""
    if device == "cpu":
        return []
    visible = [f"cuda:{index}" for index in range(count_gpus())]
    if device == "auto":
        return visible
    chosen = visible if device == "cuda" else device.split(",")
    if not chosen or not set(chosen) <= set(visible):
        mask = os.environ.get("CUDA_VISIBLE_DEVICES")
        hint = "" if mask is None else f" (CUDA_VISIBLE_DEVICES is {mask!r})"
        raise StartError(f"--device is {device}, but the visible GPUs are {', '.join(visible) or 'none'}{hint}")
    return chosen


def count_gpus() -> int:
    """The driver itself applies CUDA_VISIBLE_DEVICES, and numbers what is left from 0."""
    if os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1"):
        return 0
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value

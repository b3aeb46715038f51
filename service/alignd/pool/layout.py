"""Which workers a server has."""

from alignd.pool.cpus import usable_cpus
from alignd.pool.gpus import chosen_gpus
from alignd.pool.slot import WorkerSpec
from alignd.settings import Settings

# One front process cannot keep more quick workers busy than this, and each holds its own torch.
_MOST_QUICK_WORKERS = 8


def plan_workers(settings: Settings, entry: str) -> list[WorkerSpec]:
    cpus = usable_cpus()
    config = settings.model_dump(mode="json")
    count = settings.workers or min(cpus, _MOST_QUICK_WORKERS)
    gpus, is_auto = chosen_gpus(settings.device), settings.device == "auto"
    quick = [
        WorkerSpec(entry, False, device, 1, config, *_patience(settings, False), is_auto)
        for device in ["cpu"] * count + gpus
    ]
    devices = (gpus or ["cpu"]) * settings.heavy_workers
    threads = max(cpus // len(devices), 1)
    return quick + [
        WorkerSpec(entry, True, device, threads, config, *_patience(settings, True), is_auto) for device in devices
    ]


def _patience(settings: Settings, heavy: bool) -> tuple[float, float]:
    return settings.heavy_stuck_seconds if heavy else settings.stuck_seconds, settings.stuck_seconds

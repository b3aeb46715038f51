"""Which workers a server has."""

from alignd.pool.cpus import usable_cpus
from alignd.pool.slot import WorkerSpec
from alignd.settings import Settings

# One front process cannot keep more quick workers busy than this, and each holds its own torch.
_MOST_QUICK_WORKERS = 8


def plan_workers(settings: Settings, entry: str) -> list[WorkerSpec]:
    cpus = usable_cpus()
    config = settings.model_dump(mode="json")
    quick = [WorkerSpec(entry, False, 1, config)] * (settings.workers or min(cpus, _MOST_QUICK_WORKERS))
    return [*quick, WorkerSpec(entry, True, cpus, config)]

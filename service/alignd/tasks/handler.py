"""A worker's entry point: it loads the kernels and models, and sends each request to its job."""

from collections.abc import Sequence
from typing import Any

from alignd.device import Device, open_device
from alignd.pool.work import Defer, Reply, Steps, Work
from alignd.schemas.service import Limits
from alignd.settings import Settings
from alignd.tasks import align, decode, edit_distance, graph, score, wer, wer_compare, wer_files, wer_speakers
from alignd.tasks.batching import BatchJob, as_error, run_in_turns, run_together
from alignd.tasks.warm_up import check_known_answers

_HOST_JOBS: dict[str, BatchJob[Any]] = {
    "edit-distance": edit_distance.JOB,
    "wer": wer.JOB,
    "wer/compare": wer_compare.JOB,
    "wer/files": wer_files.JOB,
    "wer/speakers": wer_speakers.JOB,
    "wer/speakers/files": wer_speakers.FILES_JOB,
}


class QuickHandler:
    def __init__(self, limits: Limits, device: Device) -> None:
        self._limits, self._device = limits, device
        self._jobs = {
            **_HOST_JOBS,
            "align": align.job(device),
            "ctc/score": score.job(device),
            "ctc/decode": decode.job(device),
            "graph/align": graph.job(device, graph.prepare_align),
            "graph/score": graph.job(device, graph.prepare_score),
        }

    def describe(self) -> dict[str, Any]:
        return self._device.describe()

    def run_batch(self, batch: Sequence[Work]) -> list[Reply | Defer]:
        by_job: dict[str, list[int]] = {}
        for index, work in enumerate(batch):
            by_job.setdefault(work.job.removesuffix("/batch"), []).append(index)
        outcomes: dict[int, Reply | Defer] = {}
        for name, indices in by_job.items():
            outcomes.update(
                zip(indices, run_together(self._jobs[name], [batch[i] for i in indices], self._limits), strict=True)
            )
        return [outcomes[index] for index in range(len(batch))]

    def run_steps(self, work: Work) -> Steps:
        try:
            return (yield from self._steps(work))
        except Exception as error:
            return Reply.of_error(as_error(error))

    def _steps(self, work: Work) -> Steps:
        return run_in_turns(self._jobs[work.job.removesuffix("/batch")], work, self._limits)


class HeavyHandler(QuickHandler):
    """It imports what audio needs, which quick workers are spared."""

    def __init__(self, settings: Settings, device: Device) -> None:
        from alignd.speech.models.registry import Models

        super().__init__(settings.limits, device)
        self._models = Models(settings.model, device, settings.precision)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "models": self._models.describe()}

    def _steps(self, work: Work) -> Steps:
        from alignd.tasks import audio

        return (
            audio.run(work, self._models, self._limits)
            if work.job in ("align/audio", "forced-alignment")
            else super()._steps(work)
        )


def create(heavy: bool, device_name: str, config: dict[str, Any]) -> QuickHandler:
    settings = Settings(**config)
    device = open_device(device_name, required=settings.device != "auto")
    check_known_answers(QuickHandler(Limits(), device))  # whatever limits the operator set
    return HeavyHandler(settings, device) if heavy else QuickHandler(settings.limits, device)

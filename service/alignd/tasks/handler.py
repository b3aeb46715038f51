"""A worker's entry point: it loads the kernels and models, and sends each request to its job."""

from collections.abc import Sequence
from typing import Any

from alignd.errors import StartError
from alignd.pool.work import Defer, Reply, Steps, Work
from alignd.schemas.service import Limits
from alignd.settings import Settings
from alignd.tasks import align, score, wer
from alignd.tasks.batching import BatchJob, as_error, run_in_turns, run_together
from alignd.tasks.warm_up import check_known_answers
from alignd_ops import jit

_JOBS: dict[str, BatchJob[Any]] = {"align": align.JOB, "ctc/score": score.JOB, "wer": wer.JOB}


class QuickHandler:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        try:
            self._kernels = jit.load()
        except jit.BuildError as error:
            raise StartError(str(error)) from error

    def describe(self) -> dict[str, Any]:
        return {"device": "cpu", "kernels": self._kernels}

    def run_batch(self, batch: Sequence[Work]) -> list[Reply | Defer]:
        by_job: dict[str, list[int]] = {}
        for index, work in enumerate(batch):
            by_job.setdefault(work.job.removesuffix("/batch"), []).append(index)
        outcomes: dict[int, Reply | Defer] = {}
        for name, indices in by_job.items():
            outcomes.update(
                zip(indices, run_together(_JOBS[name], [batch[i] for i in indices], self._limits), strict=True)
            )
        return [outcomes[index] for index in range(len(batch))]

    def run_steps(self, work: Work) -> Steps:
        try:
            return (yield from self._steps(work))
        except Exception as error:
            return Reply.of_error(as_error(error))

    def _steps(self, work: Work) -> Steps:
        return run_in_turns(_JOBS[work.job.removesuffix("/batch")], work, self._limits)


class HeavyHandler(QuickHandler):
    """It imports what audio needs, which quick workers are spared."""

    def __init__(self, limits: Limits, model_names: list[str] | None) -> None:
        from alignd.speech.models import Models

        super().__init__(limits)
        self._models = Models(model_names)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "models": self._models.describe()}

    def _steps(self, work: Work) -> Steps:
        from alignd.tasks import audio

        return audio.run(work, self._models, self._limits) if work.job == "align/audio" else super()._steps(work)


def create(heavy: bool, config: dict[str, Any]) -> QuickHandler:
    settings = Settings(**config)
    check_known_answers(QuickHandler(Limits()))  # whatever limits the operator set
    return HeavyHandler(settings.limits, settings.model) if heavy else QuickHandler(settings.limits)

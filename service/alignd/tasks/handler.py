"""A worker's entry point: it loads the kernels and models, and sends each request to its job."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from alignd.background import Task, note_long, raise_if_stopped
from alignd.cost import MOST_HEAVY_JOBS, SHORT, Cost
from alignd.device import Device, open_device, use_threads
from alignd.pool.work import AUDIO_JOBS, Defer, Reply, Report, Work
from alignd.schemas.service import Limits
from alignd.settings import Settings
from alignd.tasks import align, decode, edit_distance, export, graph, score, wer, wer_compare, wer_files, wer_speakers
from alignd.tasks.batching import BatchJob, as_error, run_in_slices, run_together
from alignd.tasks.warm_up import check_known_answers

# Jobs that are not audio gain nothing from company. Long and medium ones cannot take all of these threads.
_MOST_OTHER_JOBS = 24
_HOST_JOBS: dict[str, BatchJob[Any]] = {
    "align/export": export.JOB,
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


class HeavyHandler(QuickHandler):
    """Runs each job on a thread of its own. It imports what audio needs, which quick workers are spared."""

    def __init__(self, settings: Settings, device: Device) -> None:
        from alignd.speech.aligner import Aligner
        from alignd.speech.models.registry import Models

        super().__init__(settings.limits, device)
        self.aligner = Aligner(Models(settings.model, device, settings.precision))
        self._batch_sizes: deque[int] = deque()
        self._taking = threading.Lock()
        self.aligner.models.runner.on_call = self._batch_sizes.append
        # Audio jobs leave the cores to the runner, and the others use them all. A thread keeps its setting.
        self._audio_threads = ThreadPoolExecutor(MOST_HEAVY_JOBS, "alignd-audio", use_threads, (1,))
        self._other_threads = ThreadPoolExecutor(_MOST_OTHER_JOBS, "alignd-job")

    def describe(self) -> dict[str, Any]:
        models = self.aligner.models
        return {**super().describe(), "models": models.describe(), "phone_model": models.describe_phone_model()}

    def start(self, work: Work, report: Report) -> Task[Reply]:
        from alignd.tasks import audio, wav

        def noting(done: float, total: float, cost: Cost) -> None:
            if cost.kind != SHORT:
                note_long()
            report(done, total, cost)

        def hearing(done: float, total: float) -> None:
            noting(done, total, Cost.of_audio(total))

        if work.job == "audio/wav":
            return Task(self._audio_threads, partial(_reply_of, wav.run, work, self._limits, hearing), work.owner)
        if work.job in AUDIO_JOBS:
            return Task(self._audio_threads, partial(_reply_of, audio.run, work, self.aligner, hearing), work.owner)
        job = self._jobs[work.job.removesuffix("/batch")]
        return Task(self._other_threads, partial(_reply_of, run_in_slices, job, work, self._limits, noting), work.owner)

    def take_batch_sizes(self) -> list[int]:
        with self._taking:
            return [self._batch_sizes.popleft() for _ in range(len(self._batch_sizes))]


def _reply_of(run: Callable[..., Reply], *arguments: Any) -> Reply:
    try:
        try:
            return run(*arguments)
        except RuntimeError:  # as an op raises when it is stopped
            raise_if_stopped()
            raise
    except Exception as error:
        return Reply.of_error(as_error(error))


def create(heavy: bool, device_name: str, config: dict[str, Any]) -> QuickHandler:
    """A server's worker, which is ready only once its models are loaded."""
    handler = create_for_command(heavy, device_name, config)
    if isinstance(handler, HeavyHandler):
        handler.aligner.models.load_all()
    return handler


def create_for_command(heavy: bool, device_name: str, config: dict[str, Any]) -> QuickHandler:
    """A command's worker, which loads a model when a request first needs it."""
    settings = Settings(**config)
    device = open_device(device_name, required=settings.device != "auto")
    check_known_answers(QuickHandler(Limits(), device))  # whatever limits the operator set
    return HeavyHandler(settings, device) if heavy else QuickHandler(settings.limits, device)

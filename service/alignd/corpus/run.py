"""A whole run: from the listed items and the servers to the report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from alignd.client import ApiError, Client
from alignd.corpus.exports import EXPORTS, Listing
from alignd.corpus.item import Shard
from alignd.corpus.job import Job, Outcome, Recipe
from alignd.corpus.ledger import Ledger
from alignd.corpus.schedule import spread
from alignd.corpus.store import Store
from alignd.errors import StartError, quoted

# Enough short items to fill a worker's model calls, while others are being sent, decoded or written.
_REQUESTS_PER_WORKER = 16


class Backends(NamedTuple):
    clients: list[Client]  # one entry for each request at a time
    model: str
    version: str


@dataclass
class Summary:
    report: str
    clips_manifest: str | None = None
    items: int = 0
    ok: int = 0
    doubtful: int = 0
    failed: int = 0
    already_done: int = 0
    audio_seconds: float = 0.0
    clips: int = 0

    def add(self, outcome: Outcome) -> None:
        status = outcome.row["status"]
        self.items += 1
        self.ok += status == "ok"
        self.doubtful += status == "doubtful"
        self.failed += status == "failed"
        self.already_done += outcome.was_finished
        self.audio_seconds = round(self.audio_seconds + outcome.row.get("duration", 0), 6)
        self.clips += len(outcome.clips)


def gather(servers: dict[str, Client], model: str | None, jobs: int | None) -> Backends:
    """All the servers must have the model, which is by default the first one's first."""
    clients, versions = [], []
    for name, client in servers.items():
        info = client.info()
        if not info.models and any(worker.state == "starting" for worker in info.workers):
            client.ready()
            info = client.info()
        models = [each.name for each in info.models if each.state == "ready"]
        models += [info.phone_model.name] if info.phone_model and info.phone_model.name not in models else []
        if not models:
            cause = next((f": {each.detail}" for each in info.models), "")
            raise StartError(f"{name} has no model to align audio with{cause}")
        if (model := model or models[0]) not in models:
            raise StartError(f"{name} has no model {quoted(model)}; it has {', '.join(models)}")
        clients += [client] * (jobs or _REQUESTS_PER_WORKER * sum(worker.lane == "heavy" for worker in info.workers))
        versions.append(info.version)
    return Backends(clients, model or "", max(versions))


def run(
    ledger: Ledger,
    store: Store,
    shard: Shard,
    recipe: Recipe,
    clients: Sequence[Client],
    on_outcome: Callable[[Outcome], None],
    on_outage: Callable[[ApiError], None],
) -> Summary:
    job, summary = Job(recipe, store), Summary(str(store.folder / f"report{shard.suffix}.jsonl"))
    for outcome in spread(ledger.items(), [partial(job.run, client=client) for client in clients], on_outage):
        ledger.record(outcome.row, outcome.clips)
        summary.add(outcome)
        on_outcome(outcome)
    if recipe.clips:
        rows = ({key: value for key, value in clip.items() if key != "for_exports"} for clip in ledger.clips())
        store.write_lines(name := f"clips{shard.suffix}.jsonl", rows)
        for export in recipe.clipping.exports:
            EXPORTS[export](Listing(ledger.clips, store, shard.suffix, recipe.clipping.hop_length or 1))
        summary.clips_manifest = str(store.folder / name)
    store.write_lines(f"report{shard.suffix}.jsonl", ledger.ranked())
    return summary

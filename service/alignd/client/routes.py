"""Each route, as a function from its arguments to a call. The clients make these their methods."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar, Unpack, cast
from urllib.parse import quote, urlencode

from pydantic import BaseModel

from alignd.arrays import Array, as_base64, as_safetensors, is_array
from alignd.client import options as opt
from alignd.client.exchange import Call
from alignd.inputs import (
    AudioOptions,
    File,
    OnProgress,
    audio_file,
    form_fields,
    is_file,
    named_file,
    option_files,
    transcript_file,
)
from alignd.schemas.align import AlignResult
from alignd.schemas.audio import AudioResult, ElevenLabsResult, ExportResult
from alignd.schemas.decode import DecodeResult
from alignd.schemas.edit_distance import EditDistanceResult
from alignd.schemas.graph import GraphAlignResult, GraphScoreResult
from alignd.schemas.jobs import Job, JobPage
from alignd.schemas.score import ScoreResult
from alignd.schemas.service import BatchResult, FailedItem, Health, Info
from alignd.schemas.wer import WerResult
from alignd.schemas.wer_compare import CompareResult
from alignd.schemas.wer_files import FilesResult
from alignd.schemas.wer_speakers import SpeakerFilesResult, SpeakersResult

M = TypeVar("M", bound=BaseModel)

Emissions = Array | Sequence[Sequence[float]] | File
Labels = Sequence[int] | Array
Edges = Sequence[Sequence[float]] | Array
Texts = str | Sequence[str] | Mapping[str, str]
Groups = Sequence[str] | Mapping[str, str]
Speakers = Mapping[str, str | Sequence[str]] | Sequence[Mapping[str, Any]]
Items = Iterable[Mapping[str, Any]]


def align_audio(
    audio: File | Array,
    text: File,
    *,
    sample_rate: int | None = None,
    progress: OnProgress | None = None,
    **options: Unpack[AudioOptions],
) -> Call[AudioResult]:
    """Times a transcript's words. A `str` as `text` is the transcript itself; a `Path` names its file.

    An array of samples needs `sample_rate`. `progress` is called with the seconds done and their total.
    """
    files = {"audio": audio_file(audio, sample_rate), "text": transcript_file(text), **option_files(options)}
    return Call("v1/align/audio", AudioResult.model_validate_json, None, files, form_fields(options), progress, True)


def forced_alignment(
    audio: File | Array,
    text: File,
    *,
    sample_rate: int | None = None,
    progress: OnProgress | None = None,
    spacing: bool = False,
) -> Call[ElevenLabsResult]:
    """As `align_audio`, in ElevenLabs' shape."""
    files = {"file": audio_file(audio, sample_rate), "text": transcript_file(text)}
    fields = {"spacing": "true"} if spacing else {}
    return Call("v1/forced-alignment", ElevenLabsResult.model_validate_json, None, files, fields, progress, True)


def align_export(result: AudioResult | File, text: File, **options: Unpack[AudioOptions]) -> Call[ExportResult]:
    """Writes the formats in `include` from a result, which may have been corrected, and the arguments that gave it."""
    kept = result.model_dump_json(exclude_unset=True).encode() if isinstance(result, AudioResult) else result
    files = {"result": named_file(kept, "audio"), "text": transcript_file(text), **option_files(options)}
    return Call("v1/align/export", ExportResult.model_validate_json, None, files, form_fields(options))


def audio_wav(audio: File, *, channel: int | None = None, track: int | None = None) -> Call[bytes]:
    """A recording as the aligner hears it, on the same time axis: a 16-bit mono WAV file at 16 kHz."""
    fields = form_fields({"channel": channel, "track": track})
    return Call("v1/audio/wav", bytes, None, {"audio": named_file(audio)}, fields)


def align(
    emissions: Emissions, targets: Labels | None = None, **options: Unpack[opt.AlignOptions]
) -> Call[AlignResult]:
    """The best path of `targets`, or of `text` with `vocabulary`, through frames × classes emissions."""
    return _with_emissions("align", AlignResult, emissions, {"targets": targets, **options})


def ctc_score(
    emissions: Emissions, targets: Labels | None = None, **options: Unpack[opt.ScoreOptions]
) -> Call[ScoreResult]:
    """The log-likelihood of a target, or of each of `candidates`."""
    return _with_emissions("ctc/score", ScoreResult, emissions, {"targets": targets, **options})


def ctc_decode(emissions: Emissions, **options: Unpack[opt.DecodeOptions]) -> Call[DecodeResult]:
    """What the emissions spell: greedily, or with `beam_size` the `nbest` of a beam search."""
    return _with_emissions("ctc/decode", DecodeResult, emissions, options)


def graph_align(
    emissions: Emissions, edges: Edges, *, end_state: int, **options: Unpack[opt.GraphOptions]
) -> Call[GraphAlignResult]:
    """The best path through an automaton. An edge is (source state, destination state, class[, log-score])."""
    body = {"edges": edges, "end_state": end_state, **options}
    return _with_emissions("graph/align", GraphAlignResult, emissions, body)


def graph_score(
    emissions: Emissions, edges: Edges, *, end_state: int, **options: Unpack[opt.GraphScoreOptions]
) -> Call[GraphScoreResult]:
    """The log of the sum over all paths through an automaton, given as for `graph_align`."""
    body = {"edges": edges, "end_state": end_state, **options}
    return _with_emissions("graph/score", GraphScoreResult, emissions, body)


def edit_distance(a: Labels, b: Labels, **options: Unpack[opt.EditDistanceOptions]) -> Call[EditDistanceResult]:
    """The Levenshtein distance of two sequences of integers."""
    return _post("edit-distance", EditDistanceResult, {"a": a, "b": b, **options})


def wer(
    reference: Texts, hypothesis: Texts, *, groups: Groups | None = None, **options: Unpack[opt.WerOptions]
) -> Call[WerResult]:
    """The error rate of two strings, two lists paired by position, or two maps paired by id."""
    return _post("wer", WerResult, {"reference": reference, "hypothesis": hypothesis, "groups": groups, **options})


def wer_files(
    reference: File, hypothesis: File | None = None, *, groups: File | None = None, **options: Unpack[opt.FilesOptions]
) -> Call[FilesResult]:
    """The error rate of two files, or of one that has a column for each side."""
    given = {"reference": reference, "hypothesis": hypothesis, "groups": groups}
    files = {part: named_file(file) for part, file in given.items() if file is not None}
    return Call("v1/wer/files", FilesResult.model_validate_json, None, files, form_fields(options))


def wer_compare(
    reference: Texts, systems: Mapping[str, Texts], *, groups: Groups | None = None, **options: Unpack[opt.WerOptions]
) -> Call[CompareResult]:
    """Each system's error rate, and a paired test of each difference."""
    body = {"reference": reference, "systems": systems, "groups": groups, **options}
    return _post("wer/compare", CompareResult, body)


def wer_speakers(
    reference: Speakers, hypothesis: Speakers, **options: Unpack[opt.SpeakerOptions]
) -> Call[SpeakersResult]:
    """cpWER, or another `metric`, of two speaker → text maps or of two lists of segments."""
    return _post("wer/speakers", SpeakersResult, {"reference": reference, "hypothesis": hypothesis, **options})


def wer_speakers_files(
    reference: File, hypothesis: File, **options: Unpack[opt.SpeakerOptions]
) -> Call[SpeakerFilesResult]:
    """The same of two STM, CTM or SegLST files."""
    files = {"reference": named_file(reference), "hypothesis": named_file(hypothesis)}
    return Call("v1/wer/speakers/files", SpeakerFilesResult.model_validate_json, None, files, form_fields(options))


def align_batch(items: Items) -> Call[list[AlignResult | FailedItem]]:
    """Each item holds the arguments of `align`, by name. One that fails comes back as a `FailedItem`."""
    return _batch("align", AlignResult, items)


def ctc_score_batch(items: Items) -> Call[list[ScoreResult | FailedItem]]:
    """Each item holds the arguments of `ctc_score`, by name. One that fails comes back as a `FailedItem`."""
    return _batch("ctc/score", ScoreResult, items)


def ctc_decode_batch(items: Items) -> Call[list[DecodeResult | FailedItem]]:
    """Each item holds the arguments of `ctc_decode`, by name. One that fails comes back as a `FailedItem`."""
    return _batch("ctc/decode", DecodeResult, items)


def graph_align_batch(items: Items) -> Call[list[GraphAlignResult | FailedItem]]:
    """Each item holds the arguments of `graph_align`, by name. One that fails comes back as a `FailedItem`."""
    return _batch("graph/align", GraphAlignResult, items)


def graph_score_batch(items: Items) -> Call[list[GraphScoreResult | FailedItem]]:
    """Each item holds the arguments of `graph_score`, by name. One that fails comes back as a `FailedItem`."""
    return _batch("graph/score", GraphScoreResult, items)


def edit_distance_batch(items: Items) -> Call[list[EditDistanceResult | FailedItem]]:
    """Each item holds the arguments of `edit_distance`, by name. One that fails comes back as a `FailedItem`."""
    return _batch("edit-distance", EditDistanceResult, items)


def wer_batch(items: Items) -> Call[list[WerResult | FailedItem]]:
    """Each item holds the arguments of `wer`, by name. One that fails comes back as a `FailedItem`."""
    return _batch("wer", WerResult, items)


def job(id: str, *, wait: float = 0) -> Call[Job]:
    """A stored job's state, once it has ended or `wait` seconds have passed."""
    return Call(f"v1/jobs/{quote(id, safe='')}?wait={wait:f}", Job.model_validate_json)


def jobs(*, limit: int = 100, after: str | None = None) -> Call[JobPage]:
    """This key's stored jobs, newest first. `after` is the `next` of the page before."""
    return Call(
        "v1/jobs?" + urlencode({"limit": limit} | ({"after": after} if after else {})), JobPage.model_validate_json
    )


def delete_job(id: str) -> Call[Job]:
    """Cancels a stored job, and deletes its files."""
    return Call(f"v1/jobs/{quote(id, safe='')}", Job.model_validate_json, method="DELETE")


def info() -> Call[Info]:
    """The server's version, limits, models and workers."""
    return Call("v1/info", Info.model_validate_json)


def health() -> Call[Health]:
    """Returns if the server is alive."""
    return Call("healthz", Health.model_validate_json)


def ready() -> Call[Health]:
    """Returns once the server has warm workers, waiting for as long as the retries last."""
    return Call("readyz", Health.model_validate_json)


def metrics() -> Call[str]:
    """In Prometheus' text format."""
    return Call("metrics", bytes.decode)


def _post(job: str, result: type[M], body: Mapping[str, Any]) -> Call[M]:
    return Call(f"v1/{job}", result.model_validate_json, _json(body).encode())


def _with_emissions(job: str, result: type[M], emissions: Any, rest: Mapping[str, Any]) -> Call[M]:
    if is_array(emissions):
        emissions = "emissions.safetensors", as_safetensors(emissions)
    if not is_file(emissions):
        return _post(job, result, {"emissions": emissions, **rest})
    return Call(
        f"v1/{job}", result.model_validate_json, None, {"emissions": named_file(emissions)}, {"request": _json(rest)}
    )


def _batch(job: str, result: type[M], items: Items) -> Call[list[M | FailedItem]]:
    def encoded(item: Mapping[str, Any]) -> Mapping[str, Any]:
        if is_file(item.get("emissions")):
            raise TypeError("the emissions of a batch must be arrays or lists, not files")
        return {**item, "emissions": as_base64(item["emissions"])} if is_array(item.get("emissions")) else item

    reply = cast("type[BatchResult[M]]", BatchResult.__class_getitem__(result))
    body = _json({"items": [encoded(item) for item in items]}).encode()
    return Call(f"v1/{job}/batch", lambda data: reply.model_validate_json(data).results, body)


def _json(body: Mapping[str, Any]) -> str:
    """Python's json writes minus infinity as the server reads it, where orjson would write null."""
    given = {name: value for name, value in body.items() if value is not None}
    return json.dumps(given, separators=(",", ":"), default=_as_builtin)


def _as_builtin(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")

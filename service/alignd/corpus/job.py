"""What is done for one item: see whether it is finished, and else align it and write its files."""

import errno
import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from alignd.client import ApiError, Client
from alignd.corpus.clips import Clipping, cuts
from alignd.corpus.exports import for_exports
from alignd.corpus.item import CorpusItem
from alignd.corpus.sound import for_training, open_sound
from alignd.corpus.store import Json, Receipt, Store
from alignd.errors import AligndError, Invalid
from alignd.schemas.audio import AudioResult

REPORT_VERSION = 1
SUFFIXES = {
    "json": ".json",
    "textgrid": ".TextGrid",
    "ctm": ".ctm",
    "srt": ".srt",
    "vtt": ".vtt",
    "ass": ".ass",
    "vtt-words": ".words.vtt",
    "whisper": ".whisper.json",
}

# These speak of the server and not of the item.
_OUTAGES = None, 401, 403, 404, 502, 503
_PAUSE_WHEN_FULL_SECONDS = 5
_SERIOUS_WARNINGS = "low_confidence", "missing_words", "unmatched_speech", "language_mismatch", "damaged_audio"
_NAME_FAULTS = errno.ENAMETOOLONG, errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.EINVAL
# Under `auto`, a short word that the text lacks is missed too often.
_FOR_CLIPS = {"split": "auto", "effort": "thorough"}
# A manifest's duration of a whole file is rounded.
_ROUNDING_SECONDS = 0.1


class Recipe(NamedTuple):
    """All that decides an item's files, beside the item."""

    options: dict[str, Any]  # of the route, with the model
    formats: list[str]
    clips: bool
    least_confidence: float
    version: str  # of the server, and of a trained model
    clipping: Clipping = Clipping()


class Outcome(NamedTuple):
    row: Json  # of the report
    clips: list[Json]
    was_finished: bool = False


class Job:
    def __init__(self, recipe: Recipe, store: Store) -> None:
        self._recipe, self._store = recipe, store
        # In a fingerprint a file stands as its digest, and the least confidence counts only for clips.
        options = {
            name: hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else value
            for name, value in recipe.options.items()
        }
        facts = recipe._replace(options=options, least_confidence=recipe.least_confidence if recipe.clips else 0)
        self._facts = facts[:-1] if recipe.clipping == Clipping() else facts  # as version 0.1.0 had them

    def run(self, item: CorpusItem, client: Client) -> Outcome:
        """Raises ApiError if the server is out of service, and OSError if the output folder is."""
        row: Json = {"version": REPORT_VERSION, "id": item.id, "status": "failed", "audio": item.audio or None}
        row |= {name: value for name, value in (("offset", item.offset), ("line", item.line)) if value}
        try:
            receipt, was_finished = self._receipt(item, client)
        except (AligndError, ApiError) as error:
            if isinstance(error, ApiError) and _is_outage(error, client):
                raise
            return Outcome(row | {"error": {"code": error.code, "detail": error.detail}}, [])
        findings = receipt.findings
        is_flagged = any(warning["code"] in _SERIOUS_WARNINGS for warning in findings["warnings"])
        status = "doubtful" if is_flagged or findings["confidence"] < self._recipe.least_confidence else "ok"
        return Outcome(row | {"status": status} | findings, receipt.clips, was_finished)

    def _receipt(self, item: CorpusItem, client: Client) -> tuple[Receipt, bool]:
        if item.fault:
            raise Invalid(*item.fault)
        with reading():
            text = text_of(item)
            fingerprint = self._fingerprint(item, os.stat(item.audio), text)
        if receipt := self._store.finished(item.id, fingerprint):
            return receipt, True
        with reading():
            audio = audio_of(item, self._recipe.options.get("track"))
            options: Json = dict(_FOR_CLIPS) if self._recipe.clips else {}
            options |= self._recipe.options | {"include": self._included()}
            if not isinstance(audio, Path):  # a stretch of the chosen stream, which is now the only one
                options.pop("track", None)
            result = _when_there_is_room(lambda: client.align_audio(audio, text, **options))
        try:
            return self._write(item, result, fingerprint), False
        except OSError as error:
            if error.errno not in _NAME_FAULTS:
                raise
            raise Invalid("bad_id", f"its files cannot be given their names: {error.strerror}") from None

    def _included(self) -> list[str]:
        phones = ["phones"] if self._recipe.clipping.hop_length else []
        return [*self._recipe.options["include"], *phones, *(kind for kind in self._recipe.formats if kind != "json")]

    def _fingerprint(self, item: CorpusItem, audio: os.stat_result, text: bytes) -> str:
        """The audio is not read, so that a resumed run gets past a finished terabyte at once."""
        name = os.path.basename(item.audio)
        facts = [self._facts, name, audio.st_size, audio.st_mtime_ns, item.offset, item.duration]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode() + text).hexdigest()

    def _write(self, item: CorpusItem, result: AudioResult, fingerprint: str) -> Receipt:
        texts: dict[str, str] = dict((result.files or {}).items())
        texts["json"] = result.model_dump_json(exclude_unset=True, exclude={"files"}) + "\n"
        files = {item.id + SUFFIXES[kind]: texts[kind].encode() for kind in self._recipe.formats}
        inputs = {Path(path).resolve() for path in (item.audio, item.text_path) if path}
        for name in files:
            if (self._store.folder / name).resolve() in inputs:
                raise Invalid("would_overwrite", f"its output {name} is one of its own inputs; choose another folder")
        kept = self._store.begin(item.id, files)
        sizes = {name: self._store.write(name, [data]) for name, data in files.items()}
        findings = findings_of(item, result) | {"outputs": list(sizes)}
        findings["warnings"] += [{"code": "edited_output", "detail": f"your own file is now {name}"} for name in kept]
        clips = []
        if self._recipe.clips:
            clips = list(self._write_clips(item, result, sizes))
            findings["clips"] = len(clips)
        receipt = Receipt(fingerprint, sizes, findings, clips)
        self._store.finish(item.id, receipt)
        return receipt

    def _write_clips(self, item: CorpusItem, result: AudioResult, sizes: dict[str, int]) -> Iterator[Json]:
        """Adds each to `sizes`. An earlier run's go first, since the lines may have changed."""
        folder, stem = f"clips/{item.id}", PurePosixPath(item.id).name
        for old in (self._store.folder / folder).glob("*.wav"):
            if re.fullmatch(rf"{re.escape(stem)}-\d{{4,}}\.wav", old.name):
                old.unlink()
        with open_sound(item.audio, self._recipe.options.get("track")) as sound:
            clipping = self._recipe.clipping
            for cut in cuts(result, self._recipe.least_confidence, clipping.seconds):
                start, end = round(item.offset + cut.start, 6), round(item.offset + cut.end, 6)
                data, seconds = sound.wav(start, end, self._recipe.options.get("channel"))
                if clipping.sample_rate or clipping.exports:
                    data, seconds = for_training(data, clipping.sample_rate, clipping.hop_length or 1)
                name = f"{folder}/{stem}-{cut.number:04}.wav"
                sizes[name] = self._store.write(name, [data])
                yield {
                    "audio_filepath": name,
                    "duration": round(seconds, 6),
                    "text": cut.text,
                    "confidence": cut.confidence,
                    "source_id": item.id,
                    "source_start": start,
                    **({"speaker": cut.speaker} if cut.speaker else {}),
                    **({"for_exports": for_exports(cut, data, result.language)} if clipping.exports else {}),
                }


def _is_outage(error: ApiError, client: Client) -> bool:
    """A server or proxy that is well but fails on this upload, every time it is tried, must not stop the run."""
    if error.status in (None, 502):
        with suppress(ApiError):
            return not client.health()
    return error.status in _OUTAGES and error.code != "no_space"


def _when_there_is_room(call: Callable[[], AudioResult]) -> AudioResult:
    while True:
        try:
            return call()
        except ApiError as error:
            if error.status != 429:
                raise
        time.sleep(_PAUSE_WHEN_FULL_SECONDS)


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Invalid("unreadable_file", f"{error.filename or 'the audio'}: {error.strerror}") from None
    except ValueError as error:  # a zero byte in a path, or half a character in a text
        raise Invalid("bad_manifest", f"its path or text cannot be used: {error}") from None


def text_of(item: CorpusItem) -> bytes:
    return Path(item.text_path).read_bytes() if item.text_path else (item.text or "").encode()


def audio_of(item: CorpusItem, track: int | None) -> Path | tuple[str, bytes]:
    """Only the stretch that an item names is sent."""
    if not item.offset and item.duration is None:
        return Path(item.audio)
    with open_sound(item.audio, track) as sound:
        if not item.offset and item.duration and sound.seconds and sound.seconds < item.duration + _ROUNDING_SECONDS:
            return Path(item.audio)
        if sound.seconds and item.offset >= sound.seconds + _ROUNDING_SECONDS:
            raise Invalid("bad_manifest", f"offset is {item.offset:g} s, but the audio has {sound.seconds:.2f} s")
        data, _ = sound.wav(item.offset, item.duration and item.offset + item.duration, with_layout=True)
    return f"{PurePosixPath(item.id).name}.wav", data


def findings_of(item: CorpusItem, result: AudioResult) -> Json:
    warnings = [warning.model_dump() for warning in result.warnings]
    if item.guessed_encoding:
        detail = f"its line is not Unicode, and was read as {item.guessed_encoding}"
        warnings.append({"code": "guessed_encoding", "detail": detail})
    return {
        "confidence": result.confidence,
        "duration": result.duration,
        "words": len(result.words),
        "missing_words": sum(word.status == "missing" for word in result.words),
        "unmatched_seconds": round(sum((each.end or 0) - (each.start or 0) for each in result.unmatched), 3) + 0.0,
        "warnings": warnings,
    }

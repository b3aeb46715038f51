"""What the error rate jobs share: reading a request, and working in slices."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from alignd.background import raise_if_stopped
from alignd.cost import QUICK_CELLS
from alignd.errors import Invalid, Unreadable, quoted
from alignd.formats.json_text import RepeatedKeys, bounded, read_json
from alignd.formats.multipart import Form, is_form, read_form
from alignd.formats.transcripts.source import Source
from alignd.pool.work import Work
from alignd.schemas.base import R, validate
from alignd.schemas.service import Limits
from alignd.schemas.wer import Method
from alignd.scoring import whisper
from alignd.tasks.batching import BatchJob

Json = dict[str, Any]

# Loading a library takes seconds, once. At this cost a quick worker never does it.
LOADING_CELLS = QUICK_CELLS + 1
# Any object within an object; UTF-16 has zero bytes between the characters.
_HAS_MAP = re.compile(rb":[\s\0]*\{")
_LONGEST_OPTION_BYTES = 4096
_CELLS_PER_FILE_CHARACTER = 400


class Task(NamedTuple):
    """An item that shares no native call with others."""

    cells: int
    run: Callable[[], Json]


def task_job(read: Callable[[Work, Limits], Any], prepare: Callable[[Any, Limits], Task]) -> BatchJob[Task]:
    return BatchJob(read, prepare, lambda tasks: [task.run() for task in tasks])


def slices(cells: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Ranges that are each quick, or hold one thing that is not. A cancelled request ends between them."""
    start, before = 0, list(accumulate(cells, initial=0))
    while start < len(cells):
        raise_if_stopped()
        stop = max(start + 1, bisect_right(before, before[start] + QUICK_CELLS) - 1)
        yield start, stop
        start = stop


def loading_cells(method: Method) -> int:
    return LOADING_CELLS if method.normalizer == "whisper" and not whisper.is_loaded() else 0


def read_body(work: Work, limits: Limits) -> Any:
    if is_form(work.content_type):
        raise Unreadable("bad_json", "this route takes JSON; for a form, see /v1/wer/files and /v1/wer/speakers/files")
    data = bounded(work.read(), limits.max_json_values)
    return read_json(data, note_repeats=bool(_HAS_MAP.search(data)))


def refuse_repeats(document: Json, within: str = "") -> None:
    for name, value in document.items():
        if isinstance(value, RepeatedKeys):
            raise Invalid("repeated_id", f"{within}{name} has {quoted(value.repeated)} twice", within + name[:100])


class Upload(NamedTuple):
    options: Json
    files: dict[str, Source]

    def request(self, model: type[R]) -> R:
        return validate(model, self.options)

    def warnings(self) -> list[dict[str, str]]:
        return [warning for source in self.files.values() for warning in source.warnings]

    def task(self, parse: Callable[[], Task], limits: Limits) -> Task:
        """Large files are parsed only on the heavy lane, so what they hold is known only there."""
        cells = _CELLS_PER_FILE_CHARACTER * sum(len(source.text) for source in self.files.values())
        if cells <= QUICK_CELLS:
            task = self._parsed(parse)
            return Task(cells + task.cells, task.run)

        def run() -> Json:
            task = self._parsed(parse)
            limits.check_cells(cells + task.cells)
            return task.run()

        return Task(cells, run)

    def _parsed(self, parse: Callable[[], Task]) -> Task:
        """An empty file is the likely cause of whatever fails."""
        try:
            return parse()
        except Invalid as error:
            causes = [f"the {side} is empty" for side, source in self.files.items() if source.is_empty]
            raise Invalid(error.code, "; ".join([*causes, error.detail]), error.field) from None


def read_upload(work: Work, limits: Limits, model: type[Method], required: list[str], optional: list[str]) -> Upload:
    if not is_form(work.content_type):
        raise Unreadable(
            "bad_multipart", "this route takes multipart/form-data, with the parts reference and hypothesis"
        )
    with read_form(work.open(), work.content_type) as form:
        form.refuse_others(*required, *optional, *model.model_fields)
        # A form sends a file or an option that was left blank as an empty part.
        parts = [part for name in required + optional if (part := form.take(name))]
        files = {p.name: Source.read(p, limits) for p in parts if p.size or p.filename or p.name in required}
        for name in required:
            if name not in files:
                raise Invalid("missing_field", f"{name} is required", name)
        return Upload(_options(form, model), files)


def _options(form: Form, model: type[Method]) -> Json:
    included = b",".join(part.read(_LONGEST_OPTION_BYTES) for part in form.take_all("include"))
    parts = {name: part.read(_LONGEST_OPTION_BYTES) for name in model.model_fields if (part := form.take(name))}
    values = {name: value.decode(errors="replace").strip() for name, value in {**parts, "include": included}.items()}
    return {
        name: value.replace(",", " ").split() if name == "include" else value for name, value in values.items() if value
    }

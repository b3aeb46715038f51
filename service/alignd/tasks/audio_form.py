"""The fields of a form about a recording."""

from pydantic import BaseModel

from alignd.formats.multipart import Form
from alignd.schemas.service import Limits

LONGEST_OPTION_BYTES = 4096


def read_fields(form: Form, model: type[BaseModel], limits: Limits) -> tuple[dict[str, bytes], dict[str, str]]:
    """The transcript and the dictionary, not yet decoded, and the options."""
    texts = {name: part.read(limits.max_json_bytes) for name in ("text", "dictionary") if (part := form.take(name))}
    given = {"include": b",".join(part.read(LONGEST_OPTION_BYTES) for part in form.take_all("include"))}
    given |= {name: part.read(LONGEST_OPTION_BYTES) for name in model.model_fields if (part := form.take(name))}
    return texts, {name: value.decode(errors="replace") for name, value in given.items()}

"""Calls the error rate routes, and checks each reply against its schema."""

from alignd.schemas.wer import WerResult
from alignd.schemas.wer_files import FilesResult
from tests.service.harness import result

COUNTS = "hits", "substitutions", "deletions", "insertions"


def checked(model, reply):
    model.model_validate(reply, extra="forbid")
    return reply


def wer(server, reference, hypothesis, **fields):
    return checked(WerResult, server.ok("wer", {"reference": reference, "hypothesis": hypothesis, **fields}))


def post_files(server, reference, hypothesis=None, route="wer/files", groups=None, **fields):
    """A file is its text or bytes, or a name and those."""
    parts = {"reference": reference, "hypothesis": hypothesis, "groups": groups}
    files = {
        name: part if isinstance(part, tuple) else (name, part) for name, part in parts.items() if part is not None
    }
    return server.http.post(f"/v1/{route}", files=files, data=fields)


def files(server, *parts, **fields):
    return checked(FilesResult, result(post_files(server, *parts, **fields)))


def counts(reply):
    return [reply[name] for name in COUNTS]

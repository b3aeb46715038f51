"""The outermost ASGI layer: request ids and keys, and the short way to a job's route."""

import hashlib
import hmac
import itertools
import os
import re
from collections.abc import Mapping, Sequence

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from alignd.api.endpoint import JobEndpoint
from alignd.api.replies import send_reply
from alignd.errors import Unauthorized
from alignd.pool.work import Reply

_GOOD_ID = re.compile(rb"[\w.:-]{1,100}")


class Gate:
    def __init__(self, app: ASGIApp, jobs: Mapping[str, JobEndpoint], keys: Sequence[str]) -> None:
        self._app, self._jobs = app, jobs
        self._digests = [hashlib.sha256(key.encode()).digest() for key in keys]
        self._prefix, self._numbers = os.urandom(6).hex().encode(), itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, path = dict(scope["headers"]), scope["path"]
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _GOOD_ID.fullmatch(request_id):
            request_id = b"%s-%d" % (self._prefix, next(self._numbers))
        job = self._jobs.get(path) if scope["method"] == "POST" else None
        # All else is health, the page and the API docs.
        if self._digests and path.startswith(("/v1", "/metrics")) and not self._has_key(headers):
            detail = "this server needs its API key, as `Authorization: Bearer KEY` or `xi-api-key: KEY`"
            reply = Reply.of_error(Unauthorized("bad_key", detail))
            if job:
                job.observer.record(reply.status, request_id)
            return await send_reply(send, reply, [(b"x-request-id", request_id), (b"www-authenticate", b"Bearer")])
        if job:
            return await job.serve(headers, request_id, receive, send)

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            await send(message)

        await self._app(scope, receive, send_with_id)

    def _has_key(self, headers: Mapping[bytes, bytes]) -> bool:
        """Digests are of one length, so the time tells nothing of a key's length either."""
        scheme, _, bearer = headers.get(b"authorization", b"").partition(b" ")
        offered = bearer.strip() if scheme.lower() == b"bearer" else b"", headers.get(b"xi-api-key", b"")
        digests = [hashlib.sha256(key).digest() for key in offered]
        return sum(hmac.compare_digest(given, known) for given in digests for known in self._digests) > 0

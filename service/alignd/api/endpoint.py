"""A job route, as a bare ASGI application: admit, take in the body, queue, reply."""

import asyncio
from contextlib import closing

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from alignd.api.body import Body
from alignd.api.replies import EventStream, send_reply
from alignd.api.routes import JobRoute
from alignd.errors import AligndError
from alignd.pool.admission import Admission, Place
from alignd.pool.pool import Pool
from alignd.pool.ticket import Ticket
from alignd.pool.work import Reply
from alignd.schemas.service import Limits


class JobEndpoint:
    def __init__(self, route: JobRoute, pool: Pool, admission: Admission, limits: Limits) -> None:
        self._route, self._pool, self._admission, self._limits = route, pool, admission, limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._serve(dict(scope["headers"]), receive, send)
        except AligndError as error:
            await send_reply(send, Reply.of_error(error))
        except ClientDisconnect:
            return

    async def _serve(self, headers: dict[bytes, bytes], receive: Receive, send: Send) -> None:
        route, limits = self._route, self._limits
        content_type = headers.get(b"content-type", b"").decode("latin-1")
        is_upload = route.file is not None and content_type.lower().startswith("multipart/")
        body = Body(limits.max_upload_bytes if is_upload else limits.max_json_bytes)
        body.check(int(headers.get(b"content-length", 0)))
        stream = EventStream() if route.heavy and b"text/event-stream" in headers.get(b"accept", b"").lower() else None
        with Place(self._admission) as place, closing(body):
            await body.receive(receive, place)
            ticket = Ticket(body.work(route.job, content_type), body.size, stream.report if stream else None)
            self._pool.submit(ticket, route.heavy)
            hang_up = asyncio.create_task(self._cancel_on_hang_up(receive, ticket))
            try:
                await (stream.send(send, ticket.reply) if stream else ticket.reply)
            except asyncio.CancelledError:
                if hang_up.done():
                    raise ClientDisconnect from None
                self._pool.cancel(ticket)
                raise
            finally:
                hang_up.cancel()
        if not stream:
            await send_reply(send, ticket.reply.result())

    async def _cancel_on_hang_up(self, receive: Receive, ticket: Ticket) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self._pool.cancel(ticket)

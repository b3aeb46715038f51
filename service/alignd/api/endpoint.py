"""A job route, with none of FastAPI's machinery: admit, take in the body, queue, reply."""

import asyncio
import math
from collections.abc import Mapping
from typing import NamedTuple

from starlette.types import Receive, Send

from alignd.api.body import Body
from alignd.api.observer import Observer
from alignd.api.replies import EventStream, send_reply
from alignd.api.routes import JobRoute
from alignd.api.watch import Exchange, Watch
from alignd.errors import AligndError, Busy, Unavailable, Unreadable
from alignd.pool.admission import Admission, Place
from alignd.pool.pool import Pool
from alignd.pool.ticket import Ticket
from alignd.pool.work import Reply
from alignd.settings import Settings

Headers = Mapping[bytes, bytes]


class JobEndpoint(NamedTuple):
    route: JobRoute
    pool: Pool
    admission: Admission
    watch: Watch
    observer: Observer
    settings: Settings

    async def serve(self, headers: Headers, request_id: bytes, receive: Receive, send: Send) -> None:
        extra = [(b"x-request-id", request_id)]
        is_streamed = self.route.heavy and b"text/event-stream" in headers.get(b"accept", b"").lower()
        stream = EventStream(send, extra) if is_streamed else None
        try:
            ticket = await self._run(headers, receive, stream)
        except AligndError as error:
            self.observer.record(error.status, request_id)
            if isinstance(error, Busy):
                await asyncio.sleep(self.admission.refusal_delay())
            return await send_reply(send, Reply.of_error(error), extra)
        reply = ticket.reply.result()
        timing = self.observer.record(reply.status, request_id, ticket)
        await (stream.finish(reply) if stream else send_reply(send, reply, [*extra, (b"server-timing", timing)]))

    async def _run(self, headers: Headers, receive: Receive, stream: EventStream | None) -> Ticket:
        route, settings = self.route, self.settings
        if self.pool.draining:
            raise Unavailable("draining", "the server is shutting down; try again")
        content_type = headers.get(b"content-type", b"").decode("latin-1")
        is_upload = route.file is not None and content_type.lower().startswith("multipart/")
        body = Body(settings.max_upload_bytes if is_upload else settings.max_json_bytes)
        body.check(int(headers.get(b"content-length", 0)))
        exchange = Exchange(receive, self._seconds(headers.get(b"x-deadline-seconds")))
        with Place(self.admission) as place:
            self.watch.add(exchange)
            try:
                await body.receive(exchange, place)
                ticket = Ticket(body.work(route.job, content_type), body.size, stream.report if stream else None)
                self.pool.submit(ticket, route.heavy)
                exchange.ticket, exchange.deadline = ticket, exchange.arrived + exchange.seconds
                await (stream.follow(ticket.reply) if stream else ticket.reply)
                return ticket
            except asyncio.CancelledError:
                if exchange.cut_off and exchange.task and not exchange.task.uncancel():
                    raise exchange.cut_off from None
                raise
            finally:
                self.watch.remove(exchange)
                body.close()

    def _seconds(self, asked: bytes | None) -> float:
        most = self.settings.audio_deadline_seconds if self.route.heavy else self.settings.deadline_seconds
        try:
            seconds = most if asked is None else float(asked)
        except ValueError:
            seconds = math.nan
        if not seconds > 0:
            raise Unreadable("bad_header", "X-Deadline-Seconds must be a number above 0")
        return min(seconds, most)

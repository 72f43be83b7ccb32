"""What every request passes: its key, the limits on its body, and errors as problems.

Snapshots are answered here too, since FastAPI's routing and dependencies would cost more than scoring does.
"""

import asyncio
import logging
import re
import time
from dataclasses import dataclass, field

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bearingwatch import limits
from bearingwatch.api import snapshot_routes
from bearingwatch.api.context import Context, answer, check_scope, refusal
from bearingwatch.errors import BusyError, InternalError, MediaTypeError, StalledError, TooLargeError
from bearingwatch.ingest import metrics
from bearingwatch_model.errors import BearingwatchError, InputError

_is_public = re.compile(r"/(healthz|readyz|docs|openapi\.json|favicon\.ico|console/.*)?").fullmatch
_snapshot_route = re.compile(r"/v1/(?:sensors/([^/]*)/)?snapshots").fullmatch

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Exchange:
    started: float = field(default_factory=time.perf_counter)
    route: str = "other"
    held_bytes: int = 0
    answered: bool = False

    def count(self, status: int) -> None:
        self.answered = True
        metrics.count_request(self.route, status, time.perf_counter() - self.started)


class Middleware:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app, self._context = app, context
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = _Exchange()
        try:
            await self._handle(exchange, scope, receive, send)
        except ClientDisconnect:
            pass
        except Exception as error:
            if not isinstance(error, BearingwatchError):
                log.exception("a request to %s failed", exchange.route)
                error = InternalError("the service failed on this request; its log says why")
            # A frame that holds its own error is a cycle, which would keep the body until a rare collection.
            error.__traceback__ = error.__context__ = None
            if not exchange.answered:
                response = refusal(error)
                exchange.count(response.status_code)
                await response(scope, receive, send)
        finally:
            self._held_bytes -= exchange.held_bytes

    async def _handle(self, exchange: _Exchange, scope: Scope, receive: Receive, send: Send) -> None:
        headers: dict[bytes, bytes] = dict(scope["headers"])
        media_type = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
        if scope["method"] == "POST" and (hot := _snapshot_route(scope["path"])):
            exchange.route = snapshot_routes.BATCH_ROUTE if hot[1] is None else snapshot_routes.SNAPSHOT_ROUTE
            check_scope(await self._context.keyring.identify(headers.get(b"authorization", b"")), "ingest")
            body = await self._read(exchange, headers, receive, limits.BODY_BYTES)
            pipeline = self._context.pipeline
            if hot[1] is None:
                if scope["query_string"]:
                    raise InputError("a batch has all its fields in the frame, and none in the query string", "query")
                reply = answer(await snapshot_routes.batch(pipeline, body))
            else:
                reply = answer(await snapshot_routes.single(pipeline, hot[1], media_type, scope["query_string"], body))
            exchange.count(200)
            return await reply(scope, receive, send)

        limit = 0
        if not _is_public(scope["path"]):
            scope["key"] = await self._context.keyring.identify(headers.get(b"authorization", b""))
            limit = limits.CSV_BODY_BYTES if media_type == b"text/csv" else limits.OTHER_BODY_BYTES
        unread = [{"type": "http.request", "body": await self._read(exchange, headers, receive, limit)}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                exchange.route = getattr(scope.get("route"), "path", "other")
                exchange.count(message["status"])
            await send(message)

        return await self._app(scope, receive_again, send_and_count)

    async def _read(self, exchange: _Exchange, headers: dict[bytes, bytes], receive: Receive, limit: int) -> bytes:
        if headers.get(b"content-encoding", b"identity") != b"identity":
            raise MediaTypeError("a compressed body is not taken; send it as it is", "Content-Encoding")
        declared = int(headers.get(b"content-length", 0))
        self._check_room(declared, declared, limit)
        parts: list[bytes] = []
        while True:
            try:
                async with asyncio.timeout(limits.BODY_STALL_S):
                    message = await receive()
            except TimeoutError:
                raise StalledError(f"no more of the body came for {limits.BODY_STALL_S} s; send it again") from None
            if message["type"] != "http.request":
                raise ClientDisconnect
            part = message.get("body", b"")
            self._check_room(exchange.held_bytes + len(part), len(part), limit)
            parts.append(part)
            exchange.held_bytes += len(part)
            self._held_bytes += len(part)
            if not message.get("more_body"):
                return b"".join(parts)

    def _check_room(self, size: int, more: int, limit: int) -> None:
        if size > limit:
            raise TooLargeError(f"the body of this request may have at most {limit:,} bytes", "body")
        if more and self._held_bytes + more > limits.QUEUE_BYTES:
            raise BusyError("the queue is full; send this again in a second")

"""`POST /webhook`: verify, store, then answer. GitHub never sends a delivery twice by itself."""

import asyncio
import hmac
import logging
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from urllib.parse import parse_qs

from aiohttp import web

from triage_bot.errors import TriageError
from triage_bot.forge.events import EVENT_JSON, Event, read_event
from triage_bot.service.metrics import Metrics
from triage_bot.settings import Settings
from triage_bot.storage.database import Engine, StorageError
from triage_bot.storage.deliveries import store_deliveries

MAX_PAYLOAD_BYTES = 25 << 20  # GitHub's own cap; aiohttp's default is 1 MiB
_MAX_ID_LENGTH = 100

log = logging.getLogger(__name__)


def webhook_secret(settings: Settings) -> bytes:
    if not settings.webhook_secret:
        raise TriageError("set TRIAGE_WEBHOOK_SECRET: without it anyone could send events")
    return settings.webhook_secret.get_secret_value().encode()


def is_signed(secret: bytes, body: bytes, signature: str) -> bool:
    expected = f"sha256={hmac.new(secret, body, 'sha256').hexdigest()}"
    return signature.isascii() and hmac.compare_digest(expected, signature)


class _Inbox:
    """Deliveries that arrive during one commit share the next, so a burst costs few of them."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._events: dict[str, str] = {}
        self._next_commit: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1)  # its own, so that pages never hold it up

    async def store(self, delivery: str, event: Event) -> None:
        self._events.setdefault(delivery, EVENT_JSON.dump_json(event).decode())
        self._next_commit = self._next_commit or asyncio.create_task(self._commit())
        await asyncio.shield(self._next_commit)

    async def _commit(self) -> None:
        async with self._turn:
            events, self._events, self._next_commit = self._events, {}, None
            loop = asyncio.get_running_loop()
            await loop.run_in_executor(self._thread, store_deliveries, self._engine, events)


class Webhook:
    def __init__(self, settings: Settings, inbox: Engine, metrics: Metrics) -> None:
        self._settings = settings
        self._secret = webhook_secret(settings)
        self._inbox = _Inbox(inbox)
        self._metrics = metrics

    async def receive(self, request: web.Request) -> web.Response:
        with self._metrics.answer_seconds.time():
            status, result = await self._take(request)
        self._metrics.deliveries.labels(result).inc()
        return web.Response(status=status, text=result)

    async def _take(self, request: web.Request) -> tuple[HTTPStatus, str]:
        signature = request.headers.get("X-Hub-Signature-256")
        if not signature or not is_signed(self._secret, await request.read(), signature):
            return HTTPStatus.UNAUTHORIZED, "wrong-signature"
        name = request.headers.get("X-GitHub-Event", "")
        delivery = request.headers.get("X-GitHub-Delivery", "")
        try:
            event = read_event(name, await _payload(request), self._settings, delivery)
        except (KeyError, ValueError):
            return HTTPStatus.BAD_REQUEST, "malformed"
        if not event:
            return HTTPStatus.OK, "ignored"
        if not (0 < len(delivery) <= _MAX_ID_LENGTH and delivery.isprintable()):
            return HTTPStatus.BAD_REQUEST, "malformed"
        try:
            await self._inbox.store(delivery, event)
        except StorageError as error:
            log.error("delivery %s is not stored: %s", delivery, error)
            return HTTPStatus.SERVICE_UNAVAILABLE, "not-stored"
        return HTTPStatus.ACCEPTED, "stored"


async def _payload(request: web.Request) -> bytes:
    body = await request.read()
    if request.content_type == "application/x-www-form-urlencoded":
        return parse_qs(body.decode())["payload"][0].encode()
    return body

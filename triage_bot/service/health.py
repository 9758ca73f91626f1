"""`GET /healthz` and `GET /metrics`."""

import asyncio
from dataclasses import dataclass

from aiohttp import web

from triage_bot.service.metrics import Metrics
from triage_bot.storage.database import Engine, StorageError
from triage_bot.storage.deliveries import check_writable
from triage_bot.storage.workers import list_workers

_PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"


@dataclass(frozen=True)
class Health:
    engine: Engine
    inbox: Engine
    metrics: Metrics

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/healthz", self._health), web.get("/metrics", self._metrics)]

    async def _health(self, _request: web.Request) -> web.Response:
        try:
            await asyncio.to_thread(list_workers, self.engine, alive=True)
            await asyncio.to_thread(check_writable, self.inbox)
        except StorageError:
            return web.Response(status=503, text="the database cannot be read or written\n")
        return web.Response(text="ok\n")

    async def _metrics(self, _request: web.Request) -> web.Response:
        try:
            text = await asyncio.to_thread(self.metrics.text)
        except StorageError:
            return web.Response(status=503, text="the database does not answer\n")
        return web.Response(body=text, headers={"Content-Type": _PROMETHEUS_TEXT})

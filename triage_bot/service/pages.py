"""The read-only routes. Each handler blocks, so it runs in a thread."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import date

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from triage_bot.model import Triage
from triage_bot.render.html import render_html
from triage_bot.render.pages import POLICY
from triage_bot.render.patches import patch_files
from triage_bot.service.analysis import stored_run
from triage_bot.service.metrics import Metrics
from triage_bot.storage.database import Engine, StorageError
from triage_bot.storage.records import Run
from triage_bot.storage.summaries import summary_days, summary_page
from triage_bot.storage.workers import list_workers

_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


@dataclass(frozen=True)
class Pages:
    engine: Engine
    metrics: Metrics

    def routes(self) -> list[web.RouteDef]:
        handlers: dict[str, Callable[..., web.Response]] = {
            "/healthz": self._health,
            "/metrics": self._metrics,
            "/runs/{run}": self._run,
            "/runs/{run}/{name}": self._patch,
            "/nightly/": self._days,
            "/nightly/{day}": self._summary,
        }
        return [web.get(path, _threaded(handler)) for path, handler in handlers.items()]

    def _health(self) -> web.Response:
        list_workers(self.engine, alive=True)  # fails if the database does
        return web.Response(text="ok\n")

    def _metrics(self) -> web.Response:
        headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=self.metrics.text(), headers=headers)

    def _run(self, run: str) -> web.Response:
        record, triage = self._stored(run)
        where = f"#{record.pr}" if record.pr else f" {record.branch}"
        subject = f"{record.repository}{where} at {record.commit[:12]}".strip()
        links = {"CI run": record.url} if record.url else {}
        return _html(render_html(triage, subject=subject, links=links, patches_at=f"{record.id}/"))

    def _patch(self, run: str, name: str) -> web.Response:
        patch = patch_files(self._stored(run)[1]).get(name)
        if patch is None:
            raise web.HTTPNotFound
        return web.Response(body=patch.encode(errors="surrogateescape"), content_type="text/plain")

    def _days(self) -> web.Response:
        links = "".join(f'<li><a href="{day}">{day}</a>' for day in summary_days(self.engine))
        return _html(
            '<!doctype html><html lang="en"><title>Nightly summaries</title>'
            '<meta name="viewport" content="width=device-width">'
            '<meta name="color-scheme" content="light dark">'
            f"<h1>Nightly summaries</h1><ul>{links or '<li>None yet.'}</ul>"
        )

    def _summary(self, day: str) -> web.Response:
        try:
            page = summary_page(self.engine, date.fromisoformat(day))
        except ValueError:
            page = None
        if page is None:
            raise web.HTTPNotFound
        return _html(page)

    def _stored(self, run: str) -> tuple[Run, Triage]:
        stored = stored_run(self.engine, run)
        if stored is None:
            raise web.HTTPNotFound
        return stored


def _html(page: str) -> web.Response:
    return web.Response(
        body=page.encode(errors="replace"), content_type="text/html", charset="utf-8"
    )


def _threaded(
    handler: Callable[..., web.Response],
) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def answer(request: web.Request) -> web.Response:
        try:
            response = await asyncio.to_thread(handler, **request.match_info)
        except StorageError:
            raise web.HTTPServiceUnavailable(text="the database does not answer\n") from None
        response.headers.update(_HEADERS)
        return response

    return answer

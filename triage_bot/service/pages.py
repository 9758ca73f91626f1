"""The read-only routes. Each handler blocks, so it runs in a thread."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import date

from aiohttp import web

from triage_bot.records.triage import Triage
from triage_bot.render.html import render_html
from triage_bot.render.nightly_days import render_days, with_navigation
from triage_bot.render.nightly_links import Links
from triage_bot.render.pages import POLICY
from triage_bot.render.patches import patch_files
from triage_bot.render.review_html import render_review_html
from triage_bot.service.stored import stored_review, stored_run
from triage_bot.storage.database import Engine, StorageError
from triage_bot.storage.records import Run
from triage_bot.storage.runs import runs_by_day
from triage_bot.storage.summaries import summary_days, summary_headlines, summary_page

_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


@dataclass(frozen=True)
class Pages:
    engine: Engine
    github_api: str

    def routes(self) -> list[web.RouteDef]:
        handlers: dict[str, Callable[..., web.Response]] = {
            "/": self._to_days,
            "/runs/{run}": self._run,
            "/runs/{run}/{name}": self._patch,
            "/reviews/{review}": self._review,
            "/nightly": self._to_days,
            "/nightly/": self._days,
            "/nightly/{day}": self._summary,
        }
        return [web.get(path, _threaded(handler)) for path, handler in handlers.items()]

    def _run(self, run: str) -> web.Response:
        record, triage = self._stored(run)
        where = f"#{record.pr}" if record.pr else f" {record.branch}"
        subject = f"{record.repository}{where} at {record.commit[:12]}".strip()
        links = {"CI run": record.url} if record.url else {}
        if record.pr and (pull := self.on_github(record.repository, f"pull/{record.pr}")):
            links["Pull request"] = pull
        return _html(render_html(triage, subject=subject, links=links, patches_at=f"{record.id}/"))

    def _patch(self, run: str, name: str) -> web.Response:
        patch = patch_files(self._stored(run)[1]).get(name)
        if patch is None:
            raise web.HTTPNotFound
        return web.Response(body=patch.encode(errors="surrogateescape"), content_type="text/plain")

    def _review(self, review: str) -> web.Response:
        stored = stored_review(self.engine, review)
        if stored is None:
            raise web.HTTPNotFound
        record, found = stored
        subject = f"{record.repository}#{record.pr} at {record.commit[:12]}"
        source_url = self.on_github(record.repository, f"blob/{record.commit}")
        return _html(render_review_html(found, subject=subject, source_url=source_url))

    def _to_days(self) -> web.Response:
        raise web.HTTPFound("nightly/")  # relative, for a service that is served below a path

    def _days(self) -> web.Response:
        return _html(render_days(summary_headlines(self.engine), runs_by_day(self.engine)))

    def _summary(self, day: str) -> web.Response:
        try:
            page = summary_page(self.engine, date.fromisoformat(day))
        except ValueError:
            page = None
        if page is None:
            raise web.HTTPNotFound
        return _html(with_navigation(page, date.fromisoformat(day), summary_days(self.engine)))

    def on_github(self, repository: str | None, path: str) -> str | None:
        return Links(github_api=self.github_api).on_github(repository, path)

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

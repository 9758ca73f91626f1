"""The read-only routes."""

import asyncio
import gzip
import logging
import multiprocessing
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, date, datetime
from functools import lru_cache, partial

from aiohttp import hdrs, web

from triage_bot.render import missing
from triage_bot.render.nightly_days import render_days, with_navigation
from triage_bot.render.nightly_links import Links
from triage_bot.render.pages import POLICY
from triage_bot.render.patches import PATCHES
from triage_bot.sandbox.capped import PastCap, run_capped
from triage_bot.service.access import Access
from triage_bot.service.rendering import Render, packed, patch, review_page, run_page
from triage_bot.service.summaries import Days, Maker
from triage_bot.settings import Settings
from triage_bot.storage.database import Engine, url_of
from triage_bot.storage.reviews import review_version
from triage_bot.storage.runs import recorded_repositories, run_version
from triage_bot.storage.summaries import summary_page

_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private",
}
_RENDER_SECONDS = 120
_PAGES_KEPT = 64  # compressed

log = logging.getLogger(__name__)

_Handler = Callable[[web.Request], Awaitable[web.Response]]
# From an id to the repository of what is stored, and a digest that changes when that does.
_Version = Callable[[Engine, str], tuple[str, str] | None]


class Pages:
    def __init__(self, settings: Settings, engine: Engine) -> None:
        multiprocessing.set_forkserver_preload([packed.__module__, Maker.__module__])
        self._engine = engine
        self._links = Links(github_api=settings.github_api_url)
        self._maker = Maker.of(settings)
        self._retention_days = settings.retention_days
        self._access = Access(settings)
        self._threads = ThreadPoolExecutor(4)  # their own, so that /healthz never waits for a page
        self._renderer = ThreadPoolExecutor(1)
        # It keeps futures, so readers who come while a page is being made share that work.
        self._rendered = lru_cache(_PAGES_KEPT)(self._start_rendering)

    def routes(self) -> list[web.RouteDef]:
        handlers: dict[str, _Handler] = {
            "/": _to_days,
            "/runs/{address}": partial(self._stored, run_version, run_page),
            "/runs/{address}/{name}": partial(self._stored, run_version, patch),
            "/reviews/{address}": partial(self._stored, review_version, review_page),
            "/nightly": _to_days,
            "/nightly/": self._nightly,
            "/nightly/{day}": self._nightly,
            "/{anything:.*}": _elsewhere,
        }
        return [web.get(path, partial(_answer, handler)) for path, handler in handlers.items()]

    async def _stored(
        self, version: _Version, render: Render, request: web.Request
    ) -> web.Response:
        address, name = request.match_info["address"], request.match_info.get("name", "")
        page_id, dot, key = address.partition(".")
        loop = asyncio.get_running_loop()
        found = await loop.run_in_executor(self._threads, version, self._engine, page_id)
        if not found:
            what = "review" if render is review_page else "run"
            return _not_found(request, missing.stored(what, self._retention_days))
        if name not in ("", *PATCHES):
            return _not_found(request, missing.patch(address))
        if not (dot and self._access.has_key(page_id, key)):
            await loop.run_in_executor(self._threads, self._admit, request, [found[0]])
            address = page_id
        try:
            rendering = asyncio.wrap_future(self._rendered(render, address, name, found[1]))
            body = await asyncio.shield(rendering)
        except PastCap as past:
            raise web.HTTPInternalServerError(text=f"no page: {past}\n") from None
        except OSError:  # it may work the next time
            self._rendered.cache_clear()
            raise
        if body is None:
            return _not_found(request, missing.patch(address) if name else missing.ADDRESS)
        headers = {"Vary": "Accept-Encoding"}
        if "gzip" in request.headers.get(hdrs.ACCEPT_ENCODING, ""):
            headers["Content-Encoding"] = "gzip"
        else:
            body = await loop.run_in_executor(self._threads, gzip.decompress, body)
        headers["Content-Type"] = f"text/{'plain' if name else 'html'}; charset=utf-8"
        if name:
            headers["Content-Disposition"] = f'attachment; filename="{name}"'
        return web.Response(body=body, headers=headers)

    def _start_rendering(
        self, render: Render, address: str, name: str, _version: str
    ) -> Future[bytes | None]:
        work = partial(packed, render, url_of(self._engine), self._links, address, name)
        return self._renderer.submit(run_capped, work, _RENDER_SECONDS)

    async def _nightly(self, request: web.Request) -> web.Response:
        loop = asyncio.get_running_loop()
        days = await loop.run_in_executor(self._threads, self._admitted_days, request)
        asked, today = request.match_info.get("day"), datetime.now(UTC).date()
        wanted = [day for day in days.all if asked in (None, str(day))]
        if asked and not wanted:
            return _not_found(request, missing.day(asked, days.all))
        if any(map(days.outdated, wanted)):
            days = await loop.run_in_executor(self._renderer, self._brought_up_to_date, wanted)
        if not asked:
            return _html(render_days(list(days.listed()), today))
        page = await loop.run_in_executor(self._threads, summary_page, self._engine, wanted[0])
        if page is None:
            raise web.HTTPServiceUnavailable(text="this day's summary is not made yet\n")
        return _html(with_navigation(page, wanted[0], days.all, today=today))

    def _days(self) -> Days:
        return Days.load(self._engine, self._retention_days)

    def _admitted_days(self, request: web.Request) -> Days:
        """A summary covers every repository, and outlives its runs."""
        days = self._days()
        summarized = {name for made in days.made.values() for name in made.repositories}
        self._admit(request, ["", *recorded_repositories(self._engine), *summarized])
        return days

    def _brought_up_to_date(self, wanted: list[date]) -> Days:
        days = self._days()  # the reader before this one may have had it done
        if not any(map(days.outdated, wanted)):
            return days
        work = partial(self._maker.make_for_reader, url_of(self._engine), wanted)
        try:
            run_capped(work, _RENDER_SECONDS)
        except PastCap as past:
            log.warning("the summary is left to the hourly schedule: %s", past)
        return self._days()

    def _admit(self, request: web.Request, repositories: Iterable[str]) -> None:
        signed_in = self._access.has_password(request.headers.get(hdrs.AUTHORIZATION, ""))
        if not signed_in and not self._access.all_public(repositories):
            raise web.HTTPUnauthorized(
                headers={hdrs.WWW_AUTHENTICATE: 'Basic realm="triage-bot", charset="UTF-8"'},
                text="follow the link in the bot's comment, or give TRIAGE_PAGES_PASSWORD\n",
            )


async def _answer(handler: _Handler, request: web.Request) -> web.Response:
    try:
        response = await handler(request)
    except OSError:
        raise web.HTTPServiceUnavailable(
            text="the database or the disk does not answer\n"
        ) from None
    response.headers.update(_HEADERS)
    return response


async def _to_days(_request: web.Request) -> web.Response:
    raise web.HTTPFound("nightly/")  # relative, for a service that is served below a path


async def _elsewhere(request: web.Request) -> web.Response:
    *_, before, last = request.rel_url.raw_path.split("/")
    if before and not last:
        raise web.HTTPFound(f"../{before}")  # without the trailing slash
    return _not_found(request, missing.ADDRESS)


def _not_found(request: web.Request, why: missing.Missing) -> web.Response:
    root = "../" * (request.rel_url.raw_path.count("/") - 1) or "./"
    return _html(missing.render_missing(why, root), status=404)


def _html(page: str, status: int = 200) -> web.Response:
    body = page.encode(errors="replace")
    return web.Response(body=body, status=status, content_type="text/html", charset="utf-8")

"""The read-only routes."""

import asyncio
import gzip
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date
from functools import lru_cache, partial

from aiohttp import hdrs, web

from triage_bot.render.html import render_html
from triage_bot.render.nightly_days import render_days, with_navigation
from triage_bot.render.nightly_links import Links
from triage_bot.render.pages import POLICY
from triage_bot.render.patches import PATCHES, patch_files
from triage_bot.render.review_html import render_review_html
from triage_bot.sandbox.capped import PastCap
from triage_bot.service.access import Access
from triage_bot.service.isolation import apart
from triage_bot.service.stored import stored_review, stored_run
from triage_bot.settings import Settings
from triage_bot.storage.database import Engine, connect_database, url_of
from triage_bot.storage.reviews import review_version
from triage_bot.storage.runs import recorded_repositories, run_version, runs_by_day
from triage_bot.storage.summaries import summary_days, summary_headlines, summary_page

_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private",
}
_RENDER_SECONDS = 120
_PAGES_KEPT = 64  # compressed

_Handler = Callable[[web.Request], Awaitable[web.Response]]
# From the page's address, `ID` or `ID.KEY`, and a patch's name, to its text if there is one.
_Render = Callable[[Engine, Links, str, str], str | None]
# From an id to the repository of what is stored, and a digest that changes when that does.
_Version = Callable[[Engine, str], tuple[str, str] | None]


class Pages:
    def __init__(self, settings: Settings, engine: Engine) -> None:
        self._engine = engine
        self._links = Links(github_api=settings.github_api_url)
        self._access = Access(settings)
        self._threads = ThreadPoolExecutor(4)  # their own, so that /healthz never waits for a page
        self._renderer = ThreadPoolExecutor(1)
        # It keeps futures, so readers who come while a page is being made share that work.
        self._rendered = lru_cache(_PAGES_KEPT)(self._start_rendering)

    def routes(self) -> list[web.RouteDef]:
        handlers: dict[str, _Handler] = {
            "/": _to_days,
            "/runs/{address}": partial(self._stored, run_version, _run_page),
            "/runs/{address}/{name}": partial(self._stored, run_version, _patch),
            "/reviews/{address}": partial(self._stored, review_version, _review_page),
            "/nightly": _to_days,
            "/nightly/": self._nightly,
            "/nightly/{day}": self._nightly,
        }
        return [web.get(path, partial(_answer, handler)) for path, handler in handlers.items()]

    async def _stored(
        self, version: _Version, render: _Render, request: web.Request
    ) -> web.Response:
        address, name = request.match_info["address"], request.match_info.get("name", "")
        page_id, dot, key = address.partition(".")
        loop = asyncio.get_running_loop()
        found = await loop.run_in_executor(self._threads, version, self._engine, page_id)
        if not found or name not in ("", *PATCHES):
            raise web.HTTPNotFound
        if not (dot and self._access.has_key(page_id, key)):
            await loop.run_in_executor(self._threads, self._admit, request, [found[0]])
            address = page_id
        try:
            rendering = asyncio.wrap_future(self._rendered(render, address, name, found[1]))
            packed = await asyncio.shield(rendering)
        except PastCap as past:
            raise web.HTTPInternalServerError(text=f"no page: {past}\n") from None
        except OSError:  # it may work the next time
            self._rendered.cache_clear()
            raise
        if packed is None:
            raise web.HTTPNotFound
        headers = {"Vary": "Accept-Encoding"}
        if "gzip" in request.headers.get(hdrs.ACCEPT_ENCODING, ""):
            headers["Content-Encoding"] = "gzip"
        else:
            packed = await loop.run_in_executor(self._threads, gzip.decompress, packed)
        headers["Content-Type"] = "text/plain" if name else "text/html; charset=utf-8"
        return web.Response(body=packed, headers=headers)

    def _start_rendering(
        self, render: _Render, address: str, name: str, _version: str
    ) -> Future[bytes | None]:
        work = partial(_packed, render, url_of(self._engine), self._links, address, name)
        return self._renderer.submit(apart, work, _RENDER_SECONDS)

    async def _nightly(self, request: web.Request) -> web.Response:
        page = await asyncio.get_running_loop().run_in_executor(self._threads, self._day, request)
        body = page.encode(errors="replace")
        return web.Response(body=body, content_type="text/html", charset="utf-8")

    def _day(self, request: web.Request) -> str:
        """A summary covers every repository."""
        self._admit(request, ["", *recorded_repositories(self._engine)])
        if "day" not in request.match_info:
            return render_days(summary_headlines(self._engine), runs_by_day(self._engine))
        try:
            day = date.fromisoformat(request.match_info["day"])
        except ValueError:
            raise web.HTTPNotFound from None
        if (page := summary_page(self._engine, day)) is None:
            raise web.HTTPNotFound
        return with_navigation(page, day, summary_days(self._engine))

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


def _packed(render: _Render, url: str, links: Links, address: str, name: str) -> bytes | None:
    engine = connect_database(url)
    try:
        text = render(engine, links, address, name)
    finally:
        engine.dispose()
    return None if text is None else gzip.compress(text.encode(errors="surrogateescape"), 6)


def _run_page(engine: Engine, links: Links, address: str, _name: str) -> str | None:
    if not (stored := stored_run(engine, address.partition(".")[0])):
        return None
    record, triage = stored
    where = f"#{record.pr}" if record.pr else f" {record.branch}"
    subject = f"{record.repository}{where} at {record.commit[:12]}".strip()
    urls = {"CI run": record.url} if record.url else {}
    if record.pr and (pull := links.on_github(record.repository, f"pull/{record.pr}")):
        urls["Pull request"] = pull
    return render_html(triage, subject=subject, links=urls, patches_at=f"{address}/")


def _patch(engine: Engine, _links: Links, address: str, name: str) -> str | None:
    stored = stored_run(engine, address.partition(".")[0])
    return patch_files(stored[1]).get(name) if stored else None


def _review_page(engine: Engine, links: Links, address: str, _name: str) -> str | None:
    if not (stored := stored_review(engine, address.partition(".")[0])):
        return None
    record, review = stored
    subject = f"{record.repository}#{record.pr} at {record.commit[:12]}"
    source_url = links.on_github(record.repository, f"blob/{record.commit}")
    return render_review_html(review, subject=subject, source_url=source_url)

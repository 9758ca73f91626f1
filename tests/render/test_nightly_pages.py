"""The nightly pages in Chromium: from a file, and from the service with no public URL."""

import asyncio
import threading
from datetime import timedelta

import pytest
from aiohttp.test_utils import TestServer

from tests.fake_github.fixtures import github, no_outside_settings, settings  # noqa: F401
from tests.fake_github.github import NAME
from tests.history.script import START, History, hours, mismatch, xunit
from tests.render import showcase
from triage_bot.render.nightly import render_nightly_html
from triage_bot.render.nightly_links import Links
from triage_bot.service.server import make_app
from triage_bot.storage.database import open_database

TESTS = [f"CodeGen/Toy/t{number:02}.ll" for number in range(91)]
GITHUB = f"https://github.com/{NAME}"


@pytest.fixture
def engine(settings):  # noqa: F811
    """Three days with no run of main, which 91 tests break on the second."""
    history = History(open_database(settings.database_url))
    for pr in range(1, 7):
        report = xunit({test: mismatch(test) for test in TESTS if pr > 2}, TESTS)
        where = {"base_commit": f"{pr}" * 40, "base_time": hours(9 * pr - 1), "repository": NAME}
        history.add(9 * pr, f"p{pr}", report, pr=pr, url=f"https://ci.invalid/{pr}", **where)
    yield history.engine
    history.engine.dispose()


@pytest.fixture
def url(settings, engine):  # noqa: F811
    """In a thread of its own, since Playwright's event loop runs in this one."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    server = TestServer(make_app(settings, engine), host="127.0.0.1")
    asyncio.run_coroutine_threadsafe(server.start_server(), loop).result()
    yield f"http://127.0.0.1:{server.port}"
    asyncio.run_coroutine_threadsafe(server.close(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def targets(page, selector):
    return page.locator(f"{selector} a:visible").evaluate_all("all => all.map(a => a.href)")


def test_a_reader_walks_from_the_root_to_a_broken_test(browser, url):
    page = browser.new_page()
    page.goto(f"{url}/nightly")
    assert page.url == f"{url}/nightly/"
    page.goto(url)
    rows = [" ".join(row.split()) for row in page.locator("tr").all_inner_texts()]
    assert rows[1] == "2026-03-12 Thu 91 tests are broken on main. 1 1"

    page.click("text=2026-03-10")
    assert page.locator("[rel=prev]").count() == 0
    for day in (1, 2):
        page.click("[rel=next]")
        assert str(START.date() + timedelta(day)) in page.inner_text("h1")
    assert page.locator("[rel=next]").count() == 0
    page.click("[rel=prev]")
    assert targets(page, "nav")[0] == f"{url}/nightly/"

    page.click("#broken summary")
    page.click(f"text={TESTS[70]}")
    assert page.url.startswith(f"{url}/runs/")
    assert TESTS[70] in page.inner_text(":target")
    page.click("text=Tests on 2026-03-11")
    assert page.url == f"{url}/nightly/2026-03-11"

    page.goto(f"{url}/nightly/2026-03-20/")
    assert page.inner_text("h1") == "There is no summary of 2026-03-20"
    page.click("text=Tests on 2026-03-12")
    assert "91 tests are broken" in page.inner_text(".lead")
    page.close()


def test_one_break_is_one_entry_that_links_to_commits_and_pull_requests(visit, engine):
    page = visit(render_nightly_html(History(engine).summary(2)))
    assert page.locator(".break").count() == 1
    assert "inferred from pull requests" in page.inner_text(".break h3")
    good, bad, last = (digit * 40 for digit in "236")
    assert targets(page, ".break") == [
        f"{GITHUB}/commit/{good}",
        f"{GITHUB}/commit/{bad}",
        f"{GITHUB}/compare/{good}...{bad}",
        f"{GITHUB}/commit/{last}",
        *["https://ci.invalid/6"] * 3,
        *(f"{GITHUB}/pull/{pr}" for pr in range(3, 7)),
    ]


def test_links_to_an_enterprise_server():
    links = Links(github_api="https://api.example.invalid/api/v3")
    assert links.commit("o/r", "c0ffee1") == "https://api.example.invalid/o/r/commit/c0ffee1"
    assert links.commit("o/r", "HEAD") is None


def test_the_page_charts_each_day(show, tmp_path):
    summary = showcase.month(tmp_path, days=6)
    page = show(render_nightly_html(summary))
    bars = page.locator("svg").first.locator("rect")
    heights = bars.evaluate_all("bars => bars.map(bar => bar.getBoundingClientRect().height)")
    runs = [day.runs for day in summary.days]
    assert [round(height / max(heights) * max(runs)) for height in heights] == runs
    assert showcase.BROKEN in page.inner_text("#broken")
    assert showcase.FLAKY in page.inner_text("#flaky")
    assert "96 -DAG checks" in page.inner_text("#slower")

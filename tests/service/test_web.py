"""The webhook and the pages, with no worker behind them."""

import asyncio
import gzip
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime
from urllib.parse import urljoin

import pytest
import requests
from aiohttp import web
from pydantic import SecretStr, TypeAdapter

from tests.fake_github.fixtures import TEST, diff
from tests.fake_github.github import NAME, sign
from tests.fake_github.server import error
from tests.render.examples import REVIEW
from triage_bot.forge.client import connect
from triage_bot.history.record import record_run
from triage_bot.records.review import DiffReview
from triage_bot.records.triage import FailingTest, Fix, FixState, Triage, Verdict
from triage_bot.render.pages import POLICY
from triage_bot.service import pages, webhook
from triage_bot.service.access import page_url
from triage_bot.service.server import make_app
from triage_bot.storage.database import StorageError, exclusive
from triage_bot.storage.deliveries import waiting_deliveries
from triage_bot.storage.records import Run
from triage_bot.storage.reviews import StoredReview, save_review
from triage_bot.storage.summaries import Made, save_summary


@pytest.fixture
def url(settings, engine):
    loop = asyncio.new_event_loop()
    settings = settings.model_copy(update={"pages_password": SecretStr("sesame")})
    runner = web.AppRunner(make_app(settings, engine))
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0).start())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def event(github, pull):
    return github.run_event(github.repository.add_run(pull))


def post(url, body, **headers):
    sent = {
        "X-GitHub-Event": "workflow_run",
        "X-GitHub-Delivery": "1",
        "X-Hub-Signature-256": sign(body),
    }
    sent |= {name.replace("_", "-"): value for name, value in headers.items()}
    return requests.post(f"{url}/webhook", data=body, headers=sent, timeout=30).status_code


def test_githubs_own_signature_vector():
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert webhook.is_signed(b"It's a Secret to Everybody", b"Hello, World!", f"sha256={digest}")


def test_json_form_and_large_deliveries_are_stored_once(github, url, inbox, event):
    large = (event[0], event[1] | {"padding": "x" * (3 << 20)})
    sent = [("a", event, False), ("b", event, True), ("c", large, False), ("a", event, False)]
    for guid, payload, form in sent:
        assert github.deliver(url, payload, guid=guid, form=form).status_code == 202
    assert sorted(waiting_deliveries(inbox, 10)) == ["a", "b", "c"]


def test_what_is_refused_is_not_stored(github, url, inbox, event, pull):
    body = json.dumps(event[1]).encode()
    other = github.run_event(github.repository.add_run(pull), "mallory/llvm-project")
    assert github.deliver(url, event, secret="wrong").status_code == 401
    assert github.deliver(url, other).text == "ignored"
    assert github.deliver(url, ("ping", {"zen": "Keep it logically awesome."})).status_code == 200
    for signature in (None, "", "sha256=", "sha256=\xe9", sign(body + b" ")):
        assert post(url, body, X_Hub_Signature_256=signature) == 401
    assert post(url, b"not json", X_Hub_Signature_256="sha256=0") == 401
    packed = {"Content_Encoding": "gzip", "X_Hub_Signature_256": sign(body)}
    assert post(url, gzip.compress(body), **packed) == 401
    for malformed in (b"", b"\xff", b"[]", b'{"action": "completed"}', b"[" * 100_000):
        assert post(url, malformed) == 400
    assert post(url, b"other=1", Content_Type="application/x-www-form-urlencoded") == 400
    assert post(url, body, X_GitHub_Delivery=None) == 400
    assert post(url, bytes(webhook.MAX_PAYLOAD_BYTES + 1)) == 413
    assert waiting_deliveries(inbox, 10) == {}
    metrics = requests.get(f"{url}/metrics", timeout=10).text
    assert 'triage_deliveries_total{result="wrong-signature"} 8.0' in metrics


def test_a_delivery_counts_as_seen_only_once_stored(github, url, inbox, event, monkeypatch):
    def broken(*_):
        raise StorageError("the disk is full")

    with monkeypatch.context() as patched:
        patched.setattr(webhook, "store_deliveries", broken)
        assert github.deliver(url, event, guid="a").status_code == 503
    assert github.deliver(url, event, guid="a").status_code == 202
    assert list(waiting_deliveries(inbox, 10)) == ["a"]


def test_a_delivery_does_not_wait_for_a_run_to_be_recorded(github, url, engine, inbox, event):
    with exclusive(engine):
        assert github.deliver(url, event, guid="a").status_code == 202
    assert list(waiting_deliveries(inbox, 10)) == ["a"]


def test_pages_and_patches(url, engine):
    fix = Fix(FixState.VERIFIED, Verdict.MECHANICAL, diff=diff())
    triage = Triage(tests=(FailingTest("LLVM :: <script>alert(1)</script>", TEST, fix=fix),))
    record_run(engine, Run("abc", "0" * 40, datetime.now(UTC), NAME, pr=7), triage)
    save_summary(engine, date(2026, 1, 2), "<p>summary", None, Made())

    def get(path):
        return requests.get(url + path, timeout=60)

    page = get("/runs/abc")
    assert f"{NAME}#7" in page.text
    assert 'href="abc/fixes.patch"' in page.text
    assert "<script>alert" not in page.text
    assert page.headers["Content-Security-Policy"].startswith(POLICY)
    patch = get("/runs/abc/fixes.patch")
    assert patch.text == diff()
    assert patch.headers["Content-Type"] == "text/plain; charset=utf-8"
    assert patch.headers["Content-Disposition"] == 'attachment; filename="fixes.patch"'
    assert f"/{NAME}/commit/{'0' * 40}" in page.text
    assert patch.headers["X-Content-Type-Options"] == "nosniff"
    assert 'href="2026-01-02"' in get("/nightly/").text
    assert "<p>summary" in get("/nightly/2026-01-02").text
    assert {get(path).url for path in ("/", "/nightly")} == {f"{url}/nightly/"}
    assert get("/healthz").ok
    absent = ["/runs/abd", "/runs/%00", "/runs/abc/suspicious.patch", "/nightly/2026-01-03"]
    assert {get(path).status_code for path in [*absent, "/nightly/soon", "/runs/"]} == {404}


def test_a_dead_end_says_why_and_leads_on(url, paths):
    for path, why, onward in [
        ("/runs/abd", "A run is kept for 90 days", "/nightly/"),
        ("/reviews/abd", "/triage review", "/nightly/"),
        ("/runs/abc/suspicious.patch", "no such patch", "/runs/abc"),
        ("/runs/abc/other", "no such patch", "/runs/abc"),
        ("/nightly/2026-01-03", "No run is on record", "/nightly/2026-01-02"),
        ("/nightly/<b>", "not a day", "/nightly/"),
        ("/a/b/c/d", "no page at this address", "/nightly/"),
    ]:
        answer = requests.get(url + path, timeout=60)
        assert (answer.status_code, why in answer.text) == (404, True), path
        links = re.findall('href="(.*?)"', answer.text)
        assert url + onward in [urljoin(url + path, link) for link in links]
    for path in ("/runs/abc", "/reviews/def", "/nightly/2026-01-02"):
        assert requests.get(f"{url}{path}/", timeout=60).url == url + path


def test_a_days_page_and_the_list_follow_the_runs(url, engine):
    now = datetime.now(UTC)
    for number in (1, 2):
        record_run(engine, Run(f"r{number}", "0" * 40, now, NAME, pr=number), Triage())
        page = requests.get(f"{url}/nightly/{now.date()}", timeout=60).text
        assert f"0 of {number} run" in page
    assert 'data-label="runs">2<' in requests.get(f"{url}/nightly/", timeout=60).text


def test_a_summary_stays_private_after_its_runs_are_gone(url, engine):
    save_summary(engine, date(2026, 1, 2), "<p>", None, Made(repositories=("o/secret",)))
    assert requests.get(f"{url}/nightly/2026-01-02", timeout=60).status_code == 401


def test_a_reviews_page_links_to_the_lines(url, engine):
    record = StoredReview("abc", NAME, 7, "1" * 40, datetime.now(UTC))
    save_review(engine, record, TypeAdapter(DiffReview).dump_json(REVIEW))
    page = requests.get(f"{url}/reviews/abc", timeout=60).text
    assert f"/{NAME}/blob/{'1' * 40}/llvm/test/A/lost.ll#L12" in page
    assert requests.get(f"{url}/reviews/abd", timeout=10).status_code == 404


@pytest.fixture
def paths(engine):
    """A run, its patch, a review and the summaries."""
    fix = Fix(FixState.VERIFIED, Verdict.MECHANICAL, diff=diff())
    triage = Triage(tests=(FailingTest("LLVM :: add.ll", TEST, fix=fix),))
    record_run(engine, Run("abc", "0" * 40, datetime.now(UTC), NAME, pr=7), triage)
    record = StoredReview("def", NAME, 7, "1" * 40, datetime.now(UTC))
    save_review(engine, record, TypeAdapter(DiffReview).dump_json(REVIEW))
    save_summary(engine, date(2026, 1, 2), "<p>summary", None, Made())
    return [
        "/runs/abc",
        "/runs/abc/fixes.patch",
        "/reviews/def",
        "/nightly/",
        "/nightly/2026-01-02",
    ]


def test_a_private_repositorys_pages_need_a_secret(github, settings, url, paths):
    def status(path, **options):
        return requests.get(url + path, timeout=60, **options).status_code

    github.private = True
    assert {status(path) for path in paths} == {401}
    assert {status(path, auth=("", "wrong")) for path in paths} == {401}
    assert {status(path, auth=("", "sesame")) for path in paths} == {200}
    with connect(settings.model_copy(update={"public_url": url}), NAME) as forge:
        link = page_url(forge, "runs", "abc")
    key = link.rpartition(".")[2]
    assert f'href="abc.{key}/fixes.patch"' in requests.get(link, timeout=60).text
    assert requests.get(f"{link}/fixes.patch", timeout=60).text == diff()
    assert {status(f"/reviews/def.{key}"), status("/runs/abc."), status("/runs/abc.é")} == {401}


def test_so_do_those_of_one_that_github_does_not_call_public(github, url, paths):
    github.on(f"GET /repos/{NAME}$", error(404, "Not Found"))
    assert {requests.get(url + path, timeout=60).status_code for path in paths} == {401}


def test_a_page_is_rendered_once_until_it_changes(url, engine, paths, monkeypatch):
    def read(_reader):
        return requests.get(f"{url}/reviews/def", timeout=60).text

    rendered, run = [], pages.run_capped
    monkeypatch.setattr(pages, "run_capped", lambda *args: rendered.append(args) or run(*args))
    with ThreadPoolExecutor(6) as readers:
        [page] = set(readers.map(read, range(6)))
    assert "lost.ll" in page and len(rendered) == 1
    record = StoredReview("def", NAME, 7, "1" * 40, datetime.now(UTC))
    save_review(engine, record, TypeAdapter(DiffReview).dump_json(replace(REVIEW, tests=())))
    assert "lost.ll" not in read(None)

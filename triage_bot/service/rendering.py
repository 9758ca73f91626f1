"""Makes the page of a stored run or review, in a process with caps."""

import gzip
from collections.abc import Callable

from triage_bot.render.html import render_html
from triage_bot.render.nightly_links import SERVED, Links
from triage_bot.render.patches import patch_files
from triage_bot.render.review_html import render_review_html
from triage_bot.service.stored import stored_review, stored_run
from triage_bot.storage.database import Engine, connect_database

# From the page's address, `ID` or `ID.KEY`, and a patch's name, to its text if there is one.
Render = Callable[[Engine, Links, str, str], str | None]


def packed(render: Render, url: str, links: Links, address: str, name: str) -> bytes | None:
    engine = connect_database(url)
    try:
        text = render(engine, links, address, name)
    finally:
        engine.dispose()
    return None if text is None else gzip.compress(text.encode(errors="surrogateescape"), 6)


def run_page(engine: Engine, links: Links, address: str, _name: str) -> str | None:
    if not (stored := stored_run(engine, address.partition(".")[0])):
        return None
    record, triage = stored
    where = f"#{record.pr}" if record.pr else f" {record.branch}"
    subject = f"{record.repository}{where} at {record.commit[:12]}".strip()
    urls = {"CI run": record.url} if record.url else {}
    if record.pr and (pull := links.on_github(record.repository, f"pull/{record.pr}")):
        urls["Pull request"] = pull
    if commit := links.commit(record.repository, record.commit):
        urls["Commit"] = commit
    urls[f"Tests on {record.at.date()}"] = f"{SERVED}/nightly/{record.at.date()}"
    return render_html(triage, subject=subject, links=urls, patches_at=f"{address}/")


def patch(engine: Engine, _links: Links, address: str, name: str) -> str | None:
    stored = stored_run(engine, address.partition(".")[0])
    return patch_files(stored[1]).get(name) if stored else None


def review_page(engine: Engine, links: Links, address: str, _name: str) -> str | None:
    if not (stored := stored_review(engine, address.partition(".")[0])):
        return None
    record, review = stored
    subject = f"{record.repository}#{record.pr} at {record.commit[:12]}"
    source_url = links.on_github(record.repository, f"blob/{record.commit}")
    return render_review_html(review, subject=subject, source_url=source_url)

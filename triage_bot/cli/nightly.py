"""`triage-bot nightly`"""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from triage_bot.history.nightly import summarize
from triage_bot.history.timeline import YEARS
from triage_bot.render.nightly import (
    render_nightly_html,
    render_nightly_json,
    render_nightly_markdown,
)
from triage_bot.render.nightly_days import with_navigation
from triage_bot.render.nightly_links import Links
from triage_bot.settings import load_settings
from triage_bot.storage.database import Engine, open_database
from triage_bot.storage.runs import first_time, runs_by_day
from triage_bot.storage.summaries import made_summaries
from triage_bot.worktree.trees import find_checkout
from triage_bot.worktree.writing import write_whole

_FILES = {"markdown": "nightly.md", "html": "nightly.html", "json": "nightly.json"}


@click.command("nightly")
@click.option(
    "--date",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="The UTC day.  [default: yesterday; today on history's first day]",
)
@click.option("--format", type=click.Choice(list(_FILES)), default="markdown", show_default=True)
@click.option(
    "--output-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help=f"Also write {', '.join(_FILES.values())} here.",
)
@click.option(
    "--checkout",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Look in its test files for why a test is slow.  [default: the current repository]",
)
@click.option("--post", is_flag=True, help="Comment on the issue TRIAGE_NIGHTLY_ISSUE.")
def command(
    date: datetime | None, format: str, output_dir: Path | None, checkout: Path | None, post: bool
) -> int:
    """Summarise a day: what broke, what is flaky and what is slow.

    The database is TRIAGE_DATABASE_URL.
    """
    if date and date.year not in YEARS:
        raise click.BadParameter(f"{date.date()} is out of range", param_hint="--date")
    settings = load_settings()
    engine = open_database(settings.database_url)
    day = (date or _default_day(engine)).date()
    summary = summarize(engine, day, find_checkout(checkout))
    links = Links(settings.public_url, settings.github_api_url)
    page = render_nightly_html(summary, links)
    if settings.public_url:
        days = {*made_summaries(engine), *runs_by_day(engine)}
        page = with_navigation(page, day, days, f"{settings.public_url}/nightly/")
    texts = {
        "markdown": render_nightly_markdown(summary, links),
        "html": page,
        "json": render_nightly_json(summary),
    }
    if output_dir:
        output_dir.mkdir(parents=True, exist_ok=True)
        for each, name in _FILES.items():
            write_whole(output_dir / name, texts[each])
    click.echo(texts[format].encode(), nl=False)
    if post:
        from triage_bot.forge.tracking import post_summary  # PyGithub is slow to load

        post_summary(settings, day, texts["markdown"])
    return 0


def _default_day(engine: Engine) -> datetime:
    now, first = datetime.now(UTC), first_time(engine)
    return now if first and first.date() == now.date() else now - timedelta(days=1)

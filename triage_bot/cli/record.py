"""`triage-bot record`"""

from datetime import UTC, datetime

import click

from triage_bot.history.blame import blame_run
from triage_bot.history.excuses import excuse_stored, newly_excused
from triage_bot.history.record import Collector, fingerprint, record_run
from triage_bot.history.timeline import YEARS
from triage_bot.parsers.inputs import read_reports
from triage_bot.pipeline import diagnose, resolve
from triage_bot.render.groups import count
from triage_bot.settings import load_settings
from triage_bot.storage.database import open_database
from triage_bot.storage.records import Run, digest


def _word(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and (value.split() != [value] or not value.isprintable()):
        raise click.BadParameter("it must be one word")
    return value


def _time(context: click.Context, parameter: click.Parameter, value: str | None) -> datetime | None:
    if value is None:
        return None
    try:
        time = datetime.fromisoformat(value)
    except ValueError:
        time = datetime.min
    if time.year not in YEARS:
        raise click.BadParameter(f"{value!r} is not a time such as 2026-03-10T14:30:00Z")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


@click.command("record")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("--commit", required=True, metavar="SHA", callback=_word, help="The commit tested.")
@click.option("--pr", type=click.IntRange(1, 2**31), metavar="N", help="Its pull request.")
@click.option("--branch", metavar="NAME", callback=_word, help="Or its branch.")
@click.option(
    "--at",
    metavar="ISO-TIME",
    callback=_time,
    help="When the tests ran; UTC unless it names a zone.  [default: now]",
)
@click.option(
    "--base", metavar="SHA", callback=_word, help="What the pull request was merged into."
)
@click.option("--base-time", metavar="ISO-TIME", callback=_time, help="When that was committed.")
@click.option("--author", metavar="LOGIN", callback=_word, help="Who wrote the pull request.")
def command(
    inputs: tuple[str, ...],
    commit: str,
    pr: int | None,
    branch: str | None,
    at: datetime | None,
    base: str | None,
    base_time: datetime | None,
    author: str | None,
) -> int:
    """Add one run's reports to history.

    INPUT is what `replay` takes. The database is TRIAGE_DATABASE_URL.
    """
    if (pr is None) == (branch is None):
        raise click.UsageError("give either --pr or --branch")
    if branch and (base or base_time or author):
        raise click.UsageError("--base, --base-time and --author go with --pr")
    settings = load_settings()
    seen = Collector()
    reports = read_reports(inputs, seen)
    triage = diagnose(reports)
    repository = settings.repositories[0] if settings.repositories else ""
    where = (repository, commit, pr, branch, at and at.isoformat())
    run_id = digest(*where, fingerprint(reports, seen), *filter(None, [base]))
    run = Run(
        run_id,
        commit,
        at or datetime.now(UTC),
        repository,
        pr,
        branch,
        base,
        base_time,
        author=author,
    )
    engine = open_database(settings.database_url)
    triage = resolve(triage, history=blame_run(engine, run, triage.tests))
    new = record_run(engine, run, triage, seen, reports)
    for other in newly_excused(engine, run, only_latest=False):
        excuse_stored(engine, other.id)
    failing = count(len(triage.tests), "failing test")
    failing += f", {count(len(triage.build_errors), 'build error')}" * bool(triage.build_errors)
    failing += "; the report is cut short" * triage.truncated
    click.echo(f"{'Recorded' if new else 'Already recorded'} run {run.id}: {failing}")
    return 0

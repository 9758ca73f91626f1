"""`triage-bot worker`."""

import click

from triage_bot.cli.serve import require_unix


@click.command()
def command() -> int:
    """Run a further worker on the service's database.

    Settings come from TRIAGE_ environment variables.
    """
    require_unix()
    from triage_bot.service.worker import work
    from triage_bot.settings import load_settings

    work(load_settings())

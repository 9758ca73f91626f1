"""`triage-bot serve`."""

import sys

import click

from triage_bot.errors import TriageError


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, show_default=True)
def command(host: str, port: int) -> int:
    """Run the webhook, the pages and one worker.

    Settings come from TRIAGE_ environment variables.
    """
    require_unix()
    import asyncio

    from triage_bot.service.server import serve
    from triage_bot.service.startup import start
    from triage_bot.service.webhook import webhook_secret
    from triage_bot.settings import load_settings

    settings = load_settings()
    webhook_secret(settings)
    asyncio.run(serve(settings, start(settings), host, port))
    return 0


def require_unix() -> None:
    """Call it before importing the service, which `--help` must not do: Windows has no fcntl."""
    if sys.platform == "win32":
        raise TriageError("the service does not run on Windows")

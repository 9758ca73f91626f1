"""What `serve` and `worker` check before they take any work."""

from triage_bot.errors import TriageError
from triage_bot.forge.client import require_credentials
from triage_bot.service.logs import start_logging
from triage_bot.settings import Settings
from triage_bot.storage.database import Engine, StorageError, open_database


def start(settings: Settings) -> Engine:
    if not settings.repositories:
        raise TriageError("set TRIAGE_REPOSITORIES to the repositories to watch, as owner/name")
    require_credentials(settings)
    try:
        engine = open_database(settings.database_url)
    except StorageError as error:
        raise TriageError(str(error)) from None
    start_logging(settings)
    return engine

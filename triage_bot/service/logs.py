"""One JSON object per line on standard error, with no secret in it."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime

from triage_bot.settings import Settings
from triage_bot.storage.database import parse_url

current_job: ContextVar[str | None] = ContextVar("job", default=None)


class _JsonFormatter(logging.Formatter):
    def __init__(self, secrets: list[str]) -> None:
        super().__init__()
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        # We log no secret, but a library's error might quote one.
        message = super().format(record)
        for secret in self._secrets:
            message = message.replace(secret, "***")
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "job": current_job.get(),
            "message": message,
        }
        return json.dumps({name: value for name, value in entry.items() if value is not None})


def start_logging(settings: Settings) -> None:
    given = settings.webhook_secret, settings.github_token, settings.pages_password
    secrets = [secret.get_secret_value() for secret in given if secret]
    secrets += filter(None, [parse_url(settings.database_url).password])
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("triage_bot").setLevel(logging.INFO)
    # DBOS adds a handler with a format of its own unless it finds one.
    logging.getLogger("dbos").addHandler(logging.NullHandler())

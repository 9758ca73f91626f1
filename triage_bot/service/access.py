"""Who may read a page: anyone if its repository is public, and else only those with a secret."""

import hmac
import logging
import threading
import time
from collections.abc import Iterable
from contextlib import suppress

from aiohttp import BasicAuth

from triage_bot.errors import TriageError
from triage_bot.forge.client import Forge, Unavailable, connect
from triage_bot.settings import Settings

_REMEMBER_SECONDS = 60

log = logging.getLogger(__name__)


def page_url(forge: Forge, kind: str, page_id: str) -> str | None:
    """For a comment. Its readers can see the repository, so the link holds the page's key."""
    if not forge.settings.public_url:
        return None
    key = forge.repository.private is not False and _key(forge.settings, page_id)
    return f"{forge.settings.public_url}/{kind}/{page_id}" + (f".{key}" if key else "")


def _key(settings: Settings, page_id: str) -> str | None:
    if not settings.webhook_secret:
        return None
    secret = settings.webhook_secret.get_secret_value().encode()
    return hmac.new(secret, f"page {page_id}".encode(), "sha256").hexdigest()[:32]


def _same(given: str, secret: str | None) -> bool:
    both = (text.encode(errors="surrogatepass") for text in (given, secret or ""))
    return bool(secret) and hmac.compare_digest(*both)


class Access:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._known: dict[str, tuple[float, bool]] = {}  # when we asked, and whether it is public
        self._asking = threading.Lock()

    def has_key(self, page_id: str, key: str) -> bool:
        return _same(key, _key(self._settings, page_id))

    def has_password(self, authorization: str) -> bool:
        """The header of HTTP's basic authentication, with any user name."""
        password = self._settings.pages_password
        with suppress(ValueError):
            given = BasicAuth.decode(authorization, "utf-8").password
            return _same(given, password.get_secret_value() if password else None)
        return False

    def all_public(self, repositories: Iterable[str]) -> bool:
        """A run that was recorded with no repository may be of any that we watch."""
        names = {name for each in repositories for name in self._or_watched(each)}
        return all(map(self._is_public, sorted(names)))

    def _or_watched(self, repository: str) -> tuple[str, ...]:
        return (repository,) if repository else self._settings.repositories

    def _is_public(self, repository: str) -> bool:
        """Not unless GitHub has said so. While it does not answer, its last word stands."""
        with self._asking:
            asked, public = self._known.get(repository, (None, False))
            if asked is None or time.monotonic() - asked > _REMEMBER_SECONDS:
                try:
                    with connect(self._settings, repository) as forge:
                        public = forge.repository.private is False
                except TriageError as error:
                    public = public and isinstance(error, Unavailable)
                    log.warning("cannot tell whether the repository is public: %s", error)
                self._known[repository] = time.monotonic(), public
            return public

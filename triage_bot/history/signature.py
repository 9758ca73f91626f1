"""What makes two failures of one test the same failure."""

import re
from collections.abc import Iterable

from triage_bot.model import FailingTest, Failure
from triage_bot.parsers.platforms import DEFAULT, platform_of
from triage_bot.storage.records import digest

_NUMBER = re.compile(r"0x[0-9a-fA-F]+|\d+")
_LOCATION = re.compile(r"[\\/]|:\d")


def signature(test: FailingTest) -> str:
    """The failing directives and their patterns, or else the message; no path or line number.

    Stored signatures are compared with new ones, so a change here forgets history.
    """
    if test.failure is Failure.TIMEOUT:  # wherever the clock stopped it
        return digest(test.failure.value)
    directives = {
        (check.prefix or "", str(check.kind), " ".join((check.expected or "").split()))
        for check in test.checks
    }
    message = "" if test.failure is Failure.MISMATCH else _without_locations(test.message or "")
    return digest(test.failure.value, sorted(directives), message)


def symptom(test: FailingTest) -> str | None:
    """What was found in place of the patterns. None when the report shows nothing of a cause."""
    if not (test.checks or test.message or test.failure is Failure.TIMEOUT):
        return None
    return digest(sorted({" ".join((check.actual or "").split()) for check in test.checks}))


def systems(platforms: Iterable[str]) -> frozenset[str]:
    """These platforms, each by its one name. History that holds older names is read this way."""
    return frozenset(platform_of(name) or DEFAULT for name in platforms) or frozenset({DEFAULT})


def _without_locations(message: str) -> str:
    words = (word for word in message.split() if not _LOCATION.search(word))
    return _NUMBER.sub("0", " ".join(words))

"""The digests and names by which history compares failures."""

from collections.abc import Iterable

from triage_bot.diagnosis.identity import failure_key
from triage_bot.parsers.platforms import DEFAULT, platform_of
from triage_bot.records.triage import FailingTest, Failure
from triage_bot.storage.records import digest


def signature(test: FailingTest) -> str:
    """Equal for the same failure."""
    return digest(*failure_key(test))


def symptom(test: FailingTest) -> str | None:
    """What was found in place of the patterns. None when the report shows nothing of a cause."""
    if not (test.checks or test.message or test.failure is Failure.TIMEOUT):
        return None
    return digest(sorted({" ".join((check.actual or "").split()) for check in test.checks}))


def systems(platforms: Iterable[str]) -> frozenset[str]:
    """These platforms, each by its one name. History that holds older names is read this way."""
    return frozenset(platform_of(name) or DEFAULT for name in platforms) or frozenset({DEFAULT})

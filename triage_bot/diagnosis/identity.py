"""What makes two failures of one test the same failure."""

import re

from triage_bot.records.triage import FailingTest, Failure

# `0x7ffe02`, `12`; and a word with a path or a line number in it: `lib/X.cpp`, `X.cpp:10`
_NUMBER = re.compile(r"0x[0-9a-fA-F]+|\d+")
_LOCATION = re.compile(r"[\\/]|:\d")


def failure_key(test: FailingTest) -> tuple[object, ...]:
    """The failing directives and their patterns, or else the message; no path or line number.

    History stores digests of these, so a change here forgets its failures.
    """
    others = sorted(
        (other.failure.value, _without_locations(other.message)) for other in test.elsewhere
    )
    if test.failure is Failure.TIMEOUT:  # wherever the clock stopped it
        return test.failure.value, *others
    directives = {
        (check.prefix or "", str(check.kind), " ".join((check.expected or "").split()))
        for check in test.checks
    }
    message = "" if test.failure is Failure.MISMATCH else _without_locations(test.message)
    return test.failure.value, sorted(directives), message, *others


def _without_locations(message: str | None) -> str:
    words = (word for word in (message or "").split() if not _LOCATION.search(word))
    return _NUMBER.sub("0", " ".join(words))

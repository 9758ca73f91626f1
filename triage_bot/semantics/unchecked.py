"""How any part of the behaviour check gives up on a function."""

from enum import Enum

from triage_bot.findings.finding import Finding

_MAX_QUOTED = 60


class Unchecked(Exception):
    """The function holds something that we do not know, or is past a limit."""

    def __init__(self, kind: Enum, *texts: str) -> None:
        super().__init__(kind, *texts)
        self.finding = Finding(kind, tuple(text[:_MAX_QUOTED] for text in texts))

"""A test before and after an edit: all that comparing and the behaviour check need."""

from dataclasses import dataclass

from triage_bot.filecheck.accepting import Rewrite
from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.execution import Output


@dataclass(frozen=True)
class Change:
    path: str  # from the repository root
    before: TestFile  # empty for a new test
    after: TestFile  # empty for a deleted one
    outputs: tuple[Output, ...] = ()  # of the new compiler, where one ran
    base_outputs: tuple[Output, ...] = ()  # of the base compiler, where one ran
    by_hand: bool = False  # a fix of ours, not the author, may have edited hand-written checks
    accepted: tuple[Rewrite, ...] = ()  # by the user, for that edit

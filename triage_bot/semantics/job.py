"""What a way of running new code is given."""

from dataclasses import dataclass

from triage_bot.filecheck.runlines import RunLine
from triage_bot.filecheck.testfile import TestFile


@dataclass(frozen=True)
class Job:
    """The changed functions of one test under one RUN line."""

    path: str
    run: RunLine  # of `after`
    before: TestFile
    after: TestFile
    functions: tuple[str, ...]  # all are defined in the test's IR
    output: str | None = None  # of the new compiler, where one ran
    base_output: str | None = None
    old_prefixes: tuple[str, ...] = ()  # those of the same RUN line in `before`
    given: str | None = None  # what the compiler read, where that was not the test itself

    @property
    def source(self) -> str:
        return self.after.text if self.given is None else self.given

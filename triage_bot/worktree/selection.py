"""The tests that a WHAT means: a path, a glob, a cause's number, or a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from triage_bot.errors import TriageError
from triage_bot.records.triage import Behaviour, FailingTest, Failure, FixState, Triage, Verdict
from triage_bot.render.groups import Group, group_of

if TYPE_CHECKING:  # `show` and `apply` start sooner without it
    from triage_bot.records.review import DiffReview, ReviewedTest

_WORDS = {*Verdict, *FixState, *Failure, *(group.word for group in Group)}


@dataclass(frozen=True)
class Selection:
    triage: Triage
    checkout: Path | None

    def tests(self, whats: Sequence[str]) -> list[FailingTest]:
        """Those that any of these means, in the triage's order."""
        names = {test.name for what in whats for test in self._meant(what)}
        return [test for test in self.triage.tests if test.name in names]

    def fixes(
        self, only: Sequence[str], skip: Sequence[str], *, include_suspicious: bool
    ) -> tuple[list[FailingTest], list[FailingTest]]:
        """The fixes to apply, and those that were meant but need to be asked for more plainly.

        A suspicious fix is taken when it is asked for by name or verdict. Wrong code needs both
        its name and `include_suspicious`.
        """
        skipped = {test.fixed_path for test in self.tests(skip)}
        named = {path for what in only if (path := self._named(what))}
        taken: list[FailingTest] = []
        held: list[FailingTest] = []
        for test in self.tests(only) if only else self.triage.tests:
            if not test.fix.diff or test.fixed_path in skipped:
                continue
            if test.fix.miscompiled:
                wanted = include_suspicious and test.path in named
            elif test.fix.review is Verdict.SUSPICIOUS:
                wanted = include_suspicious or test.path in named or Verdict.SUSPICIOUS in only
            else:
                wanted = True
            (taken if wanted else held).append(test)
        return taken, held

    def _meant(self, what: str) -> list[FailingTest]:
        tests, causes = self.triage.tests, self.triage.causes
        if what in _WORDS:
            return [test for test in tests if what in _words_for(test)]
        if what.isascii() and what.isdigit():
            if not 1 <= int(what) <= len(causes):
                raise TriageError(f"there is no cause {what}: there are {len(causes)}")
            return [test for test in tests if test.name in causes[int(what) - 1].tests]
        pattern = from_root(what, self.checkout)
        exact = [test for test in tests if what == test.name or pattern == test.path]
        found = exact or [test for test in tests if test.path and matches(test.path, pattern)]
        if not found:
            raise TriageError(
                f"no test matches {what!r}; give a test's path, a glob, a cause's number, "
                f"or one of {', '.join(Verdict)} and {Behaviour.WRONG}"
            )
        return found

    def _named(self, what: str) -> str | None:
        """The path of the one test that this spells out."""
        [path, *others] = {test.path or "" for test in self._meant(what)} or {""}
        return path if not others and Path(what).name == Path(path).name else None


def from_root(what: str, checkout: Path | None) -> str:
    """A shell completes paths from the current folder."""
    try:
        path = Path(what).resolve(strict=True)
    except OSError:
        return what.removeprefix("./").rstrip("/")
    inside = checkout and path.is_relative_to(checkout)
    return path.relative_to(checkout or "").as_posix() if inside else what


def reviewed_tests(
    review: "DiffReview", whats: Sequence[str], checkout: Path | None
) -> "list[ReviewedTest]":
    """As `Selection.tests`, with a review's own words: `wrong`, `lost` and `worse`."""
    from triage_bot.render.review_summary import Concern, concerns_of  # `apply` has no use for it

    words = {*Verdict, *(concern.word for concern in Concern)}
    # lit's name is the suite's, and then an end of the path.
    others = [what.rpartition(" :: ")[2] for what in whats if what not in words]
    as_triage = Triage(
        tests=tuple(FailingTest(test.path, test.path) for test in review.tests),
        causes=review.causes,
    )
    paths = {test.path for test in Selection(as_triage, checkout).tests(others)}
    return [
        test
        for test in review.tests
        if test.path in paths or {test.review, *(c.word for c in concerns_of(test))} & {*whats}
    ]


def _words_for(test: FailingTest) -> tuple[str | None, ...]:
    return test.fix.review, test.fix.state, test.failure, group_of(test).word


def matches(path: str, pattern: str) -> bool:
    """`add.ll`, `X86/add*` and `CodeGen/X86` all match llvm/test/CodeGen/X86/add.ll."""
    return (
        pattern == "."
        or f"/{pattern}/" in f"/{path}/"
        or any(fnmatchcase(f"/{path}", f"*/{pattern}{rest}") for rest in ("", "/*"))
    )

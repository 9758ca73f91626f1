"""What the comment, the page and the terminal all say of a reviewed diff.

Sentences are plain text, with quoted code in backticks.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from urllib.parse import quote

from triage_bot.records.review import ChangedFunction, DiffReview, FileStatus, Remark, ReviewedTest
from triage_bot.records.triage import Behaviour, FunctionBehaviour, Gap, Instructions
from triage_bot.render import behaviour
from triage_bot.render.groups import count, short_paths
from triage_bot.render.overview import incomplete
from triage_bot.render.text import clipped, listed, quoted


class Concern(Enum):
    """The weightiest first: the word for a page's filter, and the heading."""

    WRONG = "wrong", "Wrong code"
    LOST = "lost", "Lost coverage"
    WORSE = "worse", "Worse code"
    DIFFERS = "differs", "Unchecked, with other results than the old code"
    NO_CHECKS = "no-checks", "New, with no checks"
    WRONG_BEFORE = "wrong-before", "Wrong code that this change did not cause"

    def __init__(self, word: str, heading: str) -> None:
        self.word = word
        self.heading = heading


@dataclass(frozen=True)
class Concerned:
    test: ReviewedTest
    remarks: list[Remark]
    functions: Sequence[FunctionBehaviour] = ()  # where the remarks are counterexamples

    @property
    def command(self) -> str | None:
        """Shows the first counterexample again."""
        example = self.functions[0].counterexample if self.functions else None
        return example.command if example else None


@dataclass(frozen=True)
class Resized:
    test: ReviewedTest
    function: ChangedFunction
    instructions: Instructions

    @property
    def growth(self) -> int:
        return self.instructions.after - self.instructions.before


_FROM_THIS_CHANGE = (Concern.WRONG, Concern.LOST, Concern.WORSE)


def concerns_of(test: ReviewedTest) -> dict[Concern, Concerned]:
    found = {
        Concern.LOST: Concerned(test, list(test.lost)),
        Concern.WORSE: Concerned(test, list(test.worse)),
        Concern.NO_CHECKS: Concerned(test, list(test.no_checks)),
    }
    for concern, functions in (
        (Concern.WRONG, behaviour.newly_wrong(test.semantics)),
        (Concern.DIFFERS, behaviour.differing(test.semantics)),
        (Concern.WRONG_BEFORE, behaviour.wrong_before(test.semantics)),
    ):
        remarks = [Remark(behaviour.counterexample(f), f.line, f.name) for f in functions]
        found[concern] = Concerned(test, remarks, functions)
    return {concern: found[concern] for concern in Concern if found[concern].remarks}


def concerns(review: DiffReview) -> dict[Concern, list[Concerned]]:
    found: dict[Concern, list[Concerned]] = {concern: [] for concern in Concern}
    for test in review.tests:
        for concern, concerned in concerns_of(test).items():
            found[concern].append(concerned)
    return {concern: tests for concern, tests in found.items() if tests}


def worth_a_comment(review: DiffReview) -> bool:
    """Whether to speak unasked."""
    return any(concern in _FROM_THIS_CHANGE for concern in concerns(review))


def headline(review: DiffReview) -> str:
    """It gives the all-clear only for what was looked at, and only if that was everything."""
    if not review.tests and review.complete:
        return "No test changes"
    found = concerns(review)
    parts = [f"{c.heading.lower()} in {len(found[c]):,}" for c in _FROM_THIS_CHANGE if c in found]
    changed = len({test.path for test in review.tests} | {path for path, _ in review.unread})
    title = f"{count(changed, 'test')} {'changes' if changed == 1 else 'change'}"
    if not review.complete:
        gaps = f"the review is {incomplete(review.gaps or [Gap.UNREAD])}"
        return f"{title}: {', '.join(parts)}; {gaps}" if parts else f"{title}: {gaps}"
    if parts:
        return f"{title}: {', '.join(parts)}"
    checks = [test.semantics for test in review.tests if test.semantics]
    if not checks or {f.status for each in checks for f in each.functions} == {Behaviour.UNCHECKED}:
        return f"{title}: found no lost coverage or worse code; the new code is unchecked"
    return f"{title}: found no wrong code, lost coverage or worse code"


def against(review: DiffReview) -> str:
    return f"The base is {quoted(review.base)}." if review.base else ""


def what_was_checked(review: DiffReview) -> str:
    tally = behaviour.tally(test.semantics for test in review.tests)
    notes = [tally or "Whether the new code is right was not checked."]
    reasons = Counter(f.reason for t in review.tests for f in behaviour.unchecked(t.semantics))
    if reasons and (reason := reasons.most_common(1)[0][0]):
        lead = "Why unchecked" if len(reasons) == 1 else "Why unchecked, most often"
        notes.append(f"{lead}: {clipped(reason, 120)}.")
    if failing := [test.path for test in review.tests if test.fails_with_build]:
        names = listed(list(short_paths(failing).values()), 4)
        notes.append(f"Failing with this build, so only the checks were read: {names}.")
    return " ".join(notes)


def what_to_read(review: DiffReview) -> str | None:
    renamed = sum(test.lines.renamed for test in review.tests)
    repeated = sum(test.lines.repeated for test in review.tests)
    left = sum(test.lines.to_read for test in review.tests)
    if not (total := renamed + repeated + left):
        return None
    parts = [
        f"{renamed:,} only renamed or reordered" if renamed else "",
        f"{repeated:,} in repeated edits" if repeated else "",
        f"{left:,} left to read",
    ]
    return f"{count(total, 'changed line')}: {', '.join(filter(None, parts))}."


def most_to_read(review: DiffReview) -> list[ReviewedTest]:
    tests = (test for test in review.tests if test.lines.to_read)
    return sorted(tests, key=lambda test: -test.lines.to_read)


def resized(review: DiffReview, most: int) -> dict[str, list[Resized]]:
    """The functions that grew and shrank most, each once, under its most extreme RUN line."""
    found = [
        Resized(test, function, counts)
        for test in review.tests
        for function in test.functions
        # A function that came or went with its input did not grow or shrink.
        if (counts := function.instructions) and counts.before and counts.after
    ]
    extremes: dict[str, list[Resized]] = {}
    for title, sign in (("Grew most", 1), ("Shrank most", -1)):
        once: dict[tuple[str, str], Resized] = {}
        for each in sorted(found, key=lambda each: -sign * each.growth):
            if sign * each.growth > 0 and len(once) < most:
                once.setdefault((each.test.path, each.function.name), each)
        if once:
            extremes[title] = list(once.values())
    return extremes


def before_and_after(counts: Instructions) -> str:
    """29 → 44 (+15)"""
    growth = counts.after - counts.before
    change = f" ({'+' if growth > 0 else '−'}{abs(growth):,})" if growth else ""
    return f"{counts.before:,} → {counts.after:,}{change}"


def line_url(source_url: str | None, test: ReviewedTest, line: int | None) -> str | None:
    """`source_url` is GitHub's `blob/COMMIT`. A deleted test has no page there."""
    if not source_url or test.status is FileStatus.DELETED:
        return None
    path = quote(test.path, errors="surrogateescape")
    return f"{source_url}/{path}" + (f"#L{line}" if line else "")

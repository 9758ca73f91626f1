"""What the comment, the page and the terminal all say of one test or one cause.

Sentences are plain text, with quoted code in backticks.
"""

from collections import Counter

from triage_bot.diagnosis.guesses import line_found
from triage_bot.parsers.records import Kind
from triage_bot.records.triage import (
    Authoring,
    Check,
    Drift,
    FailingTest,
    Failure,
    FixState,
    Verdict,
)
from triage_bot.render import behaviour
from triage_bot.render.groups import CauseTests, count
from triage_bot.render.sentences.expected import mismatch
from triage_bot.render.text import listed, pasteable, quoted


def title(part: CauseTests) -> str:
    return quoted(part.cause.message) if part.cause.message else part.cause.title


def crash_site(test: FailingTest) -> str | None:
    """in pass `X86 DAG->DAG Instruction Selection` on function `f`"""
    if not test.crash:
        return None
    places = (("in pass", test.crash.pass_), ("on function", test.crash.function))
    return " ".join(f"{words} {quoted(name)}" for words, name in places if name) or None


def reasons(test: FailingTest) -> list[str]:
    """Why the test is in its group, the weightiest reason first."""
    fix = test.fix
    if wrong := behaviour.newly_wrong(fix.semantics):
        return [behaviour.first_counterexample(wrong)]
    if test.excused:
        return [test.origin_evidence] if test.origin_evidence else []
    if fix.review is Verdict.SUSPICIOUS and (old := behaviour.wrong_before(fix.semantics)):
        return [behaviour.first_counterexample(old), *fix.reasons[:1]]
    said = list(fix.reasons)
    if fix.state is not FixState.VERIFIED:
        said = [*_mismatches(test)[:1], *said]
    if fix.state is FixState.NOT_TRIED and test.failure is Failure.MISMATCH:
        said += ["hand-written checks"] if test.authoring is Authoring.HAND_WRITTEN else []
        said += [f"more than renumbering: {hint}" for hint in test.hints]
    return said


def in_full(test: FailingTest) -> list[str]:
    """All that is known of a test, with every counterexample."""
    semantics = test.fix.semantics
    wrong = behaviour.newly_wrong(semantics) + behaviour.wrong_before(semantics)
    # With a counterexample, `Fix.reasons` ends with that again.
    why = [*map(behaviour.counterexample, wrong), *test.fix.reasons[:1]] if wrong else reasons(test)
    why = [*why, *(each for each in _mismatches(test) if each not in why)]
    return [*why, *behaviour.results(semantics), *notes(test)]


def _mismatches(test: FailingTest) -> list[str]:
    return [mismatch(diagnostic, test.path) for diagnostic in test.diagnostics]


def shared_reasons(tests: list[FailingTest]) -> dict[str, str]:
    """Why many tests got no fix, such as a suite that cannot load: each reason, said once."""
    unfixed = (test.fix for test in tests if test.fix.state in (FixState.NOT_TRIED, FixState.ERROR))
    counts = Counter(reason for fix in unfixed for reason in set(fix.reasons))
    return {why: f"{count(n, 'test')}: {why}" for why, n in counts.most_common() if n > 2}


def notes(test: FailingTest) -> list[str]:
    """What else there is to know of a test."""
    fix = test.fix
    said = []
    if site := crash_site(test):
        said.append(f"crashes {site}")
    if (counts := fix.instructions) and counts.before != counts.after:
        said.append(f"changed functions: {counts.before:,} → {counts.after:,} instructions")
    if fix.base_churn:
        said.append(f"the script rewrites {count(fix.base_churn, 'line')} with the base build too")
    said += elsewhere(test)
    if test.truncated:
        said.append("the report cuts this test's output short")
    return said


def elsewhere(test: FailingTest) -> list[str]:
    """How the test fails on other platforms, where that differs."""
    return [
        f"on {listed(other.platforms, 3) or 'another platform'} the failure is different: "
        f"{other.failure}{f', {quoted(other.message)}' if other.message else ''}"
        for other in test.elsewhere
    ]


def see_again(test: FailingTest) -> str | None:
    """The command that shows the test's first counterexample, or else its failure."""
    semantics = test.fix.semantics
    shown = behaviour.with_counterexamples(semantics)
    example = shown[0].counterexample if shown else None
    return pasteable((example and example.command) or test.reproduce)


def regenerate(test: FailingTest) -> str | None:
    """The script would write wrong code into the test, so a miscompile gets no command."""
    return None if test.fix.miscompiled else pasteable(test.fix.command)


def commands(test: FailingTest) -> dict[str, str]:
    """By what each is for."""
    both = {"To see it again": see_again(test), "To regenerate its checks": regenerate(test)}
    return {label: command for label, command in both.items() if command}


def difference(check: Check) -> list[str]:
    """A check's place, then `-` expected, `+` found, or `?` what FileCheck only guesses."""
    place = f"line {check.line}" if check.line else check.file or "FileCheck"
    place += f" in {check.function}" if check.function else ""
    label = "-".join(filter(None, (check.prefix, None if check.kind is Kind.PLAIN else check.kind)))
    actual = line_found(check)
    label += "" if check.drift is Drift.UNKNOWN or actual != check.actual else f" ({check.drift})"
    head = f"{place}: {label}" if label else place
    if actual is None or check.kind is Kind.NOT:
        found = f" (found: {actual})" if actual else ""
        pattern = [f"  {check.expected or ''}{found}"] if check.expected or found else []
        return [f"{head}: {check.message}", *pattern]
    if _guessed(check):
        return [head, f"- {check.expected}", f"? {check.actual}  (FileCheck's guess)"]
    if check.drift is Drift.INSERTED_LINE:
        return [head, f"+ {check.actual}", f"  {check.expected}"]
    return [head, f"- {check.expected}", f"+ {check.actual}"]


def _guessed(check: Check) -> bool:
    """A triage stored before `guessed` existed shows it only by the kind and the drift."""
    anywhere = check.kind in (Kind.PLAIN, Kind.DAG, Kind.LABEL, Kind.COUNT)
    return check.guessed or (anywhere and check.drift is Drift.UNKNOWN)

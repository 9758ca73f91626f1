"""Lost coverage, and the guard's objections."""

from collections.abc import Iterable, Iterator, Sequence

from triage_bot.findings.coverage import Lost, Objection
from triage_bot.findings.finding import Finding
from triage_bot.render.text import quoted, some_of


def sentences(findings: Iterable[Finding]) -> Iterator[str]:
    """One for each kind."""
    for found in by_kind(findings):
        first = found[0]
        if isinstance(first.kind, Objection):
            yield _objection(first)
        else:
            shows_run = first.run_line and first.kind is not Lost.OPTION
            yield _loss(found) + (f" (RUN at line {first.run_line})" if shows_run else "")


def a_few(texts: Iterable[str | None]) -> str:
    """The first distinct ones, quoted, and how many more there are."""
    return some_of([*dict.fromkeys(filter(None, texts))], 3, lambda text: quoted(text, 80))


def by_kind(findings: Iterable[Finding]) -> Iterable[list[Finding]]:
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.kind, []).append(finding)
    return groups.values()


def _objection(finding: Finding) -> str:
    match finding.kind:
        case Objection.LIT_LINE:
            what = "a RUN line or another of lit's directives"
            return f"it changes {what}: {quoted(finding.texts[0])}"
        case Objection.INPUT:
            return f"it changes the test's input, first at {quoted(finding.texts[0])}"
        case Objection.BINARY:
            return "it makes `UTC_ARGS` name a binary"
    return "it adds a line that does more than check"


def _loss(found: Sequence[Finding]) -> str:
    first = found[0]
    functions = a_few(f.function for f in found)
    where = f" in {functions}" if functions else ""
    texts = a_few(f.texts[0] for f in found if f.texts)
    others = f" and {len(found) - 1} more" if len(found) > 1 else ""
    match first.kind:
        case Lost.TEST:
            return "the test is deleted"
        case Lost.RUN_LINE:
            return f"it removes the RUN line {quoted(first.texts[0])}{others}"
        case Lost.OPTION:
            return f"FileCheck is no longer given {texts}"
        case Lost.CONDITION:
            conditions = (": ".join(filter(None, f.texts)) for f in found)
            return f"it adds {a_few(conditions)}"
        case Lost.FUNCTION:
            return f"it deletes the function{'s' * (len(found) > 1)} {functions}"
        case Lost.ALL_CHECKS:
            return f"it loses the checks of {functions}"
        case Lost.CHECK:
            return f"it deletes {quoted(first.texts[0])}{others}{where}"
        case Lost.EMITTED:
            count = "a line that is" if len(found) == 1 else f"{len(found)} lines that are"
            lines = a_few(f.texts[1] for f in found)
            return f"it loses the checks of {count} still emitted{where}: {lines}"
        case Lost.NEGATIVE:
            return f"it loses the negative check for {texts}{where}"
        case Lost.RELAXED:
            old, new = first.texts
            what = f"relaxes {quoted(old)} to" if old else "adds the looser check"
            return f"it {what} {quoted(new)}{others and ',' + others}{where}"
    return f"it loses the checks of {texts}"

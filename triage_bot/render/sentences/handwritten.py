"""Hand edits, and why there is none."""

from collections.abc import Iterable, Iterator, Sequence

from triage_bot.findings.finding import Finding
from triage_bot.findings.handwritten import Edited, NotEdited
from triage_bot.render.sentences.coverage import a_few, by_kind
from triage_bot.render.sentences.quoting import narrowed
from triage_bot.render.text import quoted


def sentences(findings: Iterable[Finding]) -> Iterator[str]:
    for found in by_kind(findings):
        yield _edit(found) if isinstance(found[0].kind, Edited) else _refusal(found[0])


def _edit(found: Sequence[Finding]) -> str:
    first = found[0]
    patterns = a_few(finding.texts[0] or "-EMPTY" for finding in found)
    checks = "a check" if len(found) == 1 else f"{len(found)} checks"
    match first.kind:
        case Edited.REWRITTEN:
            old, new = (quoted(text, 90) for text in narrowed(first.texts[0], first.texts[1], 90))
            more = f" (and {len(found) - 1} more rewritten)" if len(found) > 1 else ""
            return f"line {first.line} no longer checks {old}, but {new}{more}"
        case Edited.DELETED:
            return f"the test no longer checks {patterns} ({checks} deleted)"
        case Edited.ADDED:
            return f"it adds {checks}: {patterns}"
        case Edited.SPLIT:
            shared, own = quoted(first.texts[0]), a_few(first.texts[1:])
            return f"RUN lines now disagree on {checks}, so it splits {shared} into {own}"
        case Edited.MOVED:
            return f"it moves {checks} to follow the new order: {patterns}"
    return (
        f"the -NOT on line {first.line} forbids {quoted(first.texts[0])} and was left alone, "
        f"but the output now spells that {quoted(first.texts[1])}"
    )


def _refusal(finding: Finding) -> str:
    line, pattern = finding.line, quoted(finding.texts[0]) if finding.texts else ""
    match finding.kind:
        case NotEdited.ELSEWHERE:
            return "the failing checks are not in the test file, or their input is not at hand"
        case NotEdited.NOT_UNDERSTOOD:
            return "it fails in a way that an edit of its checks is not tried for"
        case NotEdited.TOO_COMPLEX:
            return "its checks are too many, or their patterns too slow, to be edited"
        case NotEdited.FORBIDDEN:
            where = f"line {line}" if line else "`--implicit-check-not`"
            return f"{where} forbids what is now there: {pattern}"
        case NotEdited.AMBIGUOUS:
            return f"more than one line of the output could be the one that line {line} means"
        case NotEdited.CALLEE:
            return (
                f"line {line} expects {quoted(finding.texts[1])}, and no line of the output fits; "
                "a callee or other symbol is never changed"
            )
        case NotEdited.GONE:
            where = f" in {quoted(finding.function)}" if finding.function else ""
            return (
                f"what the test is about has gone from the output{where}: "
                f"{a_few(finding.texts)} (line {line})"
            )
        case NotEdited.GENERATED:
            return f"line {line}, which the script wrote, does not match: {pattern}"
        case NotEdited.BESIDE_CODE:
            return f"line {line} has code before its check, and checks must be added or deleted"
        case NotEdited.CONFLICT:
            return (
                f"its RUN lines share checks and now disagree (RUN at line {finding.run_line}); "
                "split the shared lines by prefix"
            )
    return f"no edit makes the checks around line {line} pass: {pattern}"

"""What history shows of a test, in words."""

from collections.abc import Iterable, Iterator

from triage_bot.findings.finding import Finding
from triage_bot.findings.history import Seen

_SLOW = {
    Seen.MANY_RUN_LINES: "RUN lines",
    Seen.MANY_DAG_CHECKS: "-DAG checks",
    Seen.MANY_WILDCARDS: "broad patterns (.*)",
    Seen.MANY_LINES: "lines",
}


def sentences(findings: Iterable[Finding]) -> Iterator[str]:
    return map(sentence, findings)


def sentence(finding: Finding) -> str:
    texts, numbers = finding.texts, finding.numbers
    latest = ", ".join(map(str, numbers[1:]))
    match finding.kind:
        case Seen.FAILS_ON_BRANCH:
            return f"fails the same way on {texts[0]} at {texts[1][:12]} ({texts[2]} UTC)"
        case Seen.PASSED_ON_BRANCH:
            return f"passed on {texts[0]} at {texts[1][:12]} ({texts[2]} UTC)"
        case Seen.FAILS_IN_OTHERS:
            when = f"at {texts[1]}" if texts[1] == texts[2] else f"from {texts[1]} to {texts[2]}"
            return (
                f"fails the same way in {numbers[0]} other pull requests (the latest: {latest})"
                f" that were tested on {texts[0]} as it stood {when} UTC"
            )
        case Seen.FAILED_AND_PASSED:
            return f"failed and passed on the same commit, {texts[0][:12]} ({texts[1]})"
        case Seen.COMES_AND_GOES:
            return (
                f"failed the same way in {numbers[0]} unrelated pull requests"
                f" (the latest: {latest}), and passed in between"
            )
        case Seen() as kind:
            return " in ".join([f"{numbers[0]:,} {_SLOW[kind]}", *texts])
    raise ValueError(finding.kind)

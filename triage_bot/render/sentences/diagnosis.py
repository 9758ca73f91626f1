"""What a report shows of a failing test, in words."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from triage_bot.diagnosis.diagnose import Diagnosis
from triage_bot.findings.diagnosis import Shown
from triage_bot.findings.finding import Finding
from triage_bot.records.triage import FailingTest


def sentences(findings: Iterable[Finding]) -> Iterator[str]:
    return map(_sentence, findings)


def in_words(diagnosis: Diagnosis) -> FailingTest:
    """The test, with each finding in the field of the model that holds its kind."""
    test = diagnosis.test
    for finding in diagnosis.findings:
        sentence = _sentence(finding)
        match finding.kind:
            case Shown.NEW_PREDICATE | Shown.NEW_REGISTER_TYPE:
                test = replace(test, hints=tuple(dict.fromkeys((*test.hints, sentence))))
            case Shown.ALREADY_FAILING:
                test = replace(test, origin_evidence=sentence)
            case Shown.GENERATED:
                test = replace(test, fix=replace(test.fix, reasons=(sentence,)))
            case _:
                test = replace(test, message=sentence)
    return test


def _sentence(finding: Finding) -> str:
    """History stores a digest of each message, so rewording one forgets its failures."""
    texts, numbers = finding.texts, finding.numbers
    match finding.kind:
        case Shown.PASSES_WITH_XFAIL:
            return "passes, but is marked XFAIL"
        case Shown.KILLED:
            return f"crashed (exit status {numbers[0] if numbers else '?'})"
        case Shown.EXITED if texts:
            return f"{texts[0]} exited with status {numbers[0]}"
        case Shown.EXITED:
            return f"exit status {numbers[0]}"
        case Shown.PRINTED_NOTHING:
            return "the command before FileCheck printed nothing"
        case Shown.NEGATED_SUCCEEDED:
            return "a command under `not` succeeded"
        case Shown.NEW_PREDICATE:
            return (
                "a predicate register (.reg .pred) is new, so the code gained a compare, "
                "select or branch"
            )
        case Shown.NEW_REGISTER_TYPE:
            return f"registers of a new type (.reg {texts[0]}) are in use"
        case Shown.ALREADY_FAILING:
            return 'premerge marks it "Likely Already Failing"'
        case Shown.GENERATED:
            return f"its checks are written by {texts[0]}; change that program"
    raise ValueError(finding.kind)

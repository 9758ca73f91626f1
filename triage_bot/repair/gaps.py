"""What a limit, an unread test or an error of ours left out of a result."""

from collections.abc import Iterable, Iterator
from enum import Enum

from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair
from triage_bot.findings.review import Worse
from triage_bot.findings.semantics import Semantic
from triage_bot.records.execution import Cap, LitRun
from triage_bot.records.triage import Gap
from triage_bot.repair.case import Case
from triage_bot.semantics.result import Checked

_GAPS: dict[Enum, Gap] = {
    Repair.STAGE_FAILED: Gap.ERROR,
    Worse.NOT_COMPARED: Gap.ERROR,
    Semantic.INTERNAL_ERROR: Gap.ERROR,
    Repair.OUT_OF_TIME: Gap.TIME,
    Repair.SCRIPT_TIMED_OUT: Gap.TIME,
    Semantic.OUT_OF_TIME: Gap.TIME,
    Repair.STOPPED: Gap.LIMIT,
    Repair.ERROR: Gap.UNREAD,
    Repair.NO_SETUP: Gap.UNREAD,
    Repair.BROKE_OFF: Gap.UNREAD,
}


def gaps_of_case(case: Case) -> Iterator[Gap]:
    yield from _gaps((*case.findings, *(case.comparison.findings if case.comparison else ())))
    yield from gaps_of_check(case.behaviour or ())


def gap_of_run(run: LitRun) -> Gap | None:
    if run.code == "TIMEOUT" or run.stopped is Cap.BUDGET:
        return Gap.TIME
    return None if run.code else Gap.LIMIT if run.stopped else Gap.UNREAD


def gaps_of_check(functions: Iterable[Checked]) -> Iterator[Gap]:
    return _gaps(filter(None, (function.result.finding for function in functions)))


def _gaps(findings: Iterable[Finding]) -> Iterator[Gap]:
    return (_GAPS[finding.kind] for finding in findings if finding.kind in _GAPS)

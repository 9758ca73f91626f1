"""A case at the end of the pipeline, with its findings put into words."""

from dataclasses import replace
from functools import partial

from triage_bot.diagnosis.diagnose import Diagnosis
from triage_bot.findings.repair import Repair
from triage_bot.records.triage import Behaviour, FailingTest, Semantics
from triage_bot.render.sentences import sentences
from triage_bot.render.sentences.diagnosis import in_words
from triage_bot.render.sentences.review import worded_metrics
from triage_bot.render.sentences.semantics import to_model
from triage_bot.repair.case import Case
from triage_bot.semantics.result import wrong_findings


def worded_test(case: Case) -> FailingTest:
    case = _with_real_run_lines(case)
    test, fix = case.test, case.test.fix
    if case.diagnosis:
        test = in_words(Diagnosis(test, case.diagnosis.findings))
    if case.blame:
        test = replace(test, origin_evidence=": ".join(sentences(case.blame)))
    if not (case.verified and case.comparison):
        reasons = sentences(case.findings) or fix.reasons
        if case.findings and case.findings[0].kind is Repair.CI_REFUSED:
            reasons = (": ".join(reasons[:2]), *reasons[2:])
        return replace(test, fix=replace(fix, reasons=reasons))
    wrong = wrong_findings(case.behaviour or ())
    fix = replace(
        fix,
        review=fix.review or case.comparison.verdict,
        reasons=(*sentences(case.comparison.findings), *sentences((*case.findings, *wrong))),
        instructions=case.comparison.instructions,
        metrics=worded_metrics(case.comparison.metrics),
        hunks=case.comparison.hunks,
        semantics=_semantics(case),
    )
    return replace(test, fix=fix)


def _with_real_run_lines(case: Case) -> Case:
    """A file of checks has no RUN lines of its own."""
    if not case.shared:
        return case
    own = partial(case.shared.for_reader, case.path)
    if comparison := case.comparison:
        metrics = tuple(each for each in own(comparison.metrics) if each.run_line)
        comparison = replace(comparison, findings=own(comparison.findings), metrics=metrics)
    return replace(case, findings=own(case.findings), comparison=comparison)


def _semantics(case: Case) -> Semantics | None:
    ours = None if case.behaviour is None else to_model(case.behaviour)
    if not case.ci_wrong:
        return ours
    return Semantics(Behaviour.WRONG, (*(ours.functions if ours else ()), *case.ci_wrong))

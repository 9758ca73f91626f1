"""A case at the end of the pipeline, with its findings put into words."""

from dataclasses import replace

from triage_bot.diagnosis.diagnose import Diagnosis
from triage_bot.findings.repair import Repair
from triage_bot.model import Behaviour, FailingTest, Verdict
from triage_bot.render.sentences import sentences
from triage_bot.render.sentences.diagnosis import in_words
from triage_bot.repair.case import Case


def worded_test(case: Case) -> FailingTest:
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
    fix = replace(
        fix,
        review=case.comparison.verdict,
        reasons=(*sentences(case.comparison.findings), *sentences(case.findings)),
        instructions=case.comparison.instructions,
        hunks=case.comparison.hunks,
    )
    if fix.semantics and fix.semantics.status is Behaviour.WRONG:
        fix = replace(fix, review=Verdict.SUSPICIOUS, command=None)
    return replace(test, fix=fix)

"""Stage: checks that the code in each fix still computes what the test's IR says."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from triage_bot.records.triage import Behaviour, Verdict
from triage_bot.repair.case import Case, Context

if TYPE_CHECKING:
    from triage_bot.semantics.result import Checked


def check(cases: list[Case], context: Context) -> list[Case]:
    fixed = [case for case in cases if case.verified]
    if context.options.semantics and fixed:
        context.options.on_progress("Checking what the new code computes", 0, None)
        found = _check(fixed, context)
        cases = [_with_results(case, found[case.path]) if case.verified else case for case in cases]
    # So that neither a patch nor a command writes wrong code into a test.
    return [
        case.with_fix(review=Verdict.SUSPICIOUS, command=None) if case.wrong_functions else case
        for case in cases
    ]


def _with_results(case: Case, ours: "tuple[Checked, ...]") -> Case:
    """A CI job's counterexample stands unless we have our own: only that job could run assembly."""
    wrong = {(each.name, each.run_line) for each in ours if each.result.status is Behaviour.WRONG}
    theirs = {(f.name, f.run_line): f for f in case.ci_wrong if (f.name, f.run_line) not in wrong}
    kept = tuple(each for each in ours if (each.name, each.run_line) not in theirs)
    return replace(case, behaviour=kept, ci_wrong=tuple(theirs.values()))


def _check(cases: list[Case], context: Context) -> "dict[str, tuple[Checked, ...]]":
    from triage_bot.semantics.check import Options, check_behaviour  # not for --no-semantics

    jobs = context.runner.options.jobs if context.runner else 1
    seconds = None if math.isinf(context.deadline) else context.seconds_left
    options = Options(jobs, context.options.alive_tv, seconds)
    renamed = {case.path: case.comparison.renamed for case in cases if case.comparison}
    return check_behaviour([case.change for case in cases], context.runner, options, renamed)

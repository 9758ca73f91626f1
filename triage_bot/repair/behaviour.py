"""Stage: checks that the code in each fix still computes what the test's IR says."""

import logging
import math
from dataclasses import replace
from typing import TYPE_CHECKING

from triage_bot.change import Change
from triage_bot.repair.case import Case, Context

if TYPE_CHECKING:
    from triage_bot.semantics.result import Checked

log = logging.getLogger(__name__)


def check(cases: list[Case], context: Context) -> list[Case]:
    changes = [case.change for case in cases if case.verified]
    if not context.options.semantics or not changes:
        return cases
    context.options.on_progress("Checking what the new code computes", 0, None)
    found = _check(changes, context)
    return [replace(case, behaviour=found[case.path]) if case.verified else case for case in cases]


def _check(changes: list[Change], context: Context) -> "dict[str, tuple[Checked, ...]]":
    from triage_bot.semantics.check import Options, check_behaviour  # not for --no-semantics

    jobs = context.runner.options.jobs if context.runner else 1
    seconds = None if math.isinf(context.deadline) else context.seconds_left
    try:
        options = Options(jobs, context.options.alive_tv, seconds)
        return check_behaviour(changes, context.runner, options)
    except Exception:  # one odd test must not leave the others unchecked
        log.info("the behaviour check failed", exc_info=True)
        if len(changes) == 1:
            return {changes[0].path: ()}
    return _check(changes[::2], context) | _check(changes[1::2], context)

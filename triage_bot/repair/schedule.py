"""Takes each test through the stages by itself, so that it neither waits for nor harms another."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import count

from triage_bot.errors import TriageError
from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair
from triage_bot.records.execution import SetupError
from triage_bot.records.triage import FailingTest, FixState
from triage_bot.repair.behaviour import Checks
from triage_bot.repair.case import Case, Context, Stage
from triage_bot.repair.run import worth_a_run
from triage_bot.sandbox.capped import PastCap, within

_READING_SECONDS = 120  # for one test, where nothing is run
_SHARE = 1 / 3  # of the time that is left, for one test while others wait
_LEAST_SECONDS = 10  # of a share, since lit has to start

log = logging.getLogger(__name__)


def take_through(
    stages: Sequence[Stage], tests: Sequence[FailingTest], context: Context
) -> list[Case]:
    """A case for each test that can be tried, with the behaviour check of its fix."""
    cases = [Case(test, test.path) for test in tests if test.path and worth_a_run(test)]
    cases.sort(key=lambda case: largest_first(case.path, context))
    each = context.runner.map if context.runner else map
    finished = count(1)

    def take(share: float, case: Case) -> Callable[[], Case] | None:
        """None where the test has used up its share of the time."""
        own = _with_share(context, share)
        case = _in_time(stages, own, case)
        if own is not context and not (own.seconds_left or case.verified):
            return None
        context.options.on_progress("Fixing", next(finished), len(cases))
        return checks.start(case)

    def take_all(some: Sequence[Case], share: float) -> list[Case | None]:
        started = list(each(partial(take, share), some))
        if context.options.semantics:
            context.options.on_progress("Checking what the new code computes", 0, None)
        # With no runner the checks are made here, and small tests leave their time to large ones.
        return [wait() if wait else None for wait in reversed(started)][::-1]

    crowded = context.runner and len(cases) > context.runner.options.jobs
    with closing(Checks(context, len(cases))) as checks:
        first = take_all(cases, _SHARE if crowded else 1)
        # The slow tests start over with what the others have left, the smallest first.
        slow = [case for case, found in zip(cases, first, strict=True) if not found]
        again = take_all(slow[::-1], 1) if slow else []
    done = [case for found in first if (case := found or again.pop())]
    no_setup = [any(f.kind is Repair.NO_SETUP for f in case.findings) for case in done]
    for error in context.setup_errors:
        context.options.on_setup_error(error, bool(done) and all(no_setup))
    return done


def largest_first(path: str, context: Context) -> int:
    """A large test that starts last would leave the other jobs idle at the end."""
    with suppress(OSError, ValueError):
        return -(context.checkout.root / path).stat().st_size
    return 0


def _with_share(context: Context, share: float) -> Context:
    deadline = time.monotonic() + max(context.seconds_left * share, _LEAST_SECONDS)
    if share == 1 or deadline >= context.deadline:
        return context
    runner, base = (r and replace(r, deadline=deadline) for r in (context.runner, context.base))
    return replace(context, runner=runner, base=base, deadline=deadline)


def _in_time(stages: Sequence[Stage], context: Context, case: Case) -> Case:
    """A sandbox stops by itself at the deadline. Our own work on the test's text does not."""
    left = context.seconds_left
    seconds = left + 1 if context.runner or math.isinf(left) else min(left + 1, _READING_SECONDS)
    try:
        return within(partial(_one_case, stages, context, case), seconds)
    except PastCap:
        return case.end(FixState.NOT_TRIED, Finding(Repair.OUT_OF_TIME))


def _one_case(stages: Sequence[Stage], context: Context, case: Case) -> Case:
    if not context.seconds_left:
        return case.end(FixState.NOT_TRIED, Finding(Repair.OUT_OF_TIME))
    return through(stages, case, context)


def through(stages: Sequence[Stage], case: Case, context: Context) -> Case:
    for stage in stages:
        try:
            case = stage(case, context)
        except SetupError as error:
            context.setup_errors[str(error)] = None
            case = case.end(FixState.NOT_TRIED, Finding(Repair.NO_SETUP, (str(error),)))
        except TriageError as error:
            case = case.end(FixState.ERROR, Finding(Repair.ERROR, (str(error),)))
        except Exception:  # one odd test must not sink the rest
            log.info("%s failed on %s", stage.__name__, case.path, exc_info=True)
            case = case.end(FixState.ERROR, Finding(Repair.STAGE_FAILED, (stage.__name__,)))
        if case.ended:
            break
    return case

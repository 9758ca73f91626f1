"""A cap on the size of one run's fixes, which the service stores and serves."""

from dataclasses import replace

from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair
from triage_bot.parsers.limits import MIB
from triage_bot.records.triage import Fix, Gap, Triage
from triage_bot.render.sentences import sentences

MAX_PATCH_BYTES = 64 * MIB  # all of a run's fixes together


def capped(triage: Triage) -> Triage:
    room = MAX_PATCH_BYTES
    tests = []
    for test in triage.tests:
        size = len((test.fix.diff or "").encode(errors="surrogateescape"))
        if size <= room:
            room -= size
        elif test.fix.miscompiled:  # that must still be said
            test = replace(test, fix=replace(test.fix, diff=None, hunks=None))
        else:
            why = Finding(Repair.PATCH_TOO_LARGE, numbers=(MAX_PATCH_BYTES // MIB,))
            test = replace(test, fix=Fix(reasons=sentences([why]), command=test.fix.command))
        tests.append(test)
    within = replace(triage, tests=tuple(tests))
    return within if within == triage else within.with_gaps(Gap.LIMIT)

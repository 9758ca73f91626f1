"""Reads each changed test alone, so that one that is too large or too odd costs only itself."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from triage_bot.filecheck.coverage import lost_coverage, without_checks
from triage_bot.filecheck.limits import PastLimit, check_limits
from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Unread
from triage_bot.parsers.limits import MIB
from triage_bot.records.change import Change
from triage_bot.records.triage import Gap
from triage_bot.review.compare import compare_test
from triage_bot.review.comparison import Comparison
from triage_bot.sandbox.capped import PastCap, within

_MEMORY_PER_TEST = 2048 * MIB
_GAPS = {Unread.PAST_LIMIT: Gap.LIMIT, Unread.OUT_OF_TIME: Gap.TIME, Unread.FAILED: Gap.ERROR}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Read:
    path: str
    comparison: Comparison | None = None
    lost: tuple[Finding, ...] = ()  # the most lost first
    no_checks: tuple[Finding, ...] = ()
    unread: Finding | None = None  # why some of that is missing

    @property
    def gap(self) -> Gap | None:
        return _GAPS[Unread(self.unread.kind)] if self.unread else None


def read_changes(changes: Sequence[Change], seconds: float = math.inf) -> list[Read]:
    """The smallest first, and none but the last may take more than half of the time left."""
    deadline = time.monotonic() + seconds
    by_size = sorted(changes, key=lambda change: len(change.before.text) + len(change.after.text))
    return [
        _read_within(change, (deadline - time.monotonic()) / (1 if change is by_size[-1] else 2))
        for change in by_size
    ]


def _read_within(change: Change, seconds: float) -> Read:
    why = Finding(Unread.OUT_OF_TIME)
    try:
        if seconds > 0:
            return within(partial(_read, change), seconds, _MEMORY_PER_TEST)
    except PastLimit as limit:
        why = Finding(Unread.PAST_LIMIT, (str(limit),))
    except PastCap as past:
        why = why if past.gap is Gap.TIME else Finding(Unread.PAST_LIMIT, (str(past),))
    return Read(change.path, unread=why)


def _read(change: Change) -> Read:
    check_limits(change.before)
    check_limits(change.after)
    comparison, failed = compare_test(change), Finding(Unread.FAILED)
    try:
        lost = lost_coverage(change.before, change.after, change.outputs)
        no_checks = without_checks(change.before, change.after)
    except Exception:
        log.info("cannot tell what coverage %s lost", change.path, exc_info=True)
        return Read(change.path, comparison, unread=failed)
    lost.sort(key=lambda finding: finding.kind.value)
    unread = None if comparison.compared else failed
    return Read(change.path, comparison, tuple(lost), tuple(no_checks), unread)

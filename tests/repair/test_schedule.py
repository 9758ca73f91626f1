"""Under a time budget, no test takes the time of all."""

import time

import pytest

from triage_bot.git.checkout import Checkout
from triage_bot.repair import read, schedule
from triage_bot.repair.case import Context


@pytest.mark.parametrize("slow", ["our own work", "the compiler"])
def test_a_slow_test_starts_over_after_the_others(suite, monkeypatch, slow):
    suite.write_stale("small.ll")
    suite.write_stale("large.ll", runs="; RUN: llc\n")
    suite.tool("llc", "sleep 600" if slow == "the compiler" else "true")
    taken, real_read = [], read.read

    def reading(case, context):
        taken.append(case.path.rpartition("/")[2])
        # Only the first try is slow, so only it gets a short share.
        monkeypatch.setattr(schedule, "_SHARE", 0.5)
        if len(taken) > 1:
            suite.tool("llc", "true")
        while slow == "our own work" and len(taken) == 1:
            time.sleep(0.01)
        return real_read(case, context)

    monkeypatch.setattr(read, "read", reading)
    monkeypatch.setattr(schedule, "_SHARE", 0)
    monkeypatch.setattr(schedule, "_LEAST_SECONDS", 0.5)
    report = suite.report_failing("small.ll", "large.ll")
    tests = suite.triage(report, jobs=1, budget_seconds=60)
    assert taken == ["large.ll", "small.ll", "large.ll"]
    assert {name: test.fix.state for name, test in tests.items()} == dict.fromkeys(
        taken, "verified"
    )


def test_what_one_test_had_no_time_for_is_not_handed_to_the_next(tmp_path):
    late = Context(Checkout(tmp_path), deadline=0)
    in_time = Context(late.checkout, _once=late._once)
    assert late.once("run", str, "cut short") == "cut short"
    assert [in_time.once("run", str, each) for each in ("whole", "again")] == ["whole"] * 2

from dataclasses import replace

from tests.history.script import FAIL, NAME, PASS, SUITE, TEST, hours, mismatch, xunit
from triage_bot.history.spans import prune_history
from triage_bot.records.summary import Count, Day
from triage_bot.records.triage import Fix, FixState, Verdict

RENUMBERED = {TEST: mismatch(TEST, ".reg .b32 %r<5>;", ".reg .b32 %r<7>;")}


def fixed(review):
    def change(triage):
        first, *rest = triage.tests
        return replace(triage, tests=(replace(first, fix=Fix(FixState.VERIFIED, review)), *rest))

    return change


def test_the_days_figures(history):
    other = "Transforms/SROA/a.ll"
    history.add(-0.01, "p0", FAIL, pr=9)
    history.add(0, "p1", FAIL, pr=1, file="Linux x64/r.xml", change=fixed(Verdict.CHANGED))
    history.add(5, "p2", xunit({**FAIL, other: "Exit Code: -11\nStack dump:"}, [TEST, other]), pr=1)
    history.add(6, "p3", FAIL, pr=2)
    history.add(23.99, "p4", PASS, pr=3)
    history.add(24, "p5", FAIL, pr=4)
    summary = history.summary()
    assert summary.today == Day(hours(0).date(), 4, 3, 3, 2, failures=4, verified=1)
    assert [day.runs for day in summary.days] == [0] * 28 + [1, 4]
    assert summary.by_kind == (Count("NEXT", 3), Count("crash", 1))
    assert summary.by_drift == (Count("opcode", 3),)
    assert summary.by_target == (Count("NVPTX", 3), Count("none", 1))
    assert summary.by_platform == (Count("Linux x64", 4),)
    assert [(cause.pull_requests, cause.tests) for cause in summary.causes] == [(1, 1), (2, 1)]
    assert not summary.main_recorded


def test_a_break_stands_from_its_day_until_it_is_mended(any_format):
    for hour, result in [(1, FAIL), (2, PASS), (3, PASS), (25, FAIL), (26, FAIL), (75, PASS)]:
        any_format.add(hour, f"m{hour}", result)
    assert [any_format.broken(day) for day in range(4)] == [
        [],
        [("m3", "m25")],
        [("m3", "m25")],
        [],
    ]


def test_commits_go_by_their_own_times_when_runs_overtake(history):
    history.add(5, "m1", FAIL, base_time=hours(1))
    history.add(4, "m2", PASS, base_time=hours(2))
    assert history.broken() == []


def test_a_removed_test_is_no_longer_broken(history):
    history.add(1, "m1", FAIL)
    history.add(2, "m2", xunit(PASS, ["MC/X86/other.s"]))
    assert history.broken() == [(None, "m1")]
    history.add(3, "m3", xunit(PASS, SUITE[1:]))
    assert history.broken() == []


def test_only_main_can_be_broken_and_each_repository_has_its_own(history):
    history.add(1, "r1", FAIL, branch="release/22.x")
    history.add(2, "f1", FAIL, repository="o/fork", branch="master")
    history.add(3, "m1", PASS, repository="o/r")
    assert [(t.repository, t.first_bad) for t in history.summary().broken_on_main] == [
        ("o/fork", "f1")
    ]


def test_brittle_tests_fail_mechanically_in_many_pull_requests(history):
    history.add(1, "p1", RENUMBERED, pr=1)
    history.add(2, "p1b", RENUMBERED, pr=1)
    history.add(3, "p2", FAIL, pr=2, change=fixed(Verdict.MECHANICAL))
    history.add(4, "p3", RENUMBERED, pr=3, change=fixed(Verdict.SUSPICIOUS))
    history.add(5, "p4", FAIL, pr=4)
    assert history.summary().brittle == ()
    history.add(6, "p5", RENUMBERED, pr=5)
    assert [(t.name, t.pull_requests) for t in history.summary().brittle] == [(NAME, 3)]


def test_one_break_of_main_does_not_make_a_test_brittle(history):
    history.add(0, "m1", RENUMBERED)
    for pr in range(1, 5):
        history.add(pr, f"p{pr}", RENUMBERED, pr=pr)
    assert history.summary().brittle == ()


def test_a_crash_counts_as_one_whatever_filecheck_then_said(history):
    crash = mismatch(TEST).replace("line 1\n", "line 1\nStack dump:\n")
    history.add(1, "p1", {TEST: crash}, pr=1)
    assert (history.summary().by_kind, history.summary().by_drift) == ((Count("crash", 1),), ())


def test_tests_that_one_commit_broke_are_one_break(history):
    many = {test: mismatch(test) for test in SUITE[1:]}
    for hour, result in enumerate([PASS, many, many | FAIL, many]):
        history.add(hour, f"m{hour}", result)
    history.add(3.5, "p1", many, pr=1)
    standing, mended = history.summary().breaks
    assert (len(standing.tests), standing.last_good, standing.first_bad) == (11, "m0", "m1")
    assert [seen.pr for seen in standing.pull_requests] == [1]
    assert (mended.tests, mended.first_bad, mended.mended_by) == ((NAME,), "m2", "m3")
    assert history.summary(1).breaks == (standing,)


def test_an_old_break_keeps_its_first_bad_commit(history):
    for day in range(-9, 100, 3):
        history.add(24 * day, f"m{day}", FAIL if day >= 0 else PASS)
    assert {tuple(history.broken(day)) for day in (5, 31, 34, 99)} == {(("m-3", "m0"),)}
    assert prune_history(history.engine, 20, hours(24 * 99 + 1)) == 28
    assert history.broken(99) == [("m-3", "m0")]

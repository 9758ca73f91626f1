"""What the summary says of main must be so, however the reports came."""

import random

import pytest

from tests.history.script import FAIL, PASS, SUITE, History, hours, lit_log, mismatch, read, xunit
from tests.samples import external
from triage_bot.history.record import Collector, record_run
from triage_bot.pipeline import diagnose
from triage_bot.render.nightly import render_nightly_html, render_nightly_markdown, state_of_main
from triage_bot.render.nightly_links import Links
from triage_bot.storage.records import Run

UNBUILT = "[1/9] Building\nFAILED: lib/A.cpp.o\nA.cpp:1:1: error: no\nninja: build stopped.\n"


def failing(tests):
    return {test: mismatch(test) for test in tests}


def cut(failures, kept, tests=SUITE):
    """A log that ends after so many tests."""
    log = lit_log(failures, tests)
    return log[: log.rindex("\n", 0, log.index(f"({kept + 1} of ")) + 1]


def pulls(history, results, hour=0, dated=True):
    """One pull request on each of the bases b0, b1 and so on."""
    for n, result in enumerate(results):
        where = {"base_time": hours(hour + n)} if dated else {}
        history.add(hour + n + 0.5, f"p{n}", result, pr=n + 1, base_commit=f"b{n}", **where)


def test_a_build_error_is_a_break(history):
    history.add(0, "m0", PASS)
    for hour in (1, 2):
        history.add(hour, f"m{hour}", UNBUILT)
    for pr in range(1, 5):
        history.add(2 + pr, f"p{pr}", UNBUILT, pr=pr)
    history.add(23, "m3", cut(PASS, 3))
    summary = history.summary()
    [found] = summary.breaks
    assert (found.build_error, found.last_good, found.first_bad) == ("lib/A.cpp.o", "m0", "m1")
    assert (len(found.pull_requests), state_of_main(summary)) == (4, "Main does not build.")
    for render in (render_nightly_markdown, render_nightly_html):
        assert f"/runs/{found.latest.run}" in render(summary, Links("https://bot.invalid"))
    history.add(25, "m4", PASS)
    assert state_of_main(history.summary(1)) == "1 break of main was mended."


def test_pull_requests_alone_show_that_main_does_not_build(history):
    pulls(history, [PASS, UNBUILT, UNBUILT, UNBUILT])
    assert [(b.first_bad, b.inferred) for b in history.summary().breaks] == [("b1", True)]


def test_a_run_that_was_cut_short_is_no_pass(history):
    history.add(1, "m1", cut(PASS, 3))
    said = "The last run of main was cut short. 0 of 1 run failed, and 1 was cut short."
    assert said in render_nightly_markdown(history.summary())


@pytest.mark.parametrize("windows", [UNBUILT, cut(PASS, 3)], ids=["unbuilt", "cut"])
def test_linuxs_passes_do_not_mend_windows(history, windows):
    history.add(1, "m1", failing(SUITE[-1:]), file="windows.xml")
    seen = Collector()
    reports = [*read(xunit(PASS), "linux.xml", seen), *read(windows, "windows.log", seen)]
    record_run(history.engine, Run("both", "m2", hours(2)), diagnose(reports), seen, reports)
    assert history.broken() == [(None, "m1")]


def test_a_late_pass_on_an_old_base_mends_nothing(history):
    pulls(history, [PASS, FAIL, FAIL, FAIL], dated=False)
    history.add(9, "late", PASS, pr=9, base_commit="b0")
    assert history.broken() == [("b0", "b1")]


def test_one_pass_before_another_failure_mends_nothing(history):
    pulls(history, [PASS, *[FAIL] * 4, PASS, FAIL])
    assert history.broken() == [("b0", "b1")]


def test_the_base_of_the_change_that_broke_main_is_not_called_bad(history):
    pulls(history, [PASS, PASS, *[FAIL] * 5])
    history.add(1.7, "culprit", FAIL, pr=99, base_commit="b1", base_time=hours(1))
    assert history.broken() == [("b0", "b2")]


@pytest.mark.parametrize(
    "first",
    [cut(failing(SUITE), 5), failing(SUITE) | {SUITE[3]: mismatch(SUITE[3], "its own")}],
    ids=["cut", "in its own way"],
)
def test_an_odd_first_witness_does_not_split_a_break(history, first):
    pulls(history, [PASS, first, *[failing(SUITE)] * 3])
    assert [(len(b.tests), b.first_bad) for b in history.summary().breaks] == [(12, "b1")]
    assert set(history.broken()) == {("b0", "b1")}


def test_a_break_is_mended_once_and_only_when_all_of_it_is(history):
    pulls(history, [PASS, *[failing(SUITE)] * 3, *[failing(SUITE[:4])] * 2])
    [found] = history.summary().breaks
    assert (len(found.tests), found.passing_again, found.mended_at) == (4, 8, None)
    history.add(30, "mended", PASS, pr=30, base_commit="b29", base_time=hours(29))
    history.add(50, "late", PASS, pr=50, base_commit="b20", base_time=hours(20))
    assert [(len(b.tests), b.mended_by) for b in history.summary(1).breaks] == [(12, "b29")]
    assert history.summary(2).breaks == ()


def test_every_cause_is_kept_and_crashes_come_first(history):
    tests = [f"A/t{n}.ll" for n in range(26)]
    words = dict(zip(tests, "abcdefghijklmnopqrstuvwxyz", strict=True))
    errors = {
        test: external(f"llc: error: no {word}{word}", code=1) for test, word in words.items()
    }
    crash = {tests[0]: external("llc: Assertion `n > 0' failed.", code=134)}
    for pr, failures in enumerate([errors, errors, crash], 1):
        history.add(pr, f"p{pr}", xunit(failures, tests), pr=pr)
    assert [cause.crash for cause in history.summary().causes] == [True] + [False] * 26


@pytest.mark.parametrize("seed", range(8))
def test_no_wrong_commit_is_named_and_nothing_broken_is_mended(history, seed):
    """Commit n lands at hour 2n. Two breaks overlap, and each is mended in two steps."""
    chance, history = random.Random(seed), History(history.engine, lit_log)
    on_main, dated = seed % 2, seed % 4 < 2
    bad_at = {}
    for tests, start in (
        (SUITE[:5], chance.randrange(2, 6)),
        (SUITE[5:9], chance.randrange(12, 16)),
    ):
        ends = [start + chance.randrange(7, 24) for _ in range(2)]
        bad_at |= {f"LLVM :: {test}": range(start, chance.choice(ends)) for test in tests}
    runs = []
    for n in range(30):
        # A commit's first run is prompt, or else its time is given. Others may be a day late.
        for delay in [
            chance.uniform(0, 9 if dated else 1),
            *[chance.uniform(9, 30)] * (n % 3 == 0),
        ]:
            failures = failing(test for test in SUITE if n in bad_at.get(f"LLVM :: {test}", ()))
            where = {"base_time": hours(2 * n)} if dated else {}
            if not on_main:
                pr = len(runs) + 1
                where |= {"pr": pr, "base_commit": f"m{n}", "author": f"a{pr}"}
                if chance.random() < 0.15:
                    test = chance.choice(SUITE)
                    failures[test] = mismatch(test, f"only in {pr}")
            tests = chance.sample(SUITE, len(SUITE))
            kept = chance.randrange(1, 12) if chance.random() < 0.25 else None
            report = cut(failures, kept, tests) if kept else lit_log(failures, tests)
            runs.append((2 * n + delay, f"m{n}" if on_main else f"p{len(runs)}", report, where))
    for hour, commit, report, where in chance.sample(runs, len(runs)):
        history.add(hour, commit, report, **where)

    announced, seen = [], set()
    for day in range(5):
        for found in history.summary(day).breaks:
            [start] = {bad_at[test].start for test in found.tests}
            seen.add(start)
            whole = [span for span in bad_at.values() if span.start == start]
            assert any(int(found.first_bad[1:]) in span for span in whole)
            assert any(int(found.last_bad[1:]) in bad_at[test] for test in found.tests)
            assert not found.last_good or int(found.last_good[1:]) < start
            if found.mended_at:
                assert not any(int(found.mended_by[1:]) in span for span in whole)
                announced.append(start)
    assert len(seen) == 2
    assert len(announced) == len(set(announced))

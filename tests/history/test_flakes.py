from dataclasses import replace

import pytest

from tests.history.script import FAIL, NAME, PASS, SUITE, TEST, lit_log, mismatch, succinct_log
from triage_bot.records.triage import Fix, FixState


def come_and_go(history, count=3, step=2, failure=lambda pr: FAIL, **options):
    for pr in range(1, count + 1):
        history.add(step * pr, f"bad{pr}", failure(pr), pr=pr, **options)
        history.add(step * (pr + 0.5), f"good{pr}", PASS, pr=100 + pr)


@pytest.mark.parametrize("results", [(FAIL, PASS), (PASS, FAIL)])
def test_failing_and_passing_on_one_commit_is_flaky(any_format, results):
    for hour, result in enumerate(results):
        any_format.add(hour, "m1", result)
    any_format.add(3, "p1", PASS, pr=1)
    any_format.add(4, "p2", PASS, pr=2)
    summary = any_format.summary()
    assert [(t.name, t.rate, t.failures, t.runs) for t in summary.flaky] == [(NAME, 0.25, 1, 4)]
    assert summary.broken_on_main == ()


def test_a_log_that_names_only_its_slowest_passes_still_speaks_for_the_rest(history):
    history.add(1, "m1", FAIL)
    history.add(2, "m1", lit_log(PASS, succinct=True, seconds={SUITE[5]: 3}))
    assert history.flaky() == [NAME]


def test_coming_and_going_across_pull_requests_is_flaky(any_format):
    come_and_go(any_format)
    assert any_format.flaky() == [NAME]
    assert "3 unrelated pull requests (the latest: 1, 2, 3)" in any_format.verdict(pr=9).evidence
    assert any_format.origin(pr=3) == "unknown"


def test_a_test_that_its_authors_fixed_is_not_flaky(any_format):
    come_and_go(any_format, 5)
    for pr in range(1, 6):
        any_format.add(2 * pr + 0.5, f"fixed{pr}", PASS, pr=pr)
    assert any_format.flaky() == []
    assert any_format.origin(pr=9) == "unknown"


def test_pull_requests_that_fail_each_time_are_not_flaky(history):
    come_and_go(history)
    history.add(20, "again", FAIL, pr=2)
    assert history.flaky() == []


def test_two_pull_requests_are_too_few(history):
    come_and_go(history, 2)
    assert history.flaky() == []


def test_each_breaking_one_check_in_its_own_way_is_not_flaky(history):
    come_and_go(history, failure=lambda pr: {TEST: mismatch(TEST, actual=f"add.s32 %r1, {pr};")})
    assert history.flaky() == []


@pytest.mark.parametrize("options", [{"step": 0.1}, {"branch": "users/me/stack"}])
def test_a_stack_of_pull_requests_is_not_flaky(history, options):
    come_and_go(history, 4, **options)
    assert history.flaky() == []


def test_a_failure_with_a_verified_fix_is_not_flaky(history):
    def verified(triage):
        return replace(triage, tests=(replace(triage.tests[0], fix=Fix(FixState.VERIFIED)),))

    come_and_go(history, change=verified)
    assert history.flaky() == []


def test_an_unrecorded_break_of_main_is_not_flaky(history):
    for pr, result in enumerate([PASS, FAIL, FAIL, FAIL, FAIL, PASS, FAIL], 1):
        history.add(2 * pr, f"p{pr}", result, pr=pr)
    assert history.flaky() == []


def test_a_recorded_break_of_main_is_not_flaky(history):
    history.add(0, "m1", FAIL)
    come_and_go(history)  # those that pass have an older base
    assert history.flaky() == []


@pytest.mark.parametrize("platform", ["Windows", "Linux AArch64"])
def test_another_platform_is_not_a_rerun(history, platform):
    history.add(1, "m1", FAIL, file=f"{platform}/results.xml")
    history.add(2, "m1", PASS)
    assert history.flaky() == []
    assert history.broken() == [(None, "m1")]
    history.add(3, "m2", PASS, file=f"{platform}/results.xml")
    assert history.broken() == []


def test_another_base_is_not_a_rerun(history):
    for pr in (1, 2, 3):
        history.add(1, f"p{pr}", FAIL, pr=pr, base_commit="m1")
        history.add(2, f"p{pr}", PASS, pr=pr, base_commit="m2")
    assert history.flaky() == []


def rerun(history, pr, **options):
    history.add(100 * pr - 399, f"p{pr}", FAIL, pr=pr, base_commit=f"m{pr}", **options)
    history.add(100 * pr - 398, f"p{pr}", PASS, pr=pr, base_commit=f"m{pr}", **options)


def test_one_author_cannot_fake_a_flake(history):
    for pr in (2, 3, 4):
        rerun(history, pr, author="mallory")
    for hour, result in enumerate((FAIL, PASS), 3):
        history.add(hour, "own", result, branch="mallorys-topic")
    assert (history.flaky(), history.origin(pr=9)) == ([], "unknown")


def test_nor_with_pull_requests_that_come_and_go(history):
    come_and_go(history, author="mallory")
    assert history.flaky() == []


def test_nor_by_passing_with_the_heads_of_others(history):
    for pr in (2, 3, 4):
        history.add(100 * pr - 399, f"p{pr}", FAIL, pr=pr, base_commit="m1")
        history.add(100 * pr - 398, f"p{pr}", PASS, pr=10 + pr, base_commit="m1", author="mallory")
        history.add(100 * pr - 397, f"fixed{pr}", PASS, pr=pr, base_commit="m1")
    assert history.flaky() == []


def test_a_rerun_needs_no_base_on_record(history):
    rerun(history, 2)
    rerun(history, 3)
    history.add(1, "p1", FAIL, pr=1, base_commit="m1")
    history.add(2, "p1", PASS, branch="users/me/topic")
    assert history.flaky() == []
    history.add(3, "p1", PASS, pr=1)
    assert history.flaky() == [NAME]


def test_a_rerun_after_main_was_mended_is_not_flaky(history):
    history.add(1, "m1", FAIL)
    history.add(3, "m2", PASS)
    for pr in (1, 2, 3):
        history.add(2, f"p{pr}", FAIL, pr=pr)
        history.add(4, f"p{pr}", PASS, pr=pr)
    assert history.flaky() == []


@pytest.mark.parametrize(
    "report",
    [
        lit_log(PASS, SUITE[1:]),
        succinct_log(PASS, SUITE[1:]),
        succinct_log({SUITE[1]: mismatch(SUITE[1])}).partition("Failed Tests")[0],
        "FAILED: lib/x.o\nx.cpp:1:1: error: no\nninja: build stopped: subcommand failed.\n",
    ],
    ids=["filtered", "filtered-succinct", "cut-short", "build-error"],
)
def test_not_running_is_not_passing(history, report):
    history.add(1, "m1", FAIL)
    history.add(2, "m1", report)
    assert NAME not in history.flaky()


def test_a_flaky_test_can_still_break(history):
    history.add(1, "m1", FAIL)
    history.add(2, "m1", PASS)
    history.add(3, "m2", FAIL)
    assert (history.broken(), history.origin(pr=1)) == ([], "flaky")
    history.add(4, "m3", FAIL)
    history.add(5, "m4", FAIL)
    assert (history.broken(), history.origin(pr=1)) == ([("m1", "m2")], "pre-existing")

from tests.history.script import FAIL, NAME, PASS, SUITE, TEST, hours, lit_log, mismatch, xunit
from tests.samples import comment, external

OTHER_CHECK = {TEST: mismatch(TEST, expected="mul.lo.s32 %r1, %r2;")}


def test_no_history_no_verdict(history):
    assert history.origin(pr=1, commit="p1") == "unknown"


def test_a_break_on_main_excuses_wherever_the_lines_and_paths_moved(any_format):
    any_format.add(1, "m1", PASS)
    any_format.add(2, "m2", FAIL)
    verdict = any_format.verdict({TEST: mismatch(TEST, line=90, root="/ci/7")}, pr=1)
    assert verdict.origin == "pre-existing"
    assert verdict.evidence == "fails the same way on main at m2 (2026-03-10 02:00 UTC)"


def test_another_check_of_a_broken_test_is_not_excused(history):
    history.add(2, "m2", FAIL)
    assert history.origin(OTHER_CHECK, pr=1) == "unknown"


def test_a_mended_main_excuses_nothing(any_format):
    any_format.add(3, "m3", PASS)
    any_format.add(2, "m2", FAIL)
    assert any_format.origin(pr=1) == "new"


def test_the_base_decides_not_the_present(history):
    for hour, result in enumerate([PASS, FAIL, PASS]):
        history.add(hour, f"m{hour}", result)
    origins = ["new", "pre-existing", "new"]
    assert [history.origin(pr=1, base_commit=f"m{n}") for n in range(3)] == origins
    origins[0] = "unknown"  # main broke somewhere between its first two runs
    assert [history.origin(pr=1, base_time=hours(n + 0.5)) for n in range(3)] == origins
    history.add(1.5, "p1", FAIL, pr=1)
    assert history.origin(commit="p1") == "pre-existing"


def test_a_late_rerun_of_an_old_commit_does_not_break_main_again(history):
    history.add(1, "m1", FAIL)
    history.add(2, "m2", PASS)
    history.add(3, "m1", FAIL)
    assert history.origin(pr=1) != "pre-existing"
    assert history.broken() == []


def test_a_break_long_before_the_base_is_not_near(history):
    history.add(0, "m0", FAIL)
    assert history.origin(pr=1, at=hours(24 * 2)) == "pre-existing"
    assert history.origin(pr=1, at=hours(24 * 5)) == "unknown"
    assert history.origin(pr=1, at=hours(24 * 5), base_commit="m0") == "pre-existing"


def test_a_pull_request_that_landed_is_not_excused_by_its_own_break(history):
    history.add(1, "m1", PASS)
    history.add(2, "p1", FAIL, pr=1)
    history.add(3, "m2", FAIL)
    assert history.origin(pr=1) == "unknown"
    assert history.origin(pr=2) == "pre-existing"


def test_other_branches_and_repositories_do_not_excuse(history):
    history.add(1, "r1", FAIL, branch="release/22.x", repository="o/r")
    history.add(2, "f1", FAIL, repository="o/fork")
    assert history.origin(pr=1, repository="o/r") == "unknown"
    assert history.origin(pr=1, repository="o/r", branch="release/22.x") == "pre-existing"


def test_a_break_on_windows_does_not_excuse_linux(history):
    history.add(1, "m1", FAIL, file="windows.xml")
    history.add(1, "m1", PASS, file="linux.xml")
    assert history.origin(pr=1, file="windows.xml") == "pre-existing"
    assert history.origin(pr=1, file="linux.xml") == "new"


def test_a_run_of_other_tests_does_not_mend_main(any_format):
    any_format.add(1, "m1", FAIL)
    any_format.add(2, "m2", any_format.write({}, ["MC/X86/a.s", "MC/X86/b.s"]))
    assert any_format.origin(pr=1) == "pre-existing"


def test_formats_share_a_history(history):
    test = "MC/ARM/v8.1a/add.s"
    failure = {test: mismatch(test)}
    history.add(1, "m1", xunit(failure, [test, *SUITE]))
    history.write = lambda failures: lit_log(failures, [test])
    assert history.origin(failure, pr=1) == "pre-existing"


def test_a_flake_excuses_only_its_own_signature(any_format):
    any_format.add(1, "m1", FAIL)
    any_format.add(2, "m1", PASS)
    verdict = any_format.verdict(pr=1)
    assert verdict.origin == "flaky"
    assert verdict.evidence == "failed and passed on the same commit, m1 (2026-03-10)"
    assert any_format.origin(OTHER_CHECK, pr=1) == "new"


def test_its_own_runs_never_excuse_a_pull_request(history):
    for pr in (4, 3, 1):
        history.add(101 - 100 * pr, f"p{pr}", FAIL, pr=pr)
        history.add(102 - 100 * pr, f"p{pr}", PASS, pr=pr)
    assert history.origin(pr=1, commit="p2") == "unknown"
    assert history.origin(commit="p1") == "unknown"
    assert history.origin(pr=2) == "flaky"


def test_a_flaky_test_that_keeps_failing_here_is_not_excused(history):
    history.add(1, "m1", FAIL)
    history.add(2, "m1", PASS)
    history.add(3, "p1", FAIL, pr=1)
    assert history.origin(pr=1, commit="p1") == "flaky"
    assert history.origin(pr=1, commit="p2") == "unknown"


def test_a_failure_with_no_readable_cause_is_never_called_flaky(history):
    history.add(1, "m1", {TEST: ""})
    history.add(2, "m1", PASS)
    assert history.origin({TEST: ""}, pr=1) == "unknown"


def test_others_failing_since_mains_last_pass_leave_it_unknown(history):
    history.add(1, "m1", PASS)
    history.add(2, "p2", FAIL, pr=2)
    assert history.origin(pr=1) == "unknown"
    assert history.origin(pr=1, base_commit="m1") == "new"


def on_both(linux, windows):
    return comment({NAME: linux}) + comment({NAME: windows}, title="Windows x64")


def test_a_crash_on_main_does_not_excuse_another_crash_on_another_platform(history):
    known, new = (external(f"llc: Assertion `{what}' failed.", code=134) for what in "ab")
    history.write = str
    history.add(1, "m1", comment({NAME: known}))
    assert history.origin(on_both(known, known), pr=1) == "pre-existing"
    assert history.origin(on_both(known, new), pr=1) == "unknown"


def test_a_flake_on_one_platform_excuses_no_other(history):
    history.add(1, "m1", FAIL, file="windows.xml")
    history.add(2, "m1", PASS, file="windows.xml")
    assert history.origin(pr=1, file="windows.xml") == "flaky"
    assert history.origin(pr=1, file="linux.xml") == "unknown"

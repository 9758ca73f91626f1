"""Breaks of main that only pull requests show."""

import random

import pytest

from tests.history.script import FAIL, NAME, PASS, SUITE, TEST, hours, mismatch
from triage_bot.history.excuses import excuse_stored, newly_excused
from triage_bot.records.json_report import from_json
from triage_bot.storage.runs import latest_run, load_run

OTHER_OUTPUT = {TEST: mismatch(TEST, actual="mul.lo.s32 %r1, %r2;")}
RESULTS = {"F": FAIL, ".": PASS, "o": OTHER_OUTPUT}


def play(history, script, step=1, **facts):
    """One pull request for each letter, in turn. A fact is a function of its number."""
    for pr, letter in enumerate(script, 1):
        where = {name: fact(pr) for name, fact in facts.items()}
        history.add(step * pr, f"p{pr}", RESULTS[letter], pr=pr, **where)


def excused(history, script):
    """The script, with X for each failure that history now calls pre-existing."""
    return "".join(
        "X" if letter != "." and history.origin(RESULTS[letter], commit=f"p{pr}") == "pre-existing" else letter
        for pr, letter in enumerate(script, 1)
    )  # fmt: skip


@pytest.mark.parametrize(
    ("script", "verdicts"),
    [
        ("..FFF..", "..XXX.."),
        ("..FF..", "..FF.."),  # two authors can make one mistake
        ("F.F.F.F.F", "F.F.F.F.F"),
        (".FoFo.", ".FoFo."),  # one check, with different output
        (".FFoF.", ".FFoF."),
        (".FFoFF.", ".XXoXX."),
        (".FFF.FF..", ".XXX.XX.."),  # the fix passes before it lands
        (".F.FFFF.F.", ".F.FFFF.F."),  # a failure that keeps coming back needs more witnesses
        (".F.FFFFF.F.", ".F.XXXXX.F."),  # the change itself, its break, and its second landing
    ],
)
def test_which_failures_are_mains(any_format, script, verdicts):
    play(any_format, script)
    assert excused(any_format, script) == verdicts


def test_the_third_pull_request_is_excused_before_it_is_recorded(history):
    play(history, ".F")
    assert history.origin(pr=9) == "unknown"
    history.add(3, "p3", FAIL, pr=3)
    assert history.verdict(pr=9).evidence == (
        "fails the same way in 2 other pull requests (the latest: 2, 3) that were tested on main"
        " as it stood from 2026-03-10 02:00 to 2026-03-10 03:00 UTC"
    )
    assert history.origin(pr=9, branch="users/me/stack") == "pre-existing"
    assert history.origin(pr=3) == "unknown"  # it is no witness for itself
    assert history.origin(pr=9, branch="release/22.x") == "unknown"
    assert history.origin(pr=9, file="windows.xml") == "unknown"
    assert history.origin(pr=9, at=hours(24 * 5)) == "unknown"


@pytest.mark.parametrize(
    "related",
    [
        {"step": 0.05},
        {"author": lambda pr: "one"},
        {"author": lambda pr: f"a{pr}", "touched": lambda pr: ("lib/Toy.cpp", f"{pr}.h")},
        {"branch": lambda pr: f"users/one/layer{pr}"},
    ],
    ids=["pushed together", "one author", "one file", "stacked"],
)
def test_related_pull_requests_are_one_witness(history, related):
    play(history, ".FFFF", **related)
    assert (excused(history, ".FFFF"), history.summary().breaks) == (".FFFF", ())


def test_different_authors_may_fail_within_minutes(history):
    play(history, "FFF", step=0.05, author=lambda pr: f"a{pr}", touched=lambda pr: (f"{pr}.h",))
    assert excused(history, "FFF") == "XXX"


def test_failures_on_a_base_that_others_pass_on_are_their_authors(history):
    play(history, "..FFF..", base_commit=lambda pr: "m1", base_time=lambda pr: hours(0))
    assert excused(history, "..FFF..") == "..FFF.."


def test_a_pass_of_main_itself_overrules_pull_requests(history):
    play(history, "FFFFFF", base_commit=lambda pr: "m1", base_time=lambda pr: hours(0))
    history.add(0, "m1", PASS)
    assert history.origin(commit="p6") == "new"


def test_a_brittle_test_that_honest_changes_break_alike(history):
    script = "".join(random.Random(5).choices("F.", [2, 3], k=60))
    assert "FFFF" in script
    play(history, script)
    assert excused(history, script) == script


def test_a_rerun_after_an_inferred_break_is_not_flaky(history):
    play(history, ".FFF.")
    history.add(7, "p3", PASS, pr=3)
    assert history.flaky() == []


def test_a_week_with_no_run_on_main(history):
    """Main breaks two tests from commit 60 to 83. Runs end out of order, and some fail honestly."""
    chance, broken, own = random.Random(1), SUITE[:2], SUITE[2]
    runs = {}
    for pr in range(1, 85):
        base = 2 * pr - chance.randrange(6)
        failing = (broken if 60 <= base <= 83 else []) + [own] * (pr % 7 == 0)
        runs[pr] = base, {test: mismatch(test) for test in failing}
        where = {"base_commit": f"m{base}", "base_time": hours(base), "author": f"a{pr % 30}"}
        history.add(2 * pr + 1, f"p{pr}", runs[pr][1], pr=pr, **where)
        if failing == [own]:
            history.add(2 * pr + 2, f"fixed{pr}", PASS, pr=pr, **where)
    for pr, (_, failures) in runs.items():
        for test, output in failures.items():
            origin = history.origin({test: output}, commit=f"p{pr}")
            assert origin == ("unknown" if test == own else "pre-existing")

    bases = sorted(base for base, _ in runs.values())
    good, bad = max(b for b in bases if b < 60), min(b for b in bases if b >= 60)
    summaries = [history.summary(day) for day in range(7)]
    assert [len(summary.breaks) for summary in summaries] == [0, 0, 1, 1, 0, 0, 0]
    assert [len(summary.broken_on_main) for summary in summaries] == [0, 0, 2, 0, 0, 0, 0]
    [found] = summaries[3].breaks
    assert (found.inferred, found.last_good, found.first_bad) == (True, f"m{good}", f"m{bad}")
    assert found.mended_by == f"m{min(b for b in bases if b > 83)}"
    assert found.tests == tuple(f"LLVM :: {test}" for test in broken)
    assert {seen.pr for seen in found.pull_requests} == {
        pr for pr, (base, _) in runs.items() if 60 <= base <= 83
    }
    assert not summaries[3].main_recorded


def test_blame_is_taken_back_once_the_break_is_known(history):
    def excusable(commit):
        return [run.pr for run in newly_excused(history.engine, latest_run(history.engine, commit=commit))]  # fmt: skip

    play(history, "o.F")
    history.add(4, "p4", FAIL, pr=4)
    assert excusable("p4") == []
    history.add(5, "p5", FAIL, pr=5)
    assert excusable("p5") == [3, 4]
    run = latest_run(history.engine, commit="p3")
    excuse_stored(history.engine, run.id)
    [test] = from_json(load_run(history.engine, run.id)[1]).tests
    assert (test.name, test.origin, test.fix.command) == (NAME, "pre-existing", None)
    assert excusable("p5") == [4]


def test_a_broken_tests_first_bad_is_a_string_even_with_no_base_on_record(history):
    play(history, ".FFF")
    assert history.broken() == [(None, "")]

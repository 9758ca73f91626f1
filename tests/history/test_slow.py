from tests.history.script import NAME, PASS, SUITE, TEST, xunit
from triage_bot.records.summary import SlowTest


def timed(*seconds):
    return xunit(PASS, seconds=dict(zip(SUITE, seconds, strict=False)))


def test_slowest_and_slower(history):
    for day, first in enumerate([2, 50, 2], -3):
        history.add(24 * day, f"m{day}", timed(first, 20, 0.2))
    history.add(1, "m1", timed(5, 22, 0.9))
    history.add(2, "m2", timed(7, 22, 0.9))
    summary = history.summary()
    assert [test.seconds for test in summary.slowest[:4]] == [22, 6, 0.9, 0.1]
    assert summary.slower == (SlowTest(NAME, 6, usual_seconds=2, neighbours_seconds=0.1),)


def test_a_slower_platform_is_not_a_slower_test(history):
    history.add(-24, "m0", timed(2))
    history.add(1, "m1", timed(2))
    history.add(1, "m1", timed(9), file="windows.xml")
    summary = history.summary()
    assert (summary.slowest[0].seconds, summary.slower) == (9, ())
    assert [test.name for test in summary.slowest].count(NAME) == 1


def test_times_that_are_no_measurements_are_dropped(history):
    history.add(1, "m1", timed(float("nan"), float("inf"), -4, 1e30, 3))
    assert [test.seconds for test in history.summary().slowest[:2]] == [3, 0.1]


def suspects(history, checkout, test):
    history.add(1, "m1", xunit(PASS, [test, TEST], seconds={test: 23}))
    return history.summary(checkout=checkout).slowest[0].suspects


def test_a_checkout_shows_why(history, tmp_path):
    folder = tmp_path / "llvm/test/CodeGen/v8.1"
    folder.mkdir(parents=True)
    (folder / "slow.py").write_text("# RUN: true\n" * 20 + "import os\nimport maker\n")
    (folder / "maker.py").write_text("; M-DAG: mma.{{.*}}.f16\n" * 40 + "; M-DAG: exact\n" * 5)
    assert suspects(history, tmp_path, "CodeGen/v8.1/slow.py") == (
        "20 RUN lines",
        "45 -DAG checks in maker.py",
        "40 broad patterns (.*) in maker.py",
    )


def test_a_name_cannot_reach_outside_the_checkout(history, tmp_path):
    (tmp_path / "tree/llvm/test/a").mkdir(parents=True)
    (tmp_path / "secret").write_text("\n" * 20_000)
    (tmp_path / "tree/llvm/test/a/link.ll").symlink_to(tmp_path / "secret")
    assert suspects(history, tmp_path / "tree", "a/link.ll") == ()


def test_llvms_wmma(history, llvm_project):
    found = suspects(history, llvm_project, "CodeGen/NVPTX/wmma-ptx86-sm120a.py")
    assert [suspect.partition(" ")[2] for suspect in found] == [
        "-DAG checks in wmma.py",
        "broad patterns (.*) in wmma.py",
    ]

"""Crashes and tool errors are run again too, with the build and with the base build."""

from demo.project import make_build

CRASH = """echo "llc: X.cpp:1: void f(): Assertion \\`$1' failed." >&2; kill -ABRT $$"""
ERROR = 'echo "llc: error: $1" >&2; exit 1'
RIGHT, OTHER = "echo add r1, 1", "echo sub r1, 1"
# What a test's tool does in CI, here and at base; then its state and origin.
CASES = {
    "gone": (CRASH, RIGHT, RIGHT, "not-reproduced", "unknown"),
    "error-gone": (ERROR, RIGHT, RIGHT, "not-reproduced", "unknown"),
    "only-drifts": (CRASH, OTHER, RIGHT, "not-reproduced", "unknown"),
    "new": (CRASH, CRASH, RIGHT, "not-tried", "new"),
    "old": (CRASH, CRASH, CRASH, "not-tried", "pre-existing"),
    "old-error": (ERROR, ERROR, ERROR, "not-tried", "pre-existing"),
    "drifted-before": (CRASH, CRASH, OTHER, "not-tried", "new"),
    "other-crash-before": (CRASH, CRASH, CRASH.replace("$1", "Size > 0"), "not-tried", "new"),
    "not-that-crash": (CRASH.replace("$1", "Size > 0"), CRASH, CRASH, "not-tried", "unknown"),
    "crashes-here": (OTHER, CRASH, RIGHT, "still-fails", "unknown"),
}


def test_a_failure_is_excused_only_by_the_same_one(suite, tmp_path, llvm_bin):
    def compiler(column, build=None):
        cases = "".join(f"{name}) {case[column]};;\n" for name, case in CASES.items())
        suite.tool("llc", f"case $1 in\n{cases}esac", build)

    for name in CASES:
        suite.write(f"{name}.ll", f"; RUN: llc {name} | FileCheck %s\n; CHECK: add r1, 1\n")
    suite.commit()
    compiler(0)
    report = suite.project.lit("-v").stdout
    compiler(1)
    make_build(tmp_path / "base", suite.project.checkout, llvm_bin)
    compiler(2, tmp_path / "base")
    tests = suite.replay(report, "--base-build", tmp_path / "base")
    assert {name[:-3]: (t["fix"]["state"], t["origin"]) for name, t in tests.items()} == {
        name: case[3:] for name, case in CASES.items()
    }
    assert "Assertion `old' failed" in tests["old.ll"]["origin_evidence"]
    assert not any(test["fix"]["diff"] for test in tests.values())


def test_a_crash_behind_a_mismatch_gets_no_fix(suite):
    suite.tool("llc", CRASH)
    suite.write("a.ll", "; RUN: echo r2 | FileCheck %s\n; RUN: llc late\n; CHECK: r1\n")
    fix = suite.triage()["a.ll"].fix
    assert (fix.state, "Assertion `late' failed" in fix.reasons[0]) == ("still-fails", True)


def test_a_failure_is_reproduced_though_a_later_run_line_fails_otherwise(suite):
    suite.write("a.ll", "; RUN: echo a | FileCheck %s\n; RUN: false\n; CHECK-NEXT: a\n")
    test = suite.triage()["a.ll"]
    assert (test.failure, test.fix.state) == ("bad-check", "not-tried")

import json

import pytest

from tests.repair.test_regenerate import BODY, HEADER, RUN


def test_fix_runs_lit_and_then_only_what_failed_last(suite):
    suite.write_stale("stale.ll")
    suite.write("passes.ll", "; RUN: echo a | FileCheck %s\n; CHECK: a\n")
    suite.write("negated.ll", "; RUN: echo a | not FileCheck %s\n; CHECK: b\n")
    suite.write("either.ll", "; RUN: echo a | FileCheck %s || true\n; CHECK: b\n")
    suite.write("xfail.ll", "; XFAIL: *\n; RUN: echo a | FileCheck %s\n; CHECK: b\n")
    suite.write("xpass.ll", "; XFAIL: *\n; RUN: true\n")
    suite.write("skipped.ll", "; REQUIRES: never\n; RUN: false\n")
    tests = suite.json("fix", "T", cwd=suite.folder.parent)
    assert {name: (t["failure"], t["fix"]["state"]) for name, t in tests.items()} == {
        "stale.ll": ("mismatch", "verified"),
        "xpass.ll": ("xpass", "not-tried"),
    }
    assert json.loads(suite.done.stdout)["totals"] == {"passed": 4, "skipped": 1, "failed": 2}
    by_lit = suite.replay(suite.project.lit("-v").stdout)
    assert tests["stale.ll"] == by_lit["stale.ll"]

    suite.write_stale("passes.ll")
    assert set(suite.json("fix", "--apply", "--include-suspicious")) == {"stale.ll", "xpass.ll"}
    assert set(suite.json("fix")) == {"xpass.ll"}


def test_with_no_triage_it_takes_lits_own_record(suite):
    suite.write_stale("a.ll", "b.ll")
    done = suite.command("fix")
    assert (done.returncode, "name the tests" in done.stderr) == (2, True)
    suite.project.lit(tests=["llvm/test/T/a.ll"])
    assert set(suite.json("fix")) == {"a.ll"}


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("llvm/test/none.ll", "no such test"),
        ("llvm/utils", "finds no tests"),
        ("/usr", "is not in"),
    ],
)
def test_a_path_without_tests_is_refused(suite, path, cause):
    done = suite.command("fix", path)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_a_second_rebuild_is_judged_against_the_committed_checks(scripted, llvm_bin):
    scripted.write("a.ll", HEADER + RUN + BODY)
    scripted.generate("a.ll")
    scripted.commit()
    options = ("--apply", "--include-suspicious", "--no-semantics")
    scripted.tool("llc", f'{llvm_bin}/llc "$@" | sed /add.s32/d')
    scripted.json("fix", "llvm/test", *options)
    assert "add.s32" not in scripted.read("a.ll")
    scripted.tool("llc", f'{llvm_bin}/llc "$@"')
    fix = scripted.json("fix", *options)["a.ll"]["fix"]
    assert (fix["review"], fix["reasons"][-1]) == ("mechanical", "it restores the committed checks")
    assert scripted.project.git("status", "--porcelain") == ""

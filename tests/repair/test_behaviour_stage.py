"""What becomes of a fix whose code is wrong."""

import pytest

from triage_bot.semantics import check

TEST = """\
; RUN: opt < %s -passes=instcombine -S | FileCheck %s
define i8 @f(i8 %x) {{
; CHECK-LABEL: @f(
; CHECK-NEXT: %y = shl i8 %x, {}
; CHECK-NEXT: ret i8 %y
  %y = mul i8 %x, 8
  ret i8 %y
}}
"""


def test_wrong_code_is_in_no_patch_and_gets_no_command(suite, llvm_bin):
    suite.write("a.ll", TEST.format(3))
    suite.tool("opt", f'{llvm_bin}/opt "$@" | sed "s/%x, 3/%x, 4/"')
    fix = suite.json("fix", "llvm/test", "--apply", "--include-suspicious")["a.ll"]["fix"]
    assert (fix["state"], fix["review"], fix["command"]) == ("verified", "suspicious", None)
    assert fix["semantics"]["status"] == "wrong"
    assert suite.read("a.ll") == TEST.format(3)
    assert suite.json("fix", "--no-semantics")["a.ll"]["fix"]["semantics"] is None


@pytest.mark.our_error
def test_a_test_that_breaks_the_check_leaves_no_other_unchecked(suite, llvm_bin, monkeypatch):
    def jobs_of(change):
        return [][0] if change.path.endswith("odd.ll") else real(change)

    real = check.jobs_of
    monkeypatch.setattr(check, "jobs_of", jobs_of)
    for name in ("a.ll", "odd.ll"):
        suite.write(name, TEST.format(3))
    suite.tool("opt", f'{llvm_bin}/opt "$@" | sed "s/%x, 3/%x, 4/"')
    tests = suite.triage(semantics=True)
    assert [test.fix.semantics.status for test in tests.values()] == ["wrong", "unchecked"]

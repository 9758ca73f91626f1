"""`fix --accept`, and checks that are not in the test's own lines. Real lit and FileCheck."""

import pytest

from tests import samples
from tests.repair.handwritten.edits import RUN, checks, output
from triage_bot.errors import TriageError
from triage_bot.filecheck.accepting import Rewrite, read_rewrite
from triage_bot.filecheck.testfile import TestFile
from triage_bot.git.checkout import Checkout
from triage_bot.pipeline import diagnose, resolve
from triage_bot.repair.ci_fixes import CiRepairer, read_ci_fixes
from triage_bot.repair.handwritten.accepted import edit_accepting, proposed

SPLAT = "vector.splat=vector.broadcast"


@pytest.mark.parametrize(
    ("text", "rewrite"),
    [("a=b", ("a", "b")), ("%x = a=%x = b", ("%x = a", "%x = b")), (r"a\=1=a\=2", ("a=1", "a=2")), (" nsw=", ("nsw", ""))],
)  # fmt: skip
def test_a_rewrite_is_read_and_written(text, rewrite):
    assert read_rewrite(text) == rewrite == read_rewrite(str(Rewrite(*rewrite)))


@pytest.mark.parametrize("text", ["a", "=b", "a=b=c", "a=b\n; RUN: rm x"])
def test_a_bad_rewrite_is_refused(text):
    with pytest.raises(TriageError, match="OLD=NEW"):
        read_rewrite(text)


def test_only_whole_words_of_failing_checks_are_rewritten_and_never_a_not():
    old = "-LABEL: f:|: v.get a|: v.getall b|-NOT: v.get c|-LABEL: g:|: v.get a"
    given = output("f:|v.take a|v.getall b|g:|v.get a")
    _, edit = edit_accepting(
        TestFile(RUN + checks(old)), "t.ll", [given], [Rewrite("v.get", "v.take")]
    )
    assert edit.test.text == RUN + checks(old.replace("v.get a", "v.take a", 1))
    assert [finding.kind.name for finding in edit.findings] == ["STALE_NOT"]


def test_nothing_is_proposed_that_would_not_pass():
    test = TestFile(RUN + checks(": v.get a, b|-NOT: trap"))
    assert proposed(test, "t.ll", [output("v.take a, b")]) == (("v.get", "v.take"),)
    assert proposed(test, "t.ll", [output("v.take a, b|trap")]) == ()
    test = TestFile(RUN + checks(": max.f32 %r{{[0-9]+}}, %r{{[0-9]+}}, 0f00000000"))
    assert proposed(test, "t.ll", [output("setp.lt.f32 %p1, %r1, 0f00000000")]) == ()


def test_one_decision_mends_many_tests(suite):
    run = "; RUN: echo '{}' | FileCheck %s\n; CHECK: {}\n".format
    for name, type_ in (("a.ll", "f32"), ("b.ll", "i8")):
        now = f"vector.broadcast x : {type_} to vector<4x{type_}>"
        suite.write(name, run(now, f"vector.splat x : vector<4x{type_}>"))
    suite.write("call.ll", run("bl sinf_fast", "bl sinf_slow"))
    suite.write("more.ll", run("vector.broadcast x, y, 2", "vector.splat x, y, 1"))
    said = " ".join(suite.command("fix", "llvm/test/T").stdout.split())
    assert said.count(f"triage-bot fix --accept {SPLAT}") == 1
    assert "edits 3 tests: `a.ll`, `b.ll`, `more.ll`" in said

    tests = suite.json("fix", "--accept", SPLAT, "--accept", "sinf_slow=sinf_fast", "--apply")
    assert {name: test["fix"]["review"] for name, test in tests.items()} == {
        "a.ll": "changed", "b.ll": "changed", "call.ll": "changed", "more.ll": "suspicious",
    }  # fmt: skip
    assert suite.read("b.ll").endswith("CHECK: vector.broadcast x : i8 to vector<4xi8>\n")
    assert suite.read("call.ll").endswith("CHECK: bl sinf_fast\n")
    assert suite.read("more.ll").endswith("CHECK: vector.splat x, y, 1\n")


def test_no_check_is_cut_down_to_its_opcode(suite):
    run = "; RUN: echo 'attributes #0 = {{ nounwind }}' | FileCheck %s\n; CHECK: {}\n".format
    suite.write("end.ll", run('attributes #0 ={{.*}} "fast"="true" {{.*}}'))
    suite.write("middle.ll", run("attributes #0 = { {{.*}}cold{{.*}} }"))
    suite.write("one_of_two.ll", run("attributes #0 = { cold nounwind }"))
    tests = suite.json("fix", "llvm/test/T")
    assert [name for name, test in tests.items() if test["fix"]["diff"]] == ["one_of_two.ll"]


def test_checks_in_other_files_are_edited_there(suite):
    reader = "; RUN: cp %S/c.inc %t.inc\n; RUN: echo '{}' | FileCheck --check-prefix={} %t.inc\n"
    suite.write("c.inc", "; A: add r1, 1\n; B: sub r1, 1\n; C: neg r1\n")
    suite.write("a.ll", reader.format("add r1, 2", "A"))
    suite.write("b.ll", reader.format("sub r1, 3", "B"))
    suite.write("passes.ll", reader.format("neg r1", "C"))
    suite.write("d.inc", "; CHECK: add r1, 1\n")
    for name, number in (("d1.ll", 1), ("d2.ll", 2)):
        suite.write(name, f"; RUN: echo 'add r1, {number}' | FileCheck %S/d.inc\n")
    suite.write("e.inc", "; CHECK: add r1, 1\n")
    suite.write("e.ll", "".join(f"; RUN: echo 'add r1, {n}' | FileCheck %S/e.inc\n" for n in "12"))
    parts = (
        "; RUN: split-file %s %t\n; RUN: echo 'or r1, 1' | FileCheck %t/x\n"
        "; RUN: echo 'or r1, 5' | FileCheck %t/y\n;--- x\n; CHECK: or r1, 1\n;--- y\n; CHECK: or r1, "
    )
    suite.write("parts.ll", f"{parts}1\n")
    suite.commit()
    tests = suite.json("fix", "llvm/test/T")
    document = suite.done.stdout
    assert tests["a.ll"]["fix"]["file"] == "llvm/test/T/c.inc"
    assert tests["a.ll"]["fix"]["diff"] == tests["b.ll"]["fix"]["diff"]
    assert tests["d2.ll"]["fix"]["state"] == "still-fails"  # or d1.ll would fail
    assert tests["d2.ll"]["fix"]["reasons"][0].startswith("its checks are in `llvm/test/T/d.inc`")
    assert "disagree (with another test's)" in tests["d2.ll"]["fix"]["reasons"][1]
    assert "disagree (RUN at line 1)" in tests["e.ll"]["fix"]["reasons"][1]

    checkout = suite.project.checkout
    report = samples.reports(suite.report_failing("a.ll", "parts.ll"))
    for text, state in ((document, "verified"), (document.replace("+; A:", "+x ; A:"), "error")):
        repairer = CiRepairer(checkout, read_ci_fixes([text.encode()]))
        taken = resolve(diagnose(report, Checkout(checkout)), repairer=repairer).tests
        assert [test.fix.state for test in taken] == [state, "verified"]

    suite._triage_bot("apply", "--include-suspicious", cwd=checkout)
    assert suite.read("c.inc") == "; A: add r1, 2\n; B: sub r1, 3\n; C: neg r1\n"
    assert suite.read("parts.ll") == f"{parts}5\n"
    suite._triage_bot("apply", "--undo", "--only", "a.ll", cwd=checkout)
    assert suite.read("c.inc").startswith("; A: add r1, 1\n")

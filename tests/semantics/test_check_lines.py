"""The check with no compiler: the new IR is rebuilt from its check lines."""

import os
from random import Random

import pytest
import regex

from tests.semantics.pairs import HEADER, RUN, checks, function, results, with_checks
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.semantics import Assumed, Semantic
from triage_bot.records.triage import Behaviour, Method
from triage_bot.semantics.check_lines.rebuild import CheckedModule
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.unchecked import Unchecked

SUBTRACT = function("i32 @f(i32 %a, i32 %b)", "%n = sub i32 0, %b; %r = add i32 %a, %n; ret i32 %r")
OLD = checks(
    "@f(",
    "[[N:%.*]] = sub i32 0, [[B:%.*]]",
    "[[R:%.*]] = add i32 [[A:%.*]], [[N]]",
    "ret i32 [[R]]",
)
BRANCH = function(
    "i32 @f(i1 %c, i32 %x)",
    "br i1 %c, label %if.then, label %end; if.then: %y = mul i32 %x, 2; br label %end;"
    "end: %r = phi i32 [ %x, %0 ], [ %y, %if.then ]; ret i32 %r",
)


def result(source, new, old="", **options):
    return results(with_checks(source, old, **options), with_checks(source, new, **options))["f"]


@pytest.mark.parametrize(
    "lines",
    [
        checks("@f(", "[[R:%.*]] = OP i32 [[A:%.*]], [[B:%.*]]", "ret i32 [[R]]"),
        "; CHECK-LABEL: define {{[^@]+}}@f\n; CHECK-SAME: (i32 [[X:%.*]], i32 [[Y:%.*]]) #[[ATTR0:[0-9]+]] {\n"
        "; CHECK-NEXT: [[R:%.*]] = OP i32 [[X]], [[Y]], !dbg [[DBG1:![0-9]+]]\n; CHECK-NEXT: ret i32 [[R]]\n",
        "; CHECK-LABEL: define i32 @f(\n; CHECK-SAME: i32 [[B:%.*]], i32 [[A:%.*]]) {\n"
        "; CHECK-NEXT: [[ENTRY:.*:]]\n; CHECK-NEXT: [[R:%.*]] = OP i32 [[B]], [[A]]\n; CHECK-NEXT: ret i32 [[R]]\n",
        checks("@f(", "%r = OP i32 %a, %b", "ret i32 %r"),
    ],
    ids=["version 1", "function-signature", "version 5", "literal"],
)
def test_every_style_of_the_script(lines):
    assert result(SUBTRACT, lines.replace("OP", "sub"), OLD).status is Behaviour.TESTED
    wrong = result(SUBTRACT, lines.replace("OP", "sub nsw"), OLD)
    assert (wrong.status, wrong.old_code_too) == (Behaviour.WRONG, False)


@pytest.mark.parametrize(
    ("branch", "then", "jump", "end", "phi"),
    [
        ("[[IF_THEN:%.*]], label [[END:%.*]]", "if.then:", "[[END]]", "end:", "[[TMP0:%.*]] ], [ [[Y]], [[IF_THEN]]"),
        ("%[[T:.*]], label %[[E:.*]]", "[[T]]:", "%[[E]]", "[[E]]:", "[[TMP0:%.*]] ], [ [[Y]], %[[T]]"),
        ("[[BB1:%.*]], label [[TMP3:%.*]]", "bb1:", "[[TMP3]]", "3:", "[[TMP0:%.*]] ], [ [[Y]], [[BB1]]"),
    ],
)  # fmt: skip
def test_blocks(branch, then, jump, end, phi):
    def lines(shift):
        return checks(
            "@f(",
            f"br i1 [[C:%.*]], label {branch}",
            then,
            f"[[Y:%.*]] = shl i32 [[X:%.*]], {shift}",
            f"br label {jump}",
            end,
            f"[[R:%.*]] = phi i32 [ [[X]], {phi} ]",
            "ret i32 [[R]]",
        )

    assert result(BRANCH, lines(1)).status is Behaviour.TESTED
    assert result(BRANCH, lines(2), lines(1)).status is Behaviour.WRONG


def test_a_name_that_the_script_may_have_kept_raises_no_alarm():
    """The script keeps A and B on a line that looks the same, though the arguments swap."""
    source = function(
        "i32 @f(i32 %a, i32 %b)", "%d = sub i32 %a, %b; %r = sub i32 0, %d; ret i32 %r"
    )
    first = "[[D:%.*]] = sub i32 [[A:%.*]], [[B:%.*]]"
    old = checks("@f(", first, "[[R:%.*]] = sub i32 0, [[D]]", "ret i32 [[R]]")
    stale = result(source, checks("@f(", first, "ret i32 [[D]]"), old)
    assert stale.finding.kind is Semantic.UNNAMED_ARGUMENTS


def test_a_name_that_fits_no_argument_puts_all_names_in_doubt():
    """B was taken by %a, so the script called %b B1."""
    renamed = checks("@f(", "[[R:%.*]] = sub i32 [[B:%.*]], [[B1:%.*]]", "ret i32 [[R]]")
    assert result(SUBTRACT, renamed, OLD).finding.kind is Semantic.UNNAMED_ARGUMENTS
    assert result(SUBTRACT, renamed.replace("sub", "xor"), OLD).status is Behaviour.WRONG


def test_swapped_arguments_on_a_new_line_are_wrong():
    swapped = checks("@f(", "[[R:%.*]] = sub i32 [[B:%.*]], [[A:%.*]]", "ret i32 [[R]]")
    assert (
        result(SUBTRACT, swapped, OLD.replace("sub i32 0,", "mul i32 -1,")).status
        is Behaviour.WRONG
    )


def test_a_fault_that_the_old_checks_had_is_not_blamed_on_the_change():
    old = checks("@f(", "[[R:%.*]] = xor i32 [[A:%.*]], [[B:%.*]]", "ret i32 [[R]]")
    commuted = checks("@f(", "[[S:%.*]] = xor i32 [[B:%.*]], [[A:%.*]]", "ret i32 [[S]]")
    assert result(SUBTRACT, commuted, old).old_code_too


def test_a_new_fault_beside_an_old_one_is_blamed():
    old = checks("@f(", "[[R:%.*]] = sub nsw i32 [[A:%.*]], [[B:%.*]]", "ret i32 [[R]]")
    found = result(SUBTRACT, old.replace("nsw", "nuw nsw"), old)
    assert (found.status, found.old_code_too) == (Behaviour.WRONG, False)


@pytest.mark.parametrize(
    "lines",
    [
        "; CHECK-LABEL: @f(\n; CHECK: ret i32 0\n",
        "; CHECK-LABEL: @f(\n; CHECK-NOT: add\n; CHECK-NEXT: ret i32 0\n",
        checks("@f(", "[[R:%.*]] = add {{.*}}i32 [[A:%.*]], [[B:%.*]]", "ret i32 [[R]]"),
        checks("@f(", "[[R:%.*]] = add i32 [[A:%.*]], [[B:%.*]]"),
        checks("@f(", "[[T:%.*]] = sub i32 [[A:%.*]], [[B:%.*]]", "[[T:%.*]] = or i32 [[T]], 0", "ret i32 [[T]]"),
        checks("@f(", "[[R:%.*]] = load i32, ptr @[[GLOB0:[0-9]+]], align 4", "ret i32 [[R]]"),
        checks("@f(", "[[R:%.*]] = call i32 @llvm.ctpop.i32(i32 [[A:%.*]]), !range [[RNG0:![0-9]+]]", "ret i32 [[R]]"),
    ],
)  # fmt: skip
def test_checks_that_leave_something_out_are_unchecked(lines):
    assert result(SUBTRACT, lines, header="").finding.kind is Semantic.PARTIAL_CHECKS


def test_filtered_checks_are_unchecked():
    header = HEADER.replace("\n", " UTC_ARGS: --filter ret\n")
    assert (
        result(SUBTRACT, checks("@f(", "ret i32 0"), header=header).finding.kind
        is Semantic.PARTIAL_CHECKS
    )


def test_types_and_the_triples_layout():
    source = "%struct.S = type { i8, ptr }\n" + function(
        "ptr @f(ptr %p)", "%r = getelementptr %struct.S, ptr %p, i32 1, i32 1; ret ptr %r"
    )
    lines = checks(
        "@f(",
        "[[Q:%.*]] = getelementptr [[STRUCT_S:%.*]], ptr [[P:%.*]], i32 1",
        "[[R:%.*]] = getelementptr i8, ptr [[Q]], i32 4",
        "ret ptr [[R]]",
    )

    def under(triple):
        return result(
            source, lines, run=f"; RUN: opt -S -mtriple={triple} -passes=gvn %s | FileCheck %s\n"
        )

    assert under("i686-linux").status is Behaviour.TESTED
    assert under("x86_64-linux").status is Behaviour.WRONG
    assert under("avr").finding.kind is Semantic.NO_LAYOUT


def test_a_changed_table_has_its_readers_checked():
    source = function("i8 @f(i1 noundef %c)", "%r = select i1 %c, i8 7, i8 3; ret i8 %r")
    lines = checks(
        "@f(",
        "[[I:%.*]] = zext i1 [[C:%.*]] to i64",
        "[[P:%.*]] = getelementptr i8, ptr @table, i64 [[I]]",
        "[[R:%.*]] = load i8, ptr [[P]], align 1",
        "ret i8 [[R]]",
    )
    before, after = (
        with_checks(
            f";.\n; CHECK: @table = private constant [2 x i8] [i8 3, i8 {n}]\n;.\n{source}", lines
        )
        for n in (7, 8)
    )
    assert results(before, after)["f"].status is Behaviour.WRONG
    assert results(after, before)["f"].status is Behaviour.TESTED


def test_a_name_with_a_hash_does_not_bring_back_the_source():
    source = function('i8 @"f #1"(i8 %x)', "%r = add i8 %x, 1; ret i8 %r")
    lines = checks('define i8 @"f #1"(i8 %x) {', "%r = add i8 %x, 2", "ret i8 %r")
    assert results(TestFile(""), with_checks(source, lines))["f #1"].status is Behaviour.WRONG


def rebuilt(text, name="f"):
    test = TestFile(HEADER + RUN + text)
    return CheckedModule(Module(text), test, ("CHECK",)).checked(name)


CALLER = """define i8 @g(i8 %x) {
; CHECK-LABEL: define i8 @g(
; CHECK-SAME: i8 [[X:%.*]]) #[[ATTR0:[0-9]+]] {
; CHECK-NEXT: ret i8 2
  ret i8 1
}
define i8 @f(ptr %p) nounwind {
; CHECK-LABEL: define i8 @f(
; CHECK-SAME: ptr [[P:%.*]]) #[[ATTR1:[0-9]+]] {
; CHECK-NEXT: [[V:%.*]] = load i8, ptr [[P]], align 1, !tbaa [[TBAA0:![0-9]+]]
; CHECK-NEXT: [[R:%.*]] = call i8 @g(i8 [[V]]) #[[ATTR0]]
; CHECK-NEXT: ret i8 [[R]]
  %v = load i8, ptr %p, !tbaa !0
  %r = call i8 @g(i8 %v)
  ret i8 %r
}
!0 = !{!1, !1, i64 0}
!1 = !{!"the source's"}
"""
OUTSIDE = """;.
; CHECK: attributes #[[ATTR0]] = { memory(none) }
; CHECK: attributes #[[ATTR1]] = { memory(read) "a"="#1" }
; CHECK: [[TBAA0]] = !{[[META1:![0-9]+]], [[META1]], i64 0}
; CHECK: [[META1]] = !{!"char"}
"""


def test_attributes_metadata_and_callees_come_from_the_checks():
    checked = rebuilt(CALLER + OUTSIDE)
    load, call, _ = checked.reading().instructions
    assert checked.reading().attributes == {"memory": "read", "a": "#1"}
    assert call.call.attributes == checked.module.declaration("g").attributes == {"memory": "none"}
    assert checked.module.metadata(load.metadata["tbaa"]).operands[0].operands == ("char",)
    assert next(checked.module.function("g").instructions).operands[0].value == 2
    assert checked.whole


def test_what_the_checks_hide_is_left_out_and_named():
    checked = rebuilt(CALLER.replace("[[TBAA0:![0-9]+]]", "!0"))
    assert not next(checked.reading().instructions).metadata
    assert (checked.hidden_metadata, checked.hides_call_attributes) == (["!tbaa"], True)
    assert not (checked.whole or checked.shows_attributes)
    found = results(TestFile(""), TestFile(HEADER + RUN + CALLER))["f"]
    assert {Assumed.HIDDEN_METADATA, Assumed.HIDDEN_ATTRIBUTES} <= {
        a.kind for a in found.assumed
    }, found


def test_the_comment_with_a_functions_attributes():
    label = "; CHECK-LABEL: define i8 @f("
    checked = rebuilt(CALLER.replace(label, f"; CHECK: Function Attrs: memory(read)\n{label}"))
    assert (checked.reading().attributes["memory"], checked.shows_attributes) == ("read", True)


def test_damaged_checks_end_in_a_result():
    random, kinds = Random(0), set()
    words = regex.split(r"(\[\[.*?\]\]|\s)", CALLER + OUTSIDE)
    places = [place for place, word in enumerate(words) if word.strip()]
    for _ in range(int(os.environ.get("FUZZ_RUNS", "150"))):
        damaged = list(words)
        damaged[random.choice(places)] = random.choice([*words, "{{.*}}", "[[", "@", '"', "!0"])
        try:
            checked = rebuilt("".join(damaged))
            kinds.add(bool(checked.ir_text() and checked.module.function("g")))
        except Unchecked as error:
            kinds.add(error.finding.kind)
    assert {True, Semantic.PARTIAL_CHECKS} <= kinds


def test_a_global_whose_check_has_a_regex_is_not_the_sources():
    source = ";.\n; CHECK: @g = constant i8 {{.*}}\n;.\n@g = constant i8 1\n"
    source += function("i8 @f()", "ret i8 1")
    lines = checks("@f(", "[[R:%.*]] = load i8, ptr @g, align 1", "ret i8 [[R]]")
    assert result(source, lines).finding.kind is Semantic.PARTIAL_CHECKS


def test_names_that_fit_several_arguments_prove_nothing():
    lines = checks("@f(", "[[R:%.*]] = sub i32 [[X:%.*]], [[Y:%.*]]", "ret i32 [[R]]")
    assert result(SUBTRACT, lines).finding.kind is Semantic.UNNAMED_ARGUMENTS


def test_code_that_is_the_input_renamed_is_proved():
    lines = OLD.replace("@f(", "define i32 @f(i32 [[A:%.*]], i32 [[B:%.*]]) {")
    lines = lines.replace(", [[B:%.*]]", ", [[B]]").replace("add i32 [[A:%.*]]", "add i32 [[A]]")
    found = results(TestFile(""), with_checks(SUBTRACT, lines))["f"]
    assert (found.status, found.by) == (Behaviour.PROVED, Method.INPUT)


def test_a_file_saved_on_windows():
    wrong = with_checks(SUBTRACT, checks("@f(", "ret i32 [[A:%.*]]"))
    saved = TestFile("\ufeff" + wrong.text.replace("\n", "\r\n").rstrip())
    assert results(TestFile(""), saved) == results(TestFile(""), wrong)

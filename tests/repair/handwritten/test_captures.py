"""A wildcard that an edit writes must not let another register through."""

import pytest

from tests.repair.handwritten.edits import RUN, checks, edit, filecheck, output


@pytest.mark.parametrize(
    ("old", "given", "new", "broken"),
    [
        pytest.param(
            ": ld.b32 [[A:%r[0-9]+]], [p];|-NEXT: ret;",
            "ld.b32 %r1, [p];|st.b32 [q], %r1;|ret;",
            ": ld.b32 [[A:%r[0-9]+]], [p];|-NEXT: st.b32 [q], [[A]];|-NEXT: ret;",
            "[q], %r1",
            id="uses a capture",
        ),
        pytest.param(
            ": .param p;|-NEXT: call %rd{{[0-9]+}}, (p);",
            ".param p;|mov.b64 %rd2, f;|call %rd2, (p);",
            ": .param p;|-NEXT: mov.b64 %rd[[MOV:[0-9]+]], f;|-NEXT: call %rd[[MOV]], (p);",
            "call %rd2",
            id="defines what a later check reads",
        ),
        pytest.param(
            ": .param p;|-NEXT: ret;",
            "neg.s32 %r1, 4;|.param p;|st.b32 [p], %r1;|ret;",
            ": neg.s32 %r[[NEG:[0-9]+]], 4;|: .param p;|-NEXT: st.b32 [p], %r[[NEG]];|-NEXT: ret;",
            "[p], %r1",
            id="uses what no check defined",
        ),
        pytest.param(
            "-DAG: ld.v2.b16 {[[A:%rs[0-9]+]], [[B:%rs[0-9]+]]}, [p];|-DAG: st.v2.b16 [q], {[[A]], [[B]]};",
            "ld.b32 %r1, [p];|mov.b32 {%rs1, %rs2}, %r1;|st.v2.b16 [q], {%rs1, %rs2};",
            "-DAG: ld.b32 [[A:%r[0-9]+]], [p];|-DAG: mov.b32 {[[MOV:%rs[0-9]+]], [[MOV_1:%rs[0-9]+]]}, [[A]];|-DAG: st.v2.b16 [q], {[[MOV]], [[MOV_1]]};",
            "[q], {%rs1",
            id="two results",
        ),
        pytest.param(
            "-LABEL: @f(|-NEXT: [[A:%.*]] = mul i8 [[V:%.*]], 2|-NEXT: [[B:%.*]] = mul i8 [[A]], 3|-NEXT: ret i8 [[B]]",
            "define i8 @f(i8 %v) {|%b = mul i8 %v, 6|ret i8 %b",
            "-LABEL: @f(|-NEXT: [[B:%.*]] = mul i8 %v, 6|-NEXT: ret i8 [[B]]",
            "mul i8 %v",
            id="an argument",
        ),
    ],
)  # fmt: skip
def test_another_value_fails_the_repaired_checks(llvm_bin, tmp_path, old, given, new, broken):
    found = edit(RUN + checks(old), output(given))
    assert found.test.text == RUN + checks(new)
    assert filecheck(llvm_bin, tmp_path, found.test.text, output(given))
    wrong = output(given.replace(broken, broken[:-1] + "9"))
    assert not filecheck(llvm_bin, tmp_path, found.test.text, wrong)


@pytest.mark.parametrize(
    ("old", "given", "new", "renumbered", "broken"),
    [
        (
            ": define void @f() {|: define void @g() {",
            "; ModuleID|define void @f() #1 {|define void @g() #1 {",
            ": define void @f() #[[ATTR:[0-9]+]] {|: define void @g() #[[ATTR]] {",
            ("#1", "#4"),
            ("@g() #1", "@g() #2"),
        ),
        (
            "-LABEL: func @f|: %[[C:.*]] = linalg.matmul_transpose_a ins(%a, %b : t, t) outs(%c : t)",
            "#map1 = affine_map<(d0, d1) -> (d1, d0)>|func @f|%0 = linalg.matmul maps = [#map1] ins(%a, %b : t, t) outs(%c : t)",
            "-DAG: #[[$MAP:map[0-9]*]] = affine_map<(d0, d1) -> (d1, d0)>|-LABEL: func @f|: %[[C:.*]] = linalg.matmul maps = [#[[$MAP]]] ins(%a, %b : t, t) outs(%c : t)",
            ("#map1", "#map"),
            ("(d1, d0)", "(d0, d1)"),
        ),
    ],
)  # fmt: skip
def test_what_the_printer_numbers_is_captured(
    llvm_bin, tmp_path, old, given, new, renumbered, broken
):
    text = edit(RUN + checks(old), output(given)).test.text
    assert text == RUN + checks(new)
    assert filecheck(llvm_bin, tmp_path, text, output(given.replace(*renumbered)))
    assert not filecheck(llvm_bin, tmp_path, text, output(given.replace(*broken)))


def test_the_authors_own_wildcards_stay():
    old = RUN + checks(": ld.b32 %r{{[0-9]+}}, [p];|: st.b32 [q+4], %r{{[0-9]+}};")
    found = edit(old, output("ld.b32 %r1, [p];|st.b32 [q+8], %r1;"))
    assert found.test.text == old.replace("q+4", "q+8")


def test_no_capture_is_made_where_run_lines_would_disagree_on_it():
    old = RUN * 2 + checks(": nop;|-NEXT: st.b32 [q], %r{{[0-9]+}};")
    outputs = (output(f"nop;|neg.s32 %r1, 4;|st.b32 [q], %r{n};", line=n) for n in (1, 2))
    assert edit(old, *outputs).test.text == old.replace(
        "nop;", "nop;\n; CHECK-NEXT: neg.s32 %r{{[0-9]+}}, 4;"
    )

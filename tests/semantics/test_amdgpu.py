"""AMDGPU assembly from the real llc, as it is and with faults put in."""

import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.semantics.machine_code import Lab, replacing
from tests.semantics.pairs import function
from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.triage import Blocks
from triage_bot.render.sentences import sentences
from triage_bot.semantics.backends.amdgpu.reader import bodies

GFX6 = "-mtriple=amdgcn -mcpu=tahiti"
GFX8 = "-mtriple=amdgcn-mesa-mesa3d -mcpu=fiji"
GFX9 = "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx900"
GFX10 = "-mtriple=amdgcn-amd-amdpal -mcpu=gfx1010 -mattr=+wavefrontsize64 -global-isel"
GFX11 = "-mtriple=amdgcn -mcpu=gfx1100 -mattr=+real-true16"
GFX12 = "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx1200"
GENERATIONS = [GFX6, GFX8, GFX9, GFX10, GFX11, GFX12]


@pytest.fixture(scope="module")
def lab(llvm_bin):
    return Lab(llvm_bin / "llc", None)


def binary(name, type_, text, inreg=""):
    return function(
        f"{type_} @{name}({type_} {inreg} %a, {type_} {inreg} %b)", f"%r = {text}; ret {type_} %r"
    )


SUB = binary("f", "i32", "sub i32 %a, %b")
KERNEL = function(
    "amdgpu_kernel void @kernel(i8 %small, ptr addrspace(1) %out, ptr addrspace(1) %in, ptr addrspace(3) %lds)",
    """%x = call i32 @llvm.amdgcn.workitem.id.x(); %y = call i32 @llvm.amdgcn.workitem.id.y()
    %group = call i32 @llvm.amdgcn.workgroup.id.y()
    %from = getelementptr i32, ptr addrspace(1) %in, i32 %x; %loaded = load i32, ptr addrspace(1) %from
    %shared = load i32, ptr addrspace(3) %lds; %wide = sext i8 %small to i32
    %a = sub i32 %loaded, %shared; %b = xor i32 %a, %wide; %c = sub i32 %b, %group; %d = xor i32 %c, %y
    %to = getelementptr i32, ptr addrspace(1) %out, i32 %x; store i32 %d, ptr addrspace(1) %to; ret void""",
)
DIVERGENT = """
define i32 @divergent(i32 %a, i3 %n, ptr addrspace(5) %p) {
entry:
  %odd = trunc i32 %a to i1
  br i1 %odd, label %loop, label %end
loop:
  %i = phi i3 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %a, %entry ], [ %more, %loop ]
  %more = mul i32 %sum, 77
  store i32 %more, ptr addrspace(5) %p
  %next = add i3 %i, 1
  %again = icmp ult i3 %i, %n
  br i1 %again, label %loop, label %end
end:
  %r = phi i32 [ 5, %entry ], [ %more, %loop ]
  ret i32 %r
}
"""
SHADER = function(
    "amdgpu_ps float @shader(float %unused, float inreg %a, float %b)",
    "%n = fneg float %a; %m = call float @llvm.fabs.f32(float %b); %r = fmul float %n, %m; ret float %r",
)


@pytest.mark.parametrize("options", GENERATIONS)
def test_right_code_is_tested_in_every_generation(lab, options):
    ir = KERNEL + DIVERGENT + SHADER * ("amdhsa" not in options)
    ir += binary("scalar", "i64", "call i64 @llvm.smin.i64(i64 %a, i64 %b)", "inreg")
    ir += binary("carry", "i64", "call i64 @llvm.usub.sat.i64(i64 %a, i64 %b)")
    ir += binary("packed", "<2 x i16>", "ashr <2 x i16> %a, %b")
    ir += binary("halves", "<2 x half>", "fsub <2 x half> %a, %b")
    assert set(lab.statuses(options, ir).values()) == {"tested"}


def test_conventions(lab):
    ir = function("<40 x i32> @in_memory(<40 x i32> %a)", "ret <40 x i32> %a")
    ir += function(
        "amdgpu_gfx signext i8 @graphics(i1 inreg %on_the_stack, i8 inreg %a, i8 zeroext %b)",
        "%r = sub i8 %a, %b; ret i8 %r",
    )
    ir += function("amdgpu_cs i32 @in_an_sgpr(i32 %a)", "ret i32 %a")
    ir += "@table = addrspace(4) constant [2 x i32] [i32 7, i32 9]\n"
    ir += function(
        "i32 @symbol(i1 %i)",
        "%n = zext i1 %i to i32; %p = getelementptr i32, ptr addrspace(4) @table, i32 %n; %r = load i32, ptr addrspace(4) %p; ret i32 %r",
    )
    ir += function(
        "float @indexed(<8 x float> %a, i32 inreg %i)",
        "%r = extractelement <8 x float> %a, i32 %i; ret float %r",
    )
    results = lab.check(GFX8, ir)
    assert {each.status for each in results.values()} == {"tested"}
    assert "one lane" in sentences(results["in_an_sgpr"].assumed)[0]


def actual(result):
    assert result.status == "wrong", result
    return result.counterexample.actual


def test_a_result_that_is_read_too_early_names_the_load_and_the_read(lab):
    told = actual(
        lab.check(GFX9, KERNEL, replacing("s_waitcnt vmcnt(0)", "s_waitcnt vmcnt(1)"))["kernel"]
    )
    assert re.search(r"no wait between global_load_dword (v\d+),.* and v_sub_u32\w* .*\1", told)


@pytest.mark.parametrize("options", [GFX6, GFX12])
def test_each_wait_for_a_load_is_needed(lab, options):
    job = lab.job(options, KERNEL)
    waits = list(re.finditer(r"s_wait(cnt (vm|lgkm)|_(km|load|ds)cnt).*", job.output))
    assert len(waits) > 1
    for wait in waits:
        output = job.output[: wait.start()] + job.output[wait.end() :]
        assert "no wait" in actual(lab.run(replace(job, output=output))["kernel"]), wait[0]


def test_a_function_waits_for_its_callers_loads(lab):
    assert "the caller's loads" in actual(lab.check(GFX9, SUB, replacing("vmcnt(0)", ""))["f"])


def test_a_scalar_load_is_only_covered_by_a_wait_for_all(lab):
    edit = replacing("lgkmcnt(0)", "lgkmcnt(1)")
    assert "between s_load" in actual(lab.check(GFX9, KERNEL, edit)["kernel"])


@pytest.mark.parametrize(
    ("ir", "old", "new"),
    [
        (SUB, "v_sub_u32_e32 v0, v0, v1", "v_readfirstlane_b32 s4, v0\nv_sub_u32_e32 v0, s4, v1"),
        (KERNEL, "global_store", "s_and_b64 exec, exec, 1\nglobal_store"),
        (DIVERGENT, "s_cbranch_execnz", "s_cbranch_vccz"),
    ],
    ids=["an SGPR for a divergent value", "a wrong mask", "a loop that ends with its first lane"],
)
def test_faults_that_one_lane_would_not_show(lab, ir, old, new):
    (result,) = lab.check(GFX9, ir, replacing(old, new)).values()
    assert result.status == "wrong"
    assert ir is DIVERGENT or "with lanes" in actual(result)


@pytest.mark.parametrize(
    ("before_the_return", "told"),
    [
        ("v_mov_b32_e32 v40, 0", "v40 changed"),
        ("s_mov_b32 s34, 0", "s34 changed"),
        ("s_mov_b64 exec, 0", "exec changed"),
        ("v_writelane_b32 v1, 0, 9", "inactive lanes of v1"),
        ("s_mov_b32 s30, 0", "return address"),
        ("s_endpgm", "calling convention"),
        ("global_store_dword v[2:3], v0, off", "not there"),
    ],
)
def test_what_a_function_must_leave_alone(lab, before_the_return, told):
    edit = replacing("s_setpc", f"{before_the_return}\ns_setpc")
    assert told in actual(lab.check(GFX9, SUB, edit)["f"])


def test_the_carry_into_the_upper_half_of_an_address(lab):
    def edit(output):
        return re.sub(r"v_addc_u32_e32 (v\d+), vcc, 0, (v\d+), vcc", r"v_mov_b32 \1, \2", output)

    assert lab.statuses(GFX8, KERNEL, edit) == {"kernel": "wrong"}


def test_a_scalar_load_does_not_see_the_waves_own_stores(lab):
    ir = function(
        "amdgpu_kernel void @f(ptr addrspace(1) %p, ptr addrspace(1) %q)",
        "store i32 7, ptr addrspace(1) %p; %v = load i32, ptr addrspace(1) %q; %w = add i32 %v, 1; store i32 %w, ptr addrspace(1) %q; ret void",
    )

    def edit(output):
        scalar = r"s_load_dword s20, \2, 0x0\ns_waitcnt lgkmcnt(0)\nv_mov_b32 \1, s20"
        return re.sub(r"global_load_dword (v\d+), v\d+, (\S+)", scalar, output)

    assert lab.statuses(GFX9, ir) == {"f": "tested"}
    assert lab.statuses(GFX9, ir, edit) == {"f": "wrong"}


def test_both_halves_of_a_dual_instruction_read_first(lab):
    ir = function(
        "<2 x i32> @f(i32 %a, i32 %b)",
        "%v = insertelement <2 x i32> poison, i32 %b, i32 0; %r = insertelement <2 x i32> %v, i32 %a, i32 1; ret <2 x i32> %r",
    )
    job = lab.job(GFX11, ir)
    head = job.output.partition("; %bb.0:")[0] + "s_waitcnt vmcnt(0) lgkmcnt(0)\n"
    for between, status in ((" :: ", "tested"), ("\n", "wrong")):
        output = f"{head}v_dual_mov_b32 v0, v1{between}v_dual_mov_b32 v1, v0\ns_setpc_b64 s[30:31]"
        assert lab.run(replace(job, output=output))["f"].status == status


SHUFFLE = function(
    "void @f()",
    """%a = call <2 x i32> asm "DEF", "=s"(); %b = call <2 x i32> asm "DEF", "=s"()
    %unused = call <2 x i32> asm "DEF", "=s"()
    %r = shufflevector <2 x i32> %a, <2 x i32> %b, <2 x i32> <i32 3, i32 0>
    call void asm sideeffect "USE", "{s[8:9]}"(<2 x i32> %r); ret void""",
).replace("DEF", "; def $0").replace("USE", "; use $0")  # fmt: skip


def test_comments_that_define_and_use_values(lab):
    assert lab.statuses(GFX9, SHUFFLE) == {"f": "tested"}
    for old, new in (("s_mov_b32 s9,", "s_not_b32 s9,"), ("; use", "; other")):
        assert lab.statuses(GFX9, SHUFFLE, replacing(old, new)) == {"f": "wrong"}
    assert lab.statuses(GFX9, SHUFFLE.replace("; def $0", "s_mov_b64 $0, 0")) == {
        "f": "UNSUPPORTED"
    }


@pytest.mark.parametrize(
    ("new", "status"),
    [
        ("v_frobnicate_u32", "UNKNOWN_INSTRUCTION"),
        ("v_mov_b32_dpp v2, v2 row_shr:1\nv_sub_u32", "UNKNOWN_INSTRUCTION"),
        ("v_mov_b32_e32 v2, v2 novel:1\nv_sub_u32", "UNKNOWN_INSTRUCTION"),
        ("v_readfirstlane_b32 s4, v2 novel:1\nv_sub_u32", "UNKNOWN_INSTRUCTION"),
        ("v_mov_b32_e32 v2.h, v2\nv_sub_u32", "UNKNOWN_INSTRUCTION"),
        ("v_pk_add_u16 v2, v2.h, v2\nv_sub_u32", "UNKNOWN_INSTRUCTION"),
        ("v_mad_mix_f32 v2, v2, v2\nv_sub_u32", "UNKNOWN_INSTRUCTION"),
        ("s_set_gpr_idx_on 1, gpr_idx(DST)\n; %bb.1:\nv_sub_u32", "UNKNOWN_INSTRUCTION"),
        (
            ".LBB0_9:\nbuffer_load_dword v2, off, s[0:3], s32\ns_branch .LBB0_9\nv_sub_u32",
            "TOO_LARGE",
        ),
        ("v_rcp_f32_e32 v2, v2\nv_sub_u32", "APPROXIMATE"),
        (".LBB0_9:\ns_branch .LBB0_9\nv_sub_u32", "STOPPED"),
    ],
)
def test_what_is_not_known_is_unchecked(lab, new, status):
    assert lab.statuses(GFX9, SUB, replacing("v_sub_u32", new)) == {"f": status}


def test_what_is_never_tested(lab):
    ir = function(
        "i32 @atomic(ptr addrspace(1) %p)",
        "%r = load atomic i32, ptr addrspace(1) %p monotonic, align 4; ret i32 %r",
    )
    ir += function("void @fence()", "fence seq_cst; ret void")
    ir += "@lds = addrspace(3) global i32 poison\ndeclare void @other()\n"
    ir += function("amdgpu_kernel void @shared()", "store i32 1, ptr addrspace(3) @lds; ret void")
    ir += function("void @calls()", "call void @other(); ret void")
    ir += function(
        "amdgpu_gfx i32 @no_id()", "%r = call i32 @llvm.amdgcn.workgroup.id.x(); ret i32 %r"
    )
    assert list(lab.statuses(GFX8, ir).values()) == [
        "ORDERING",
        "ORDERING",
        "LDS_VARIABLE",
        "CALL",
        "CONVENTION",
    ]


def test_a_stack_pointer_that_stacksave_did_not_give_is_no_alarm(lab):
    ir = function(
        "void @f(i32 %n)",
        """%saved = call ptr addrspace(5) @llvm.stacksave.p5()
        %moved = getelementptr i8, ptr addrspace(5) %saved, i32 %n
        call void @llvm.stackrestore.p5(ptr addrspace(5) %moved); ret void""",
    )
    assert lab.statuses(GFX9, ir) != {"f": "wrong"}


def test_blocks_are_counted_and_one_that_never_ran_is_named(lab):
    assert lab.check(GFX9, DIVERGENT)["divergent"].blocks == Blocks(5, 5)
    rare = "v_cmp_eq_u32_e32 vcc, 0x12d687, v0\ns_cbranch_vccz .LBB0_9\n; %bb.8:\nv_mov_b32_e32 v0, 0\n.LBB0_9:\ns_setpc"
    assert lab.check(GFX9, SUB, replacing("s_setpc", rare))["f"].finding.texts == ("%bb.8",)


def test_mad_is_only_right_where_denormals_are_flushed(lab):
    ir = function(
        "float @f(float %a, float %b)",
        "%m = fmul float %a, %b; %r = fadd float %m, %a; ret float %r",
    )
    flushing = lab.job(f"{GFX9} -denormal-fp-math-f32=preserve-sign", ir)
    assert re.search("v_ma[dc]_f32", flushing.output)
    assert lab.run(flushing)["f"].status == "tested"
    assert lab.run(replace(lab.job(GFX9, ir), output=flushing.output))["f"].status == "wrong"


def test_a_nan_may_keep_its_payload(lab):
    ir = function(
        "i32 @f(float %a)", "%s = fadd float %a, 1.0; %r = bitcast float %s to i32; ret i32 %r"
    )
    assert lab.statuses(GFX9, ir) == {"f": "tested"}


def test_rounding_that_is_tolerated_does_not_excuse_a_missing_wait(lab):
    ir = binary("f", "bfloat", "fmul bfloat %a, %b")
    assert lab.statuses(GFX6, ir) == {"f": "KEPT_IN_FLOAT"}
    assert lab.statuses(GFX6, ir, replacing("vmcnt(0)", "")) == {"f": "wrong"}


def test_a_half_that_is_rounded_once_is_held_to_the_ir_on_gfx6_too(lab):
    ir = binary("f", "half", "fsub half %a, %b")
    assert lab.statuses(GFX6, ir, replacing("v_sub_f32", "v_add_f32")) == {"f": "wrong"}


def with_checks(job, output, options):
    """The test as update_llc_test_checks.py writes it."""
    code = bodies(output)["kernel"].partition("\t.section")[0].strip().split("\n")
    checks = [
        "{",
        "; CHECK-LABEL: kernel:",
        f"; CHECK: {code[0]}",
        *(f"; CHECK-NEXT: {line}" for line in code[1:]),
    ]
    header = "; NOTE: Assertions have been autogenerated by utils/update_llc_test_checks.py\n"
    test = TestFile(
        header + job.after.text.replace("{", "\n".join(checks), 1).replace(GFX12, options)
    )
    return replace(job, run=test.runs[0], after=test, output=None)


@pytest.mark.parametrize("options", [GFX12, "-mtriple=amdgpu12.00-amd-amdhsa"])
def test_check_lines_are_enough_under_either_triple(lab, options):
    job = lab.job(GFX12, KERNEL)
    right = with_checks(job, job.output, options)
    wrong = with_checks(job, job.output.replace("v_xor_b32", "v_and_b32"), options)
    assert lab.run(right)["kernel"].status == "tested"
    result = lab.run(replace(wrong, before=right.after, old_prefixes=("CHECK",)))["kernel"]
    assert (result.status, result.old_code_too, result.old_code_unknown) == ("wrong", False, False)


def test_code_that_lacks_its_end_is_wrong_but_check_lines_that_do_are_not(lab):
    job = lab.job(GFX12, KERNEL)
    cut = job.output.replace("\ts_endpgm\n", "")
    assert "past the end" in actual(lab.run(replace(job, output=cut))["kernel"])
    assert lab.run(with_checks(job, cut, GFX12))["kernel"].finding.kind.name == "PARTIAL_CHECKS"


@pytest.fixture(scope="module")
def kernel(lab):
    return lab.job(GFX8.replace("mesa-mesa3d", "amd-amdhsa"), KERNEL)


@settings(max_examples=25)
@given(st.data())
def test_damaged_code_is_no_error_of_ours(lab, kernel, data):
    output = kernel.output
    at = data.draw(st.integers(output.index("; %bb.0"), output.index("s_endpgm")))
    junk = data.draw(st.text("[]():,;|@-.vsx09 \n", max_size=3))
    result = lab.run(replace(kernel, output=output[:at] + junk + output[at + 2 :]))["kernel"]
    assert result.status != "unchecked" or sentences([result.finding])


@pytest.mark.parametrize(
    ("options", "ir", "status"),
    [
        ("-mtriple=amdgcn-amdhsa -mcpu=kaveri", function("amdgpu_kernel void @f(ptr addrspace(1) %p)", "store i32 1, ptr addrspace(1) %p; ret void"), "tested"),
        ("-mtriple=amdgcn-amd-amdpal -mcpu=gfx900", function('amdgpu_gfx <40 x i32> @f(<40 x i32> %v) "amdgpu-num-vgpr"="32"', "ret <40 x i32> %v"), "CONVENTION"),
        (f"{GFX6} -global-isel", function("amdgpu_ps void @f(ptr addrspace(1) %p, i32 inreg %n)", "%q = getelementptr i32, ptr addrspace(1) %p, i32 %n; store i32 0, ptr addrspace(1) %q; ret void"), "UNKNOWN_INSTRUCTION"),
    ],
    ids=["a triple with no vendor", "a result past the VGPR budget", "a negative buffer base"],
)  # fmt: skip
def test_rare_settings_raise_no_alarm(lab, options, ir, status):
    job = lab.job(options, ir)
    without_descriptor = job.output.partition(".amdhsa_kernel")[0]
    found = lab.run(replace(job, output=without_descriptor))["f"]
    assert (found.finding.kind.name if found.finding else found.status) == status

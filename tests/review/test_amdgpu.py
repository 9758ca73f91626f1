"""AMDGPU: what may be renamed or moved, what is folded, and what is worse."""

import re
import subprocess
from dataclasses import replace

import pytest

from tests.review.checks import change, compare, numbers, reasons, review
from tests.review.test_folding import each, edits, left
from triage_bot.filecheck.runlines import read_command
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.review import Metric, Worse
from triage_bot.records.change import Change
from triage_bot.records.execution import Output
from triage_bot.records.triage import Verdict
from triage_bot.review.verdict import judge
from triage_bot.targets import parse_line, target_of
from triage_bot.targets.amdgpu.operands import step
from triage_bot.targets.steps import MEMORY

GFX9 = "amdgcn -mcpu=gfx900"
LOADS = "global_load_dword v2, v[0:1], off | global_load_dword v3, v[0:1], off offset:4"


def function(body):
    return f"s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0) | {body} | s_setpc_b64 s[30:31]"


def judged(old, new, target=GFX9, **options):
    return review(target, function(old), function(new), **options)


def kinds(comparison):
    return {finding.kind for finding in comparison.findings if isinstance(finding.kind, Worse)}


# fmt: off
SAME = {
    "a register": ("v_not_b32_e32 v1, v0 | v_sub_u32_e32 v0, v0, v1", "v_not_b32_e32 v2, v0 | v_sub_u32_e32 v0, v0, v2"),
    "a range": ("v_lshlrev_b64 v[2:3], 3, v[0:1] | v_sub_u32_e32 v0, v2, v3", "v_lshlrev_b64 v[4:5], 3, v[0:1] | v_sub_u32_e32 v0, v4, v5"),
    "order": ("v_not_b32_e32 v2, v0 | s_mov_b32 s4, 7 | v_sub_u32_e32 v0, s4, v2", "s_mov_b32 s5, 7 | v_not_b32_e32 v2, v0 | v_sub_u32_e32 v0, s5, v2"),
    "two loads under one wait": (f"{LOADS} | s_waitcnt vmcnt(0) | v_sub_u32_e32 v0, v2, v3",
        " | ".join(LOADS.split(" | ")[::-1]) + " | s_waitcnt vmcnt(0) | v_sub_u32_e32 v0, v2, v3"),
    "dual issue": ("v_dual_mov_b32 v2, v0 :: v_dual_mov_b32 v3, v1 | v_sub_nc_u32_e32 v0, v2, v3", "v_dual_mov_b32 v4, v0 :: v_dual_mov_b32 v5, v1 | v_sub_nc_u32_e32 v0, v4, v5"),
    "under a mask": ("v_mov_b32_e32 v1, 0 | s_and_saveexec_b64 s[4:5], s[8:9] | v_mov_b32_e32 v1, 5 | s_or_b64 exec, exec, s[4:5] | v_not_b32_e32 v0, v1",
        "v_mov_b32_e32 v2, 0 | s_and_saveexec_b64 s[6:7], s[8:9] | v_mov_b32_e32 v2, 5 | s_or_b64 exec, exec, s[6:7] | v_not_b32_e32 v0, v2"),
    "def and use": (";;#ASMSTART | ; def v[2:3] | ;;#ASMEND | v_not_b32_e32 v0, v3", ";;#ASMSTART | ; def v[4:5] | ;;#ASMEND | v_not_b32_e32 v0, v5"),
}
OTHER = {
    "the other half of a range": ("v_lshlrev_b64 v[2:3], 3, v[0:1] | v_sub_u32_e32 v0, v2, v3", "v_lshlrev_b64 v[4:5], 3, v[0:1] | v_sub_u32_e32 v0, v5, v4"),
    "a range that overwrites": ("v_mov_b32_e32 v4, 1 | v_lshlrev_b64 v[2:3], 3, v[0:1] | v_sub_u32_e32 v0, v2, v4", "v_mov_b32_e32 v3, 1 | v_lshlrev_b64 v[2:3], 3, v[0:1] | v_sub_u32_e32 v0, v2, v3"),
    "the result": ("v_not_b32_e32 v0, v1", "v_not_b32_e32 v2, v1"),
    "an argument": ("v_not_b32_e32 v0, v1", "v_not_b32_e32 v0, v2"),
    "a callee-saved register": ("v_not_b32_e32 v39, v0 | v_not_b32_e32 v0, v39", "v_not_b32_e32 v40, v0 | v_not_b32_e32 v0, v40"),
    "scc": ("s_add_u32 s4, s4, 1 | s_cmp_eq_u32 s5, 0 | s_cselect_b32 s6, 1, 2 | v_add3_u32 v0, s4, s6, v0", "s_cmp_eq_u32 s5, 0 | s_add_u32 s4, s4, 1 | s_cselect_b32 s6, 1, 2 | v_add3_u32 v0, s4, s6, v0"),
    "vcc as a carry": ("v_add_u32_e32 v2, vcc, v0, v1 | v_cmp_eq_u32_e32 vcc, 0, v0 | v_cndmask_b32_e32 v0, v1, v2, vcc", "v_cmp_eq_u32_e32 vcc, 0, v0 | v_add_u32_e32 v2, vcc, v0, v1 | v_cndmask_b32_e32 v0, v1, v2, vcc"),
    "vcc unnamed": ("v_cmp_eq_u32_e32 vcc_lo, 0, v0 | v_dual_cndmask_b32 v0, v1, v2 :: v_dual_mov_b32 v3, 0", "v_dual_cndmask_b32 v0, v1, v2 :: v_dual_mov_b32 v3, 0 | v_cmp_eq_u32_e32 vcc_lo, 0, v0"),
    "m0": ("s_mov_b32 m0, -1 | ds_read_b32 v0, v0 | s_waitcnt lgkmcnt(0)", "ds_read_b32 v0, v0 | s_mov_b32 m0, -1 | s_waitcnt lgkmcnt(0)"),
    "the rounding mode": ("s_round_mode 0x1 | v_add_f32_e32 v0, v0, v1", "v_add_f32_e32 v0, v0, v1 | s_round_mode 0x1"),
    "past a mask": ("v_not_b32_e32 v0, v0 | s_and_saveexec_b64 s[4:5], s[8:9] | s_or_b64 exec, exec, s[4:5]", "s_and_saveexec_b64 s[4:5], s[8:9] | v_not_b32_e32 v0, v0 | s_or_b64 exec, exec, s[4:5]"),
    "inactive lanes": ("s_and_saveexec_b64 s[4:5], s[8:9] | v_mov_b32_e32 v1, 5 | s_or_b64 exec, exec, s[4:5] | v_not_b32_e32 v0, v1",
        "s_and_saveexec_b64 s[4:5], s[8:9] | v_mov_b32_e32 v2, 5 | s_or_b64 exec, exec, s[4:5] | v_not_b32_e32 v0, v2"),
    "before its wait": (f"{LOADS} | s_waitcnt vmcnt(0) | v_sub_u32_e32 v0, v2, v3", f"{LOADS} | v_sub_u32_e32 v0, v2, v3 | s_waitcnt vmcnt(0)"),
    "the load that a wait leaves out": (f"{LOADS} | s_waitcnt vmcnt(1) | v_not_b32_e32 v4, v2 | s_waitcnt vmcnt(0) | v_sub_u32_e32 v0, v4, v3",
        " | ".join(LOADS.split(" | ")[::-1]) + " | s_waitcnt vmcnt(1) | v_not_b32_e32 v4, v2 | s_waitcnt vmcnt(0) | v_sub_u32_e32 v0, v4, v3"),
    "a register that a load will overwrite": ("global_load_dwordx2 v[2:3], v[0:1], off | v_mov_b32_e32 v4, 1 | s_waitcnt vmcnt(0) | v_sub_u32_e32 v0, v2, v4",
        "global_load_dwordx2 v[2:3], v[0:1], off | v_mov_b32_e32 v3, 1 | s_waitcnt vmcnt(0) | v_sub_u32_e32 v0, v2, v3"),
    "a load past a store": ("ds_write_b32 v0, v1 | ds_read_b32 v2, v3 | s_waitcnt lgkmcnt(0) | v_not_b32_e32 v0, v2", "ds_read_b32 v2, v3 | ds_write_b32 v0, v1 | s_waitcnt lgkmcnt(0) | v_not_b32_e32 v0, v2"),
    "an accumulator": ("v_mov_b32_e32 v2, 0 | v_fmac_f32_e32 v2, v0, v1 | v_not_b32_e32 v0, v2", "v_mov_b32_e32 v2, 0 | v_fmac_f32_e32 v3, v0, v1 | v_not_b32_e32 v0, v3"),
    "the other 16 bits": ("v_mov_b16_e32 v2.l, 0 | v_mov_b16_e32 v2.h, 1 | v_not_b32_e32 v0, v2", "v_mov_b16_e32 v3.l, 0 | v_mov_b16_e32 v2.h, 1 | v_not_b32_e32 v0, v2"),
    "a register reached by index": ("v_mov_b32_e32 v2, 0 | v_mov_b32_e32 v3, 1 | v_movrels_b32_e32 v0, v2", "v_mov_b32_e32 v2, 0 | v_mov_b32_e32 v4, 1 | v_movrels_b32_e32 v0, v2"),
    "both halves read first": ("v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v3, v0 | v_sub_nc_u32_e32 v0, v0, v3", "v_dual_mov_b32 v2, v1 :: v_dual_mov_b32 v3, v2 | v_sub_nc_u32_e32 v0, v2, v3"),
}
# The same values, but the hardware may now need a wait that neither side has.
HAZARDS = {
    "stored data": ("buffer_store_dword v1, off, s[4:7], 0 | v_mov_b32_e32 v2, 0 | s_waitcnt expcnt(0) | v_not_b32_e32 v0, v2", "buffer_store_dword v1, off, s[4:7], 0 | v_mov_b32_e32 v1, 0 | s_waitcnt expcnt(0) | v_not_b32_e32 v0, v1"),
    "distance": ("v_cmp_eq_u32_e32 vcc, 0, v0 | v_not_b32_e32 v2, v1 | v_cndmask_b32_e32 v0, v1, v2, vcc", "v_not_b32_e32 v2, v1 | v_cmp_eq_u32_e32 vcc, 0, v0 | v_cndmask_b32_e32 v0, v1, v2, vcc"),
    "a replayed load": ("global_load_dword v4, v[0:1], off | global_load_dword v5, v[2:3], off | s_waitcnt vmcnt(0) | v_sub_u32_e32 v0, v4, v5",
        "global_load_dword v4, v[0:1], off | global_load_dword v2, v[2:3], off | s_waitcnt vmcnt(0) | v_sub_u32_e32 v0, v4, v2"),
    "a descriptor": ("s_mov_b32 s7, 1 | v_not_b32_e32 v0, v0 | s_buffer_load_dword s8, s[4:7], 0x0 | s_waitcnt lgkmcnt(0) | v_sub_u32_e32 v0, s8, v0",
        "v_not_b32_e32 v0, v0 | s_mov_b32 s7, 1 | s_buffer_load_dword s8, s[4:7], 0x0 | s_waitcnt lgkmcnt(0) | v_sub_u32_e32 v0, s8, v0"),
    "into a clause": (f"v_not_b32_e32 v4, v4 | s_clause 0x1 | {LOADS} | s_waitcnt vmcnt(0) | v_or3_b32 v0, v2, v3, v4",
        f"s_clause 0x1 | v_not_b32_e32 v4, v4 | {LOADS} | s_waitcnt vmcnt(0) | v_or3_b32 v0, v2, v3, v4"),
    "past s_nop": ("v_not_b32_e32 v2, v1 | s_nop 1 | v_not_b32_e32 v0, v2", "s_nop 1 | v_not_b32_e32 v2, v1 | v_not_b32_e32 v0, v2"),
}
# fmt: on


@pytest.mark.parametrize("case", SAME)
def test_a_renaming_is_proved(case):
    assert judged(*SAME[case]).renamed == {(2, "f")}


@pytest.mark.parametrize("case", OTHER)
def test_other_code_is_neither_proved_nor_folded(case):
    old, new = map(function, OTHER[case])
    test = compare(each(GFX9, (old, new))).tests["t0.ll"]
    assert test.verdict is not Verdict.MECHANICAL and not test.renamed and left(test)


@pytest.mark.parametrize("case", HAZARDS)
def test_what_may_open_a_hazard_is_not_proved(case):
    assert not judged(*HAZARDS[case]).renamed


@pytest.mark.parametrize(
    ("code", "old", "new", "harmed", "unharmed"),
    [
        ("s_mov_b32 {0}, 7 | v_sub_u32_e32 v0, {0}, v0", "s4", "s0", "gfx900", "gfx942"),
        ("v_not_b32_e32 {0}, v2 | v_lshlrev_b64 v[0:1], {0}, v[0:1]", "v6", "v7", "gfx90a", "gfx900"),
        ("v_mad_u64_u32 v[{0}:{1}], null, v2, v3, 0 | v_or_b32_e32 v0, v{0}, v{1}", "45", "23", "gfx1100", "gfx1030"),
        ("v_cndmask_b32_e64 v0, 0, 1, s[4:5] | s_mov_b32 {0}, 7 | v_or_b32_e32 v0, {0}, v0", "s6", "s4", "gfx1100", "gfx1030"),
    ],
)  # fmt: skip
def test_some_processors_do_not_allow_some_names(code, old, new, harmed, unharmed):
    sides = [code.format(*(name if name.isdigit() else [name])) for name in (old, new)]
    assert not judged(*sides, f"amdgcn -mcpu={harmed}").renamed
    assert judged(*sides, f"amdgcn -mcpu={unharmed}").renamed


def test_the_last_line_of_a_shader_may_have_a_hazard_too():
    lines = ["v_not_b32_e32 v0, v0", "s_mov_b32 s0, 1"]
    last = "v_mov_b32_dpp v0, v0 row_shr:1"
    old, new = (" | ".join([*order, last]) for order in (lines, lines[::-1]))
    assert not review(GFX9, old, new, define="define amdgpu_ps float").renamed


def test_nothing_moves_above_the_waits_for_the_caller():
    wait, rest = "s_waitcnt vmcnt(0)", "s_setpc_b64 s[30:31]"
    old, new = f"{wait} | v_not_b32_e32 v0, v0 | {rest}", f"v_not_b32_e32 v0, v0 | {wait} | {rest}"
    assert review(GFX9, old, new).verdict is Verdict.CHANGED


def test_a_shader_returns_in_scalar_registers_too():
    old, new = (f"s_not_b32 {r}, s2 | ; return to shader part epilog" for r in ("s0", "s1"))
    assert not review(GFX9, old, new, define="define amdgpu_ps i32").renamed


def test_a_register_that_inline_assembly_asks_for_keeps_its_name():
    assert not judged(*SAME["def and use"], source='%a = call i64 asm "; def $0", "={v[2:3]}"()').renamed  # fmt: skip


@pytest.mark.parametrize(
    ("line", "reads", "writes"),
    [
        ("v_add_u32_e32 v0, s0, v1", "s0 v1 exec", "v0"),
        ("v_mad_u64_u32 v[0:1], s[4:5], v2, v3, 0", "v2 v3 exec", "v0 v1 s4 s5"),
        ("v_cmpx_eq_u32_e32 0, v0", "v0 exec", "exec"),
        ("v_cmpx_eq_u32_e32 vcc, 0, v0", "v0 exec", "vcc_lo vcc_hi exec"),
        ("s_addc_u32 s1, s1, 0", "s1 scc", "s1 scc"),
        ("s_addk_i32 s32, 0x400", "s32", "s32 scc"),
        ("ds_storexchg_rtn_b32 v0, v1, v2", "v0 v1 v2 exec m0", "v0 v1 v2"),
        ("s_mul_i32 s0, s1, s2", "s1 s2", "s0"),
        ("s_cmp_lt_f32 s0, s1", "s0 s1 mode", "scc"),
    ],
)
def test_operands(line, reads, writes):
    found = step(parse_line(line, target_of(read_command("llc -mtriple=amdgcn"))))
    named = [" ".join(n for n in side if n != MEMORY) for side in (found.reads, found.writes)]
    assert named == [reads, writes]


def test_padding_is_one_edit_for_each_opcode():
    body = "v_not_b32_e32 {0}, v0 | {1} | v_sub_u32_e32 v0, v0, {0}"
    pairs = [
        ("s_nop 0", "s_nop 1"),
        ("s_nop 3", "s_nop 2"),
        ("s_nop 7 | s_nop 7", "s_nop 15"),
        *[(f"s_delay_alu instid0(VALU_DEP_{n})", "s_delay_alu instid0(NO_DEP)") for n in (1, 2, 3)],
    ]
    run = compare(each(GFX9, *[(function(body.format("v1", a)), function(body.format("v2", b))) for a, b in pairs]))  # fmt: skip
    assert {title: found[0] for title, found in edits(run).items() if not found[2]} == {
        "`s_nop` lines come, go or change": 7,
        "`s_delay_alu` lines come, go or change": 6,
    }
    assert not any(left(test) for test in run.tests.values())


ATOMIC = "global_atomic_add v0, v[0:1], v2, off glc"
ACQUIRE = "%r = atomicrmw add ptr addrspace(1) %p, i32 1 acquire"
# fmt: off
LOST = [
    (f"{ATOMIC} | s_waitcnt vmcnt(0) | buffer_gl1_inv | buffer_gl0_inv", f"{ATOMIC} | s_waitcnt vmcnt(0) | buffer_gl0_inv", Worse.INVALIDATE_LOST),
    (f"global_wb scope:SCOPE_SYS | {ATOMIC}", f"v_not_b32_e32 v2, v2 | {ATOMIC}", Worse.WRITE_BACK_LOST),
    ("s_barrier | v_not_b32_e32 v0, v0 | s_barrier", "s_barrier | v_not_b32_e32 v0, v0", Worse.BARRIER_LOST),
    (f"{ATOMIC} | s_barrier | {ATOMIC}", ATOMIC, Worse.BARRIER_LOST),
    (f"v_not_b32_e32 v2, v2 | s_waitcnt_vscnt null, 0x0 | {ATOMIC}", f"v_bfrev_b32_e32 v2, v2 | {ATOMIC}", Worse.WAIT_LOST),
    ("ds_write_b32 v0, v1 | s_wait_loadcnt_dscnt 0x0 | ds_write_b32 v2, v3", "ds_write_b32 v0, v1 | s_wait_loadcnt 0x0 | ds_write_b32 v2, v3", Worse.WAIT_LOST),
    ("v_not_b32_e32 v0, v0", "scratch_store_b32 off, v0, s32 | v_not_b32_e32 v0, v0", Worse.FIRST_SCRATCH),
    ("v_not_b32_e32 v0, v0", "v_not_b32_e32 v100, v0 | v_not_b32_e32 v0, v100", Worse.LOWER_OCCUPANCY),
]
# fmt: on


@pytest.mark.parametrize("target", [GFX9, "amdgpu9.00-amd-amdhsa"])
@pytest.mark.parametrize(("old", "new", "kind"), LOST)
def test_losses_under_both_triples(target, old, new, kind):
    found = judged(old, new, target, source=ACQUIRE)
    assert found.verdict is Verdict.SUSPICIOUS and kinds(found) == {kind}
    assert not kinds(judged(new, old, target, source=ACQUIRE))


def test_a_wait_may_go_unless_a_load_or_an_atomic_needs_it():
    old = f"{LOADS} | s_waitcnt vmcnt(1) | s_waitcnt vmcnt(0) | v_sub_u32_e32 v0, v2, v3"
    assert not kinds(judged(old, old.replace("s_waitcnt vmcnt(1) | ", "")))
    assert reasons(judged(old, old.replace("s_waitcnt vmcnt(0) | ", "")))[0] == (
        "f: loses a wait, so v_sub_u32_e32 v0, v2, v3 reads a load's result before it is there"
    )


@pytest.mark.parametrize(
    ("target", "old", "new"),
    [
        (GFX9, "s_nop 4 | s_endpgm", "s_nop 1 | s_endpgm"),
        ("amdgcn -run-pass=x", "V_NOP_e32 implicit $exec | S_ENDPGM 0", "S_ENDPGM 0"),
        ("amdgpu9.42 -run-pass=x", "S_NOP 1 | S_NOP 0 | S_ENDPGM 0", "S_NOP 1 | S_ENDPGM 0"),
    ],
)
def test_fewer_wait_states_count_only_in_a_test_of_hazards(target, old, new):
    assert kinds(judge(change(target, old, new, "mai-hazards.mir"))) == {Worse.WAIT_STATES_LOST}
    assert not kinds(judge(change(target, old, new, "add.mir")))


def test_metrics_come_from_the_code_where_there_are_only_checks():
    spill = "buffer_store_dword v{0}, off, s[0:3], s32 offset:{0} ; 4-byte Folded Spill"
    old, new = (" | ".join(spill.format(4 * n) for n in range(count)) for count in (8, 13))
    found = judged(old, new)
    assert numbers(found) == {
        "occupancy": (8, 4), "vgprs": (29, 49), "spills": (8, 13), "scratch": (32, 52)
    }  # fmt: skip
    assert reasons(found)[:3] == [
        "f: occupancy falls, 8 → 4",
        "f: spills 8 → 13",
        "f: VGPRs 29 → 49, scratch 32 → 52 bytes",
    ]


def printed(**comments):
    lines = "".join(f"; {name}: {value}\n" for name, value in comments.items())
    return (Output(2, (), f"f: ; @f\n\ts_endpgm\n ; -- End function\n{lines}g: ; @g\n; Occupancy: 1\n"),)  # fmt: skip


def test_the_compilers_comments_beat_the_code():
    small = change(GFX9, "v_mov_b32_e32 v0, 0 | s_endpgm", "v_mov_b32_e32 v0, 1 | s_endpgm")
    base, new = printed(Occupancy=5, LDSByteSize="16 bytes/workgroup"), printed(Occupancy=2, LDSByteSize="4096 bytes/workgroup")  # fmt: skip
    found = judge(replace(small, outputs=new, base_outputs=base))
    assert numbers(found) == {"occupancy": (5, 2), "lds": (16, 4096)}
    assert kinds(found) == {Worse.LOWER_OCCUPANCY}


@pytest.mark.parametrize(("label", "expected"), [("; CHECK-LABEL: f:\n", {"vgprs": (43, 41)}), ("", {})])  # fmt: skip
def test_a_hand_written_number_needs_a_label_and_is_compared_with_its_like(label, expected):
    text = f"; RUN: llc -mtriple={GFX9} | FileCheck %s\ndefine void @f() {{\n{label}; CHECK: NumVgprs: 43\n}}\n"
    outputs = (replace(printed(NumVgprs=5)[0], run_line=1),)
    found = judge(Change("t.ll", TestFile(text), TestFile(text.replace("43", "41")), outputs))
    assert numbers(found) == expected


def test_registers_cost_no_occupancy_where_something_else_limits_it():
    more = change(GFX9, "v_mov_b32_e32 v0, 0 | s_endpgm", "v_mov_b32_e32 v40, 1 | s_endpgm")
    assert numbers(judge(replace(more, outputs=printed(Occupancy=2)))) == {"vgprs": (1, 41)}


@pytest.mark.parametrize("cpu", ["tahiti", "gfx90a", "gfx1010", "gfx1030", "gfx1100", "gfx1102", "gfx1200 -mattr=+wavefrontsize64"])  # fmt: skip
def test_occupancy_is_what_llc_says(cpu, llvm_bin):
    kernel = 'define amdgpu_kernel void @k{0}() {{\ncall void asm sideeffect "", "~{{v{0}}}"()\nret void\n}}\n'  # fmt: skip
    highest = (100, 150, 200)
    command = [llvm_bin / "llc", "-mtriple=amdgcn", *f"-mcpu={cpu}".split()]
    done = subprocess.run(command, input="".join(map(kernel.format, highest)), capture_output=True, text=True)  # fmt: skip
    ours = [
        finding.numbers[1]
        for n in highest
        for finding in judged("v_not_b32_e32 v0, v0", f"v_not_b32_e32 v{n}, v0", f"amdgcn -mcpu={cpu}").metrics
        if finding.kind is Metric.OCCUPANCY
    ]  # fmt: skip
    assert ours == list(map(int, re.findall(r"; Occupancy: (\d+)", done.stdout)))

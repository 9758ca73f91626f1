"""An example of each row of the contract."""

import pytest

from tests.semantics.pairs import function
from triage_bot.filecheck.testfile import TestFile
from triage_bot.semantics.contract.table import TABLE, Contract
from triage_bot.semantics.contract.triggers import Setting
from triage_bot.semantics.interpreter.attributes import check_function_attributes
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.pipeline import pipeline_of

OPT, LLC = "opt -S -passes=instcombine", "llc -mtriple=aarch64"
GPU = "llc -mtriple=amdgcn"
VECTORIZE = "opt -S -passes=loop-vectorize"
PLAIN = function("i32 @f(i32 %x)", "ret i32 %x")
SUM = function("float @f(float %x)", "%r = fadd float %x, 1.0; ret float %r")
FAST = SUM.replace("fadd", "fadd fast")
STORES, TAKE = "void @f(ptr %p)", "declare void @take(ptr)\n"

# By the trigger's name: the command, the IR, and the name that the trigger finds.
EXAMPLES = {
    "option_that_changes_the_ir": (f"{OPT} -force-attribute=f:noreturn", PLAIN, "-force-attribute"),
    "unknown_pass": ("opt -S -passes=asan", PLAIN, "asan"),
    "interprocedural_pass": ("opt -S -passes=ipsccp", PLAIN.replace("define", "define internal"), "ipsccp"),
    "ordered_access": (OPT, function("void @f()", "fence seq_cst; ret void"), "fence"),
    "unknown_option": (f"{OPT} -enable-wrapping", PLAIN, "-enable-wrapping"),
    "address_of_byval": (LLC, function("ptr @f(ptr byval(i8) %p)", "ret ptr %p"), "byval"),
    "narrow_fma": (LLC, function("half @f(half %x)", "%r = call half @llvm.fma.f16(half %x, half %x, half %x); ret half %r"), "llvm.fma.f16"),
    "relaxed_floats": (f"{LLC} -fp-contract=fast", SUM, "fp-contract"),
    "rewrite_flag_in_machine_code": (LLC, SUM.replace("fadd", "fadd contract"), "contract"),
    "vectorized_reduction": (VECTORIZE, FAST, "loop-vectorize"),
    "floats_in_machine_code": (LLC, SUM, ""),
    "rewrite_flag_in_ir": (OPT, SUM.replace("fadd", "fadd reassoc"), "reassoc"),
    "reads_to_the_end_of_a_page": ("opt -S -passes=loop-idiom-vectorize", PLAIN, "loop-idiom-vectorize"),
    "strict_floats": (OPT, SUM.replace(") {", ") strictfp {"), "strictfp"),
    "floating_point_option": (f"{LLC} -enable-no-nans-fp-math", SUM, "no-nans-fp-math=true"),
    "forced_vector_width": (f"{VECTORIZE} -force-vector-width=4", SUM, "force-vector-width"),
    "halves_kept_in_float": (f"{GPU} -mcpu=tahiti", SUM.replace("float", "bfloat"), "bfloat"),
    "value_taken_for_uniform": (GPU, PLAIN.replace("define", "define amdgpu_ps"), "ret"),
    "required_workgroup_size": (GPU, function("amdgpu_kernel void @f() !reqd_work_group_size !0", "%x = call i32 @llvm.amdgcn.workitem.id.x(); ret void") + "!0 = !{i32 8, i32 2, i32 1}", "8,2,1"),
    "attributor": ("opt -S -passes=attributor", PLAIN, "attributor"),
    "weak_symbol": (OPT, "@w = extern_weak global i8\n" + function("ptr @f()", "ret ptr @w"), "@w"),
    "unfollowed_metadata": (OPT, function(STORES, "store i8 0, ptr %p, !invariant.group !{}; ret void"), "!invariant.group"),
    "argument_that_may_be_captured": (OPT, TAKE + function("void @f(ptr captures(none) %p)", "call void @take(ptr %p); ret void"), "captures"),
    "pointer_from_integer": (OPT, function("ptr @f(i64 %x)", "%r = inttoptr i64 %x to ptr; ret ptr %r"), "inttoptr"),
    "pointer_compared_with_global": (OPT, TAKE + function("i1 @f(ptr %p)", "%r = icmp eq ptr %p, @take; ret i1 %r"), "@take"),
    "invariant_memory": (OPT, TAKE + function(STORES, "load i8, ptr %p, !invariant.load !{}; call void @take(ptr %p); ret void"), "!invariant.load"),
    "call_with_alias_metadata": (OPT, TAKE + function(STORES, "call void @take(ptr %p), !noalias !{}; ret void"), "!noalias"),
    "call_in_machine_code": (LLC, TAKE + function(STORES, "call void @take(ptr %p); ret void"), ""),
    "bytes_copied_or_left": (OPT, function(STORES, "store i8 undef, ptr %p; ret void"), "undef"),
    "overaligned_access": (OPT, function(STORES, "store i8 0, ptr %p, align 4; ret void"), "align 4"),
    "another_convention": (f"{LLC} -enable-ipra", PLAIN, "enable-ipra"),
    "address_of_function": (LLC, function("ptr @f()", "ret ptr @f"), "f"),
    "unknown_attribute": (LLC, PLAIN.replace("{", '"wraps"="true" "frame-pointer"="all" {'), '"wraps"'),
    "x87_arithmetic": ("llc -mtriple=i686", SUM, "x87"),
    "x87_moves_bits": ("llc -mtriple=i686 -mattr=+sse2", function("float @f(i32 %x)", "%r = bitcast i32 %x to float; ret float %r"), "x87"),
    "vector_unit_that_flushes": ("llc -mtriple=armv7", function("<4 x float> @f(<4 x float> %x)", "%r = fadd <4 x float> %x, %x; ret <4 x float> %r"), "NEON or MVE"),
    "older_nans": ("llc -mtriple=mips", SUM, "Mips"),
}  # fmt: skip


def setting(command, ir):
    test = TestFile(f"; RUN: {command} < %s | FileCheck %s\n{ir}")
    module = Module(ir)
    return Setting(module, module.function("f"), pipeline_of(test, test.runs[0]))


@pytest.mark.parametrize(
    "trigger", dict.fromkeys(r.trigger for r in TABLE), ids=lambda t: t.__name__
)
def test_each_row_has_an_example_and_leaves_plain_code_alone(trigger):
    command, ir, name = EXAMPLES[trigger.__name__]
    assert name in list(trigger(setting(command, ir)))
    assert not any(list(trigger(setting(plain, PLAIN))) for plain in (OPT, LLC))


def test_the_interpreter_takes_each_attribute_that_a_row_adds():
    added = Contract(tuple((row, "no-nans-fp-math=true") for row in TABLE)).attributes
    assert len(added) > 3
    check_function_attributes(added)  # raises for one that it does not know

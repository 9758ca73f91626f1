"""What differs between processors: blocks that ran, run-time routines, and floating point."""

import pytest

from tests.semantics.machine_code import AARCH64, RISCV, X86, function, replacing
from triage_bot.records.triage import Blocks
from triage_bot.render.sentences import sentences
from triage_bot.semantics.backends.machine import coverage

ARM = "-mtriple=armv7-linux-gnueabihf"
BRANCH = "declare void @g()\n" + function(
    "void @f(i32 %a)",
    "%c = icmp eq i32 %a, 5",
    "br i1 %c, label %calls, label %end",
    "calls:",
    "call void @g()",
    "call void @g()",
    "br label %end",
    "end:",
    "ret void",
)


@pytest.mark.parametrize(
    ("options", "jump"), [(X86, "jmp"), (RISCV, "j"), ("-mtriple=thumbv7m-eabi", "b")]
)
def test_a_block_of_assembly_that_never_ran_is_named(lab, options, jump):
    def edit(output):
        skipped = f"\t{jump} .LBB0_9\n.LBB0_8:\n\tnop\n.LBB0_9:\n"
        before, start, after = output.partition("%bb.0:")
        return f"{before}{start}\n{skipped}{after}"

    result = lab.check(options, BRANCH, edit)["f"]
    assert sentences([result.finding]) == ("no input reached the block `.LBB0_8`",)
    assert result.blocks.total - result.blocks.run == 1


def test_blocks_are_counted_where_llc_names_them(lab):
    assert lab.check(AARCH64, BRANCH)["f"].blocks == Blocks(3, 3)
    result = lab.check(f"{AARCH64} -asm-verbose=false", BRANCH)["f"]
    assert (result.status, result.blocks) == ("tested", None)


def test_the_log_of_a_qemu_without_a_disassembler_is_read():
    log = b"\ncall 3\nIN: \n0x08000100:  \nOBJD-T: 0000000011111111\nOBJD-T: 22222222\n"
    addresses = {1: 0x8000100, 2: 0x8000108, 3: 0x800010C}
    assert coverage.blocks_by_call(log, addresses) == {3: {1, 2}}


def test_an_instruction_that_the_host_lacks_runs_under_qemu(lab):
    """No x86-64 CPU since 2011 has 3DNow!."""
    ir = function("i32 @f(i32 %a)", "ret i32 %a")
    result = lab.check(X86, ir, replacing("retq", "pfadd %mm0, %mm1\n\tretq"))["f"]
    assert (result.status, result.by) == ("tested", "qemu")


def functions(*operations):
    return "".join(
        function(f"{result} @f{n}({type_} %a, {type_} %b)", f"%r = {text}", f"ret {result} %r")
        for n, (type_, result, text) in enumerate(operations)
    )


DIVISIONS = [("i32", "i32", "sdiv i32 %a, %b"), ("i64", "i64", "urem i64 %a, %b")]
SOFT_FLOATS = [
    ("half", "half", "fadd half %a, %b"),
    ("float", "float", "fdiv float %a, %b"),
    ("float", "i1", "fcmp uge float %a, %b"),
    ("double", "i64", "fptosi double %a to i64"),
    ("i64", "float", "uitofp i64 %a to float"),
]
MATHEMATICS = [
    ("fp128", "fp128", "fsub fp128 %a, %b"),
    ("double", "bfloat", "fptrunc double %a to bfloat"),
    ("float", "float", "frem float %a, %b"),
    ("double", "double", "call double @llvm.fma.f64(double %a, double %b, double %a)"),
    *(
        ("float", "float", f"call float @llvm.{f}.f32(float %a)")
        for f in ("sqrt", "floor", "round")
    ),
]


@pytest.mark.parametrize(
    ("options", "operations"),
    [
        ("-mtriple=riscv32", DIVISIONS + SOFT_FLOATS + MATHEMATICS),
        ("-mtriple=thumbv6m-none-eabi", DIVISIONS + SOFT_FLOATS),
    ],
)
def test_routines_agree_with_the_interpreter(lab, options, operations):
    """On these processors, all of this is calls."""
    statuses = lab.statuses(options, functions(*operations))
    assert list(statuses.values()) == ["tested"] * len(operations)


def test_a_routine_extends_an_unsigned_result_as_the_abi_says(lab):
    ir = function("zeroext i32 @f(fp128 %a)", "%r = fptoui fp128 %a to i32", "ret i32 %r")
    assert lab.statuses("-mtriple=powerpc64le", ir) == {"f": "tested"}


def test_libm_must_get_the_same_calls(lab):
    ir = function(
        "float @f(float %a)",
        "%s = call float @llvm.sin.f32(float %a)",
        "%r = call float @llvm.exp.f32(float %s)",
        "ret float %r",
    )
    assert lab.statuses(X86, ir) == {"f": "tested"}
    assert lab.statuses(X86, ir, replacing("sinf", "cosf")) == {"f": "SOURCE_MAY_CHOOSE"}


@pytest.mark.parametrize(
    ("options", "type_", "assumed"),
    [
        ("-mtriple=i686", "double", "since `x87` allows other rounding"),
        (ARM, "<4 x float>", "a denormal float may count as zero"),
        ("-mtriple=mips", "double", "no float is a NaN"),
    ],
)
def test_floats_that_depart_from_langref_raise_no_alarm(lab, options, type_, assumed):
    ir = functions((type_, type_, f"fmul {type_} %a, %b"))
    result = lab.check(options, ir)["f0"]
    assert result.status == "tested"
    assert assumed in " ".join(sentences(result.assumed))


@pytest.mark.parametrize("triple", ["powerpc64le", "mips", "s390x"])
def test_a_call_to_a_routine_that_we_lack_is_no_crash(lab, triple):
    ir = functions(("fp128", "fp128", "call fp128 @llvm.sinh.f128(fp128 %a)"))
    assert lab.statuses(f"-mtriple={triple}", ir) == {"f0": "MISSING_SYMBOL"}


def test_a_difference_that_qemu_may_have_made_is_no_alarm(lab):
    ir = functions(("i64", "float", "sitofp i64 %a to float"))
    edit = replacing("xscvsxdsp", "xscvuxdsp")
    assert lab.statuses("-mtriple=powerpc64le", ir, edit) == {"f0": "MISEMULATED"}


def test_lane_zero_is_the_high_half_on_a_big_endian_target(lab):
    ir = function(
        "i64 @f(i32 %a)",
        "%v = insertelement <2 x i32> zeroinitializer, i32 %a, i64 0",
        "%r = bitcast <2 x i32> %v to i64",
        "ret i64 %r",
    )
    little = lab.job(AARCH64, ir).output
    assert lab.check("-mtriple=aarch64_be", ir, output=little)["f"].status == "wrong"

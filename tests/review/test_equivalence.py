"""What is and is not only a renaming or a reordering, case by case."""

import pytest

from tests.review.checks import review
from triage_bot.records.triage import Verdict

# fmt: off
SAME = {
    "register counts": ("nvptx64", ".reg .b32 %r<9>; | .reg .pred %p<2>; | ret;", ".reg .b32 %r<3>; | ret;"),
    "stores to different bytes of a parameter": (
        "nvptx64",
        "st.param.b16 [param0], 1; | st.param.b16 [param0+2], 2; | call.uni g, (param0);",
        "st.param.b16 [param0+2], 2; | st.param.b16 [param0], 1; | call.uni g, (param0);"),
    "a temporary that the ABI also uses for arguments": (
        "riscv64", "li a2, 3 | sub a0, a0, a2 | ret", "li a3, 3 | sub a0, a0, a3 | ret"),
    "one live range of two": (
        "aarch64",
        "mov w8, #1 | str w8, [x1] | mov w8, #2 | sub w0, w0, w8 | ret",
        "mov w8, #1 | str w8, [x1] | mov w9, #2 | sub w0, w0, w9 | ret"),
    "aliases renamed together": (
        "x86_64",
        "xorl %ecx, %ecx | subl %edi, %ecx | leaq 1(%rcx), %rax | retq",
        "xorl %edx, %edx | subl %edi, %edx | leaq 1(%rdx), %rax | retq"),
    "plain loads": (
        "aarch64",
        "ldr w8, [x0] | ldr w9, [x1] | sub w0, w8, w9 | ret",
        "ldr w8, [x1] | ldr w9, [x0] | sub w0, w9, w8 | ret"),
    "labels on a target with no table": (
        "mips", "bnez $4, $BB0_2 | nop | $BB0_2: # %exit | jr $ra", "bnez $4, $BB0_3 | nop | $BB0_3: # %end | jr $ra"),
    "WebAssembly's stack slots": (
        "wasm32", "i32.const $push0=, 1 | return $pop0", "i32.const $push4=, 1 | return $pop4"),
    "a block and its uses": (
        "ir", "br label [[NEXT:%.*]] | next: | ret void", "br label [[EXIT:%.*]] | exit: | ret void"),
    "arguments that a signature names": (
        "ir", "define i8 @f(i8 [[A:%.*]]) { | ret i8 [[A]]", "define i8 @f(i8 [[B:%.*]]) { | ret i8 [[B]]"),
    "blocks that are variables": (
        "ir", "br label %[[A:.*]] | [[A]]: | br label %[[A]]", "br label %[[B:.*]] | [[B]]: | br label %[[B]]"),
    "MIR blocks": ("mir", "G_BR %bb.1 | bb.1: | RET_ReallyLR", "G_BR %bb.2 | bb.2: | RET_ReallyLR"),
}

DIFFERENT = {
    "swapped arguments": ("riscv64", "sub a0, a0, a1 | ret", "sub a0, a1, a0 | ret"),
    "another argument": ("x86_64", "movl %edi, %eax | retq", "movl %esi, %eax | retq"),
    "another return register": ("aarch64", "mov w0, #1 | ret", "mov w1, #1 | ret"),
    "another argument of a call": ("riscv64", "li a1, 1 | call g | ret", "li a2, 1 | call g | ret"),
    "another argument of a tail call": ("x86_64", "movl $1, %esi | jmp g", "movl $1, %edx | jmp g"),
    "a register that must be preserved": (
        "riscv64", "li t0, 1 | sub a0, a0, t0 | ret", "li s1, 1 | sub a0, a0, s1 | ret"),
    "a temporary that overwrites a live argument": (
        "riscv64", "li t0, 1 | sub a0, a1, t0 | ret", "li a1, 1 | sub a0, a1, a1 | ret"),
    "two-address operands": (
        "x86_64",
        "movl $1, %ecx | movl $2, %edx | subl %ecx, %edx | movl %edx, %eax | retq",
        "movl $1, %edx | movl $2, %ecx | subl %ecx, %edx | movl %edx, %eax | retq"),
    "a write to part of a register": (
        "x86_64",
        "movl $0, %r10d | movb $1, %r10b | movl %r10d, %eax | retq",
        "movl $0, %r10d | movb $1, %r11b | movl %r11d, %eax | retq"),
    "an operand that is not named": (
        "x86_64", "movl $0, %edx | movl %edx, (%rdi) | divl %esi | retq", "movl $0, %ecx | movl %ecx, (%rdi) | divl %esi | retq"),
    "flags": (
        "x86_64",
        "addl $1, %esi | cmpl $2, %edi | sete %al | movl %esi, (%rdx) | retq",
        "cmpl $2, %edi | addl $1, %esi | sete %al | movl %esi, (%rdx) | retq"),
    "the stack pointer across a push": (
        "x86_64", "leaq 8(%rsp), %rax | pushq %rbx | retq", "pushq %rbx | leaq 8(%rsp), %rax | retq"),
    "a load across a store": (
        "aarch64", "ldr w8, [x0] | str w2, [x1] | mov w0, w8 | ret", "str w2, [x1] | ldr w8, [x0] | mov w0, w8 | ret"),
    "a load that moves its base": (
        "aarch64", "ldr w8, [x1], #4 | mov x0, x1 | str w8, [x2] | ret", "mov x0, x1 | ldr w8, [x1], #4 | str w8, [x2] | ret"),
    "vector register groups": ("riscv64", "vadd.vv v12, v8, v8 | vmv.v.v v8, v12 | ret", "vadd.vv v9, v8, v8 | vmv.v.v v8, v9 | ret"),
    "an encoding": ("x86_64", "nop # encoding: [0x90]", "nop # encoding: [0x66,0x90]"),
    "another constant pool entry": ("riscv64", "lui a0, %hi(.LCPI0_0) | ret", "lui a0, %hi(.LCPI0_1) | ret"),
    "registers on a target with no table": ("mips", "addu $1, $4, $5 | move $2, $1", "addu $3, $4, $5 | move $2, $3"),
    "WebAssembly's arguments": ("wasm32", "i32.sub $push0=, $0, $1", "i32.sub $push0=, $1, $0"),
    "overlapping stores to a parameter": (
        "nvptx64",
        "st.param.b32 [param0], 1; | st.param.b16 [param0+2], 2; | call.uni g, (param0);",
        "st.param.b16 [param0+2], 2; | st.param.b32 [param0], 1; | call.uni g, (param0);"),
    "the carry flag": (
        "nvptx64",
        "add.cc.s32 %r1, 1, 2; | addc.s32 %r2, 3, 4;", "addc.s32 %r2, 3, 4; | add.cc.s32 %r1, 1, 2;"),
    "a load across a barrier": (
        "nvptx64", "ld.shared.b32 %r1, [s]; | bar.sync 0;", "bar.sync 0; | ld.shared.b32 %r1, [s];"),
    "a parameter whose address is taken": (
        "nvptx64",
        "mov.b64 %rd1, f_param_0; | ld.param.b32 %r1, [f_param_0]; | st.local.b32 [%rd1], 1;",
        "mov.b64 %rd1, f_param_0; | st.local.b32 [%rd1], 1; | ld.param.b32 %r1, [f_param_0];"),
    "a register pair": (
        "riscv32 -mattr=+zdinx", "li t1, 0 | fadd.d a0, a0, t1 | ret", "li t3, 0 | fadd.d a0, a0, t3 | ret"),
    "a temporary that a helper reads": (
        "x86_64",
        "movq %rdi, %r11 | movq %r11, (%rsi) | callq __thunk_r11", "movq %rdi, %r10 | movq %r10, (%rsi) | callq __thunk_r11"),
    "a register's class": ("nvptx64", "ld.b8 %r1, [s]; | st.b8 [t], %r1;", "ld.b8 %rs1, [s]; | st.b8 [t], %rs1;"),
    "arguments that no signature names": (
        "ir", "[[R:%.*]] = sub i8 [[X:%.*]], [[Y:%.*]] | ret i8 [[R]]", "[[R:%.*]] = sub i8 [[Y:%.*]], [[X:%.*]] | ret i8 [[R]]"),
    "labels that swap under their branch": (
        "ir",
        "br i1 [[C:%.*]], label [[A:%.*]], label [[B:%.*]] | a: | ret i8 1 | b: | ret i8 2",
        "br i1 [[C:%.*]], label [[A:%.*]], label [[B:%.*]] | b: | ret i8 1 | a: | ret i8 2"),
    "a hoisted instruction": (
        "ir",
        "br label [[L:%.*]] | l: | [[R:%.*]] = add i8 [[X:%.*]], 1 | ret i8 [[R]]",
        "[[R:%.*]] = add i8 [[X:%.*]], 1 | br label [[L:%.*]] | l: | ret i8 [[R]]"),
    "other attributes": ("ir", "call void @g() #[[ATTR0:[0-9]+]]", "call void @g() #[[ATTR1:[0-9]+]]"),
    "volatile loads": (
        "ir",
        "%a = load volatile i8, ptr @p | %b = load volatile i8, ptr @q",
        "%b = load volatile i8, ptr @q | %a = load volatile i8, ptr @p"),
    "physical registers in MIR": ("mir", "$w0 = COPY $w1", "$w0 = COPY $w2"),
    "stack slots in MIR": ("mir", "%0:gpr = LDRWui %stack.0, 0", "%0:gpr = LDRWui %stack.1, 0"),
}
# fmt: on


@pytest.mark.parametrize("case", SAME)
def test_mechanical(case):
    assert review(*SAME[case]).verdict is Verdict.MECHANICAL


@pytest.mark.parametrize("case", DIFFERENT)
def test_not_mechanical(case):
    assert review(*DIFFERENT[case]).verdict is Verdict.CHANGED


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("plain loads", {"extra": "%v = load volatile i32, ptr %p"}),
        (
            "a temporary that the ABI also uses for arguments",
            {"define": "define { i64, i64, i64 }"},
        ),
        ("one live range of two", {"define": "define preserve_mostcc i32"}),
        ("a temporary that the ABI also uses for arguments", {"extra": "@a2 = global i32 0"}),
    ],
)
def test_the_input_can_forbid_what_the_output_would_allow(case, options):
    assert review(*SAME[case], **options).verdict is Verdict.CHANGED

"""Reading IR: literals, types, metadata and data layouts."""

import re
import subprocess

import pytest

from triage_bot.semantics.ir.layout import Layout, layout_of_triple
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Global
from triage_bot.semantics.ir.types import ByteType, IntType
from triage_bot.semantics.unchecked import Unchecked


@pytest.mark.parametrize(
    ("literal", "bits"),
    [
        ("float f0x3DCCCCCD", 0x3DCCCCCD),
        ("float 0x3FB99999A0000000", 0x3DCCCCCD),
        ("float 1.000000e-01", 0x3DCCCCCD),
        ("float -0.0", 0x80000000),
        ("float 0x1.8p+1", 0x40400000),
        ("float -0x1.p-149", 0x80000001),
        # Just above a tie, which rounding to double first would lose
        ("float 1.00000005960464477539062500000001", 0x3F800001),
        ("float +inf", 0x7F800000),
        ("half -inf", 0xFC00),
        ("float -qnan", 0xFFC00000),
        ("float +nan(0x1)", 0x7FC00001),
        ("float +snan(0x1)", 0x7F800001),
        ("float 0x7FF0000020000000", 0x7F800001),
        ("bfloat 0xR3F80", 0x3F80),
        ("fp128 0xL00000000000000013FFF000000000000", 0x3FFF << 112 | 1),
        ("fp128 1.5", 0x3FFF8 << 108),
        ("x86_fp80 0xK3FFFC000000000000000", 0x3FFFC << 60),
        ("x86_fp80 1.5", 0x3FFFC << 60),
        ("x86_fp80 +qnan", 0x7FFFC << 60),
        ("i16 s0x0001", 0xFFFF),
        ("b8 -1", 0xFF),
    ],
)
def test_literals(literal, bits):
    module = Module(f"@g = constant {literal}\ndefine void @f() {{\ncall void @h({literal})\nret void }}")  # fmt: skip
    assert module.variable("g").initializer.value == bits
    assert next(module.function("f").instructions).operands[0].value == bits


@pytest.mark.parametrize(
    "rest", ["float g0x1", "float", "half f0x12345", "float +snan(0x0)", "i8 true", "float 1"]
)
def test_an_unread_initializer_is_not_guessed(rest):
    with pytest.raises(Unchecked):
        Module(f"@g = constant {rest}").variable("g")


def test_a_byte_is_no_integer():
    assert Module("").type("b8") == ByteType(8) != IntType(8)


def test_metadata_by_its_meaning():
    module = Module(
        '!0 = !{!1, !"int", i8 -1, null, ptr @f}\n!1 = distinct !{!1, !DILocation(line: 1)}\n'
        '!2 = !{!1, !"int", i8 -1, null, ptr @f}\n!3 = distinct !{}\n!4 = distinct !{}\n!5 = !{!6}'
    )
    scope, *rest, callee = module.metadata("!0").operands
    assert (rest, type(callee), callee.name) == (["int", 255, None], Global, "f")
    assert scope.operands[0] is scope is module.metadata("!{!1}").operands[0]
    assert module.metadata("!0") is module.metadata("!2")
    assert module.metadata("!3") is not module.metadata("!4")
    for _ in range(2):
        with pytest.raises(Unchecked):
            module.metadata("!5")
    assert module.metadata("!1") is scope


TRIPLES = """x86_64-linux x86_64-linux-gnux32 i686-linux i386-apple-darwin i686-pc-win32
i686-w64-mingw32 i386-pc-elfiamcu arm64-apple-ios aarch64_be arm64_32-apple-watchos armv7
thumbv8.1m.main-none-eabi thumbv7m-apple-darwin thumbv7-apple-ios thumbv7k-apple-watchos
armv7-netbsd armebv7-linux-gnueabi armv7eb-eabi riscv32 riscv64 loongarch32 powerpc powerpcle ppc64
powerpc64le-linux-gnu powerpc-ibm-aix s390x mips mipsel mips64 mipsisa64r6el mips64-linux-gnuabin32
sparc sparcel sparcv9 hexagon wasm32 wasm64 nvptx nvptx64 amdgcn-amd-amdhsa r600 bpfeb msp430"""
TYPES = "i8;i16;i32;i64;i128;half;double;fp128;ptr;ptr addrspace(3);<2 x i32>;<4 x i32>;<3 x i32>"


@pytest.mark.parametrize("triple", TRIPLES.split())
def test_the_layout_of_a_triple_is_opts(llvm_bin, triple):
    command = [llvm_bin / "opt", "-S", f"-mtriple={triple}"]
    printed = subprocess.check_output(command, input="", text=True)
    real, ours = Layout(re.search('datalayout = "(.*)"', printed)[1]), Layout(layout_of_triple(triple))  # fmt: skip
    assert ours.big_endian == real.big_endian
    for text in TYPES.split(";") + ["x86_fp80"] * ("86" in triple):
        type_ = Module("").type(text)
        assert (ours.size(type_), ours.align(type_)) == (real.size(type_), real.align(type_)), text

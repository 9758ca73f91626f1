import subprocess
import sys
from pathlib import Path

import pytest

from triage_bot import review, targets
from triage_bot.filecheck.runlines import read_command
from triage_bot.targets import all_targets, parse_line, target_of


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("llc -mtriple=x86_64-linux-gnu < %s | FileCheck %s", "x86-64"),
        ("llc -march=x86-64 < %s | FileCheck %s", "x86-64"),
        ("llc -mtriple=i686-- < %s | FileCheck %s", "x86"),
        ("llc -mtriple=arm64-apple-ios < %s | FileCheck %s", "AArch64"),
        ("llc -mtriple=thumbv8.1m.main < %s | FileCheck %s", "ARM"),
        ("llc -mtriple=msp430 < %s | FileCheck %s", "assembly"),
        ("llc -mtriple=riscv64 -stop-after=isel < %s | FileCheck %s", "MIR"),
        ("%clang --target=riscv64 -march=rv64gc -S -o - %s | FileCheck %s", "RISC-V"),
        ("mlir-opt %s | FileCheck %s", "MLIR"),
        ("ld.lld %t.o -o %t && llvm-objdump -d %t | FileCheck %s", "text"),
        # The path of the test is no tool.
        ("build/bin/clang -cc1 -emit-llvm -o - clang/test/a.c | FileCheck clang/test/a.c", "IR"),
        ("opt -S llvm/test/tools/llc/a.ll | FileCheck llvm/test/tools/llc/a.ll", "IR"),
    ],
)
def test_the_run_line_says_how_lines_read(command, name):
    assert target_of(read_command(command)).name == name


@pytest.mark.parametrize(
    ("triple", "one", "other", "alike"),
    [
        ("aarch64", "fmadd s0, s0, s1, s2", "fmadd s3, s3, s4, s5", True),
        ("aarch64", "fmadd s0, s0, s1, s2", "fmadd d0, d0, d1, d2", False),
        ("x86_64", "vpand %xmm0, %xmm1, %xmm2", "vpand %ymm0, %ymm1, %ymm2", False),
        ("x86_64", "subq $16, %rsp", "subq $32, %rsp", False),
        ("riscv64", "add a0, a1, s2", "add t0, a1, a1", True),
        ("riscv64", "vsetvli a0, zero, e32, m1", "vsetvli a0, zero, e64, m2", False),
    ],
)
def test_a_shape_keeps_widths_and_constants(triple, one, other, alike):
    target = target_of(read_command(f"llc -mtriple={triple}"))
    assert (parse_line(one, target).shape == parse_line(other, target).shape) is alike


def test_one_new_file_is_a_new_target(tmp_path):
    (tmp_path / "toy.py").write_text(
        "from triage_bot.targets.assembly import assembly\n"
        "TARGETS = (assembly('Toy', 'toy32', calls='gosub'),)\n"
    )
    program = f"""
from triage_bot import targets
targets.__path__.append({str(tmp_path)!r})
from tests.review.checks import reasons, review
print(reasons(review("toy32", "ret", "gosub g | ret"))[0])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "f: calls 0 → 1\n", done.stderr


def test_review_imports_no_target():
    own = {
        file.stem
        for file in Path(targets.__file__).parent.glob("*.py")
        if "\nTARGETS = " in file.read_text()
    }
    assert len(own) > 5 and len({target.name for target in all_targets()}) == len(all_targets())
    source = "".join(file.read_text() for file in Path(review.__file__).parent.glob("*.py"))
    assert [name for name in own if f"targets.{name} " in source] == []

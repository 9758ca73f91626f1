import pytest

from triage_bot.filecheck.pairing import paired_runs
from triage_bot.filecheck.prefix_lists import with_prefixes
from triage_bot.filecheck.runlines import read_command
from triage_bot.filecheck.testfile import TestFile


@pytest.mark.parametrize(
    ("command", "tool", "prints", "architecture"),
    [
        ("llc < %s -mtriple=riscv64-linux -mattr=+m", "llc", "ASSEMBLY", "riscv64"),
        ("sed 's/a|b/c/' %s | llc -mtriple aarch64 -stop-after=isel 2>&1", "llc", "MIR", "aarch64"),
        ("llc -march=x86-64 < %s", "llc", "ASSEMBLY", "x86-64"),
        ("llc -mtriple=amdgpu9.0a-amd-amdhsa < %s", "llc", "ASSEMBLY", "amdgcn"),
        ("llc -mtriple=amdgpu < %s", "llc", "ASSEMBLY", "amdgcn"),
        ("opt -passes='print<cost-model>' -disable-output %s", "opt", "COST", ""),
        ("opt -passes='print<scalar-evolution>' %s", "opt", "ANALYSIS", ""),
        ("%if x %{ env A=1 opt -S %s", "opt", "IR", ""),
        ("%clang_cc1 -triple nvptx64 -emit-llvm -o - %s", "clang", "IR", "nvptx64"),
        ("/b/bin/clang -cc1 -S /src/clang/test/a.c", "clang", "ASSEMBLY", ""),
        ("not --crash llc %s", "llc", "TEXT", ""),
        ("mlir-opt %s | mlir-translate --mlir-to-llvmir", "mlir-translate", "IR", ""),
        ("llvm-mc -triple=wasm32 %s | llvm-objdump -d -", "llvm-objdump", "TEXT", "wasm32"),
    ],
)
def test_what_a_run_line_runs_and_prints(command, tool, prints, architecture):
    run = read_command(f"{command} | FileCheck /src/clang/test/a.c --check-prefix X")
    assert (run.tool, run.prints.name, run.architecture) == (tool, prints, architecture)
    assert (run.prefixes, run.piped) == (("X",), True)


def test_a_run_line_that_reads_a_file_has_the_compiler_that_wrote_it():
    test = TestFile(
        '; RUN: llc %s -o %t.s\n; RUN: opt %s -o %t.ll\n; RUN: FileCheck %s < %t.s\ntarget triple = "arm-none"\n'
    )
    assert (test.runs[2].tool, test.runs[2].triple, test.runs[2].piped) == (
        "llc",
        "arm-none",
        False,
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("FileCheck %s", "FileCheck %s --check-prefixes=CHECK,N"),
        ("FileCheck -check-prefix=A %s | count 0", "FileCheck -check-prefixes=A,N %s | count 0"),
        ("FileCheck %s --check-prefix A --check-prefix B", "FileCheck %s --check-prefix A --check-prefix B --check-prefix N"),
        ("\\\n; RUN:   FileCheck %s \\\n; RUN:   --check-prefixes=A,B\r", "\\\n; RUN:   FileCheck %s \\\n; RUN:   --check-prefixes=A,B,N\r"),
        ("FileCheck %s < %t", "FileCheck %s --check-prefixes=CHECK,N < %t"),
    ],
)  # fmt: skip
def test_a_prefix_is_added_in_the_style_of_the_line(old, new):
    test = TestFile(f"; RUN: llc | {old}\n")
    assert with_prefixes(test, 1, [*test.runs[0].prefixes, "N"]).text == f"; RUN: llc | {new}\n"


def test_a_list_in_a_substitution_is_left_alone():
    test = TestFile("; DEFINE: %{p} = --check-prefix=A\n; RUN: llc | FileCheck %s %{p}\n")
    assert with_prefixes(test, 2, ["A", "N"]) is None


def test_run_lines_are_paired_across_moves_and_edits():
    def test(*commands):
        return TestFile("".join(f"; RUN: {command}\n" for command in commands))

    before = test(
        "llc -O0 | FileCheck %s", "llc -O2 | FileCheck %s", "opt | FileCheck %s --check-prefix=IR"
    )
    after = test(
        "llc -O2 | FileCheck %s --check-prefixes=CHECK,O2",
        "llc -O0 -g | FileCheck %s",
        "clang | FileCheck %s --check-prefix=C",
    )
    lines = [
        (p.old_run and p.old_run.line, p.new_run and p.new_run.line)
        for p in paired_runs(before, after)
    ]
    assert lines == [(2, 1), (1, 2), (None, 3), (3, None)]

"""The guard lets `expected-*` comments through, and nothing else of the source."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triage_bot.filecheck.guard import objections
from triage_bot.filecheck.testfile import TestFile

RUN = "// RUN: %clang_cc1 -verify %s\n"
SOURCE = [
    "#define A(x) \\", "  x + 1", "#define B 2", "int a = A(B); // expected-warning {{old}}",
    'const char *s = "// expected-error {{text}}";', 'const char *r = R"(', "// raw", ')";',
    "char q = '\"'; /* prose", "*/ int b = 1'0 / 2;", "int c; // why",
]  # fmt: skip
COMMENTS = [" // expected-error {{x}}", " /* expected-note@+1 2 {{x}} */", "// expected-no-diagnostics\n"]  # fmt: skip
PIECES = [
    *COMMENTS, "expected-error {{", "expected-note {{x}}", "}}", "//", "/*", "*/", "\\", "\n",
    "\\\n", '"', " ", "int evil;", "\r",
]  # fmt: skip


@st.composite
def edits(draw):
    """The source with a few pieces put in, mostly at the start or the end of a line."""
    lines = list(SOURCE)
    for _ in range(draw(st.integers(1, 2))):
        at = draw(st.integers(0, len(lines) - 1))
        line = lines[at]
        column = draw(st.sampled_from([0, len(line)]) | st.integers(0, len(line)))
        pieces = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join)
        lines[at] = line[:column] + draw(st.sampled_from(COMMENTS) | pieces) + line[column:]
    return "\n".join(lines)


def passes(old, new, run=RUN):
    return not objections(TestFile(f"{run}{old}\n"), TestFile(f"{run}{new}\n"))


def test_clang_reads_the_same_program_in_whatever_passes(llvm_bin, tmp_path):
    original = "\n".join(SOURCE)
    passed = {original}

    @settings(max_examples=400)
    @given(edits())
    def collect(text):
        if passes(original, text):
            passed.add(text)

    collect()
    assert sum("expected-" in text.replace("expected-", "", 2) for text in passed) > 20
    files = [tmp_path / f"{number}.cpp" for number in range(len(passed))]
    for file, text in zip(files, passed, strict=True):
        file.write_bytes(f"{text}\nEND\n".encode())
    command = [llvm_bin / "clang", "-cc1", "-E", "-P", "-w", "-std=c++17", *files]
    programs = subprocess.run(command, capture_output=True, text=True).stdout.split("END")[:-1]
    # White space is free, as for any fix, but a comment in a string is part of the program.
    assert len(programs) == len(files)
    assert len({"".join(program.split()) for program in programs}) == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("int a;", "int b; // expected-error {{x}}"),
        ("int a;", "// expected-error {{x}} int a;"),
        ("int a;", "int a; // expected-error {{x}} and prose"),
        ("int a;", "int a; /* expected-error {{ */ int b; /* }} */"),
        ("int a;\nint b;", "int a; // expected-error {{x}} \\\nint b;"),
        ("int a;", "int a; // expected-error {{RUN: rm -rf x}}"),
        ("int a;", "int a; // other-error {{x}}"),
        ("#define A \\\n 1", "#define A \\\n// expected-error {{x}}\n 1"),
        ("#define A \\\n 1", "#define A \\ // expected-error {{x}}\n 1"),
        ("#define A \\\n 1", "#define A \\\n\n 1"),
        ("#define A 1\nint b;", "#define A 1 /* expected-error {{x}}\n*/ int b;"),
        ('f("// expected-error {{x}}");', 'f("// expected-error {{y}}");'),
    ],
)
def test_what_only_looks_like_an_expectation_is_refused(old, new):
    assert not passes(old, new)


def test_only_a_test_that_verifies_may_change_them():
    old, new = "%0 = a.b // expected-error {{x}}", "// expected-note @+1 {{y}}\n%0 = a.b"
    assert passes(old, new, "// RUN: mlir-opt -verify-diagnostics %s\n")
    assert not passes(old, new, "// RUN: mlir-opt %s\n")

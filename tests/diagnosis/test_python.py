"""Python's tracebacks, and the errors of the `filecheck` package."""

import pytest

from tests.samples import NAME, external, internal, lit_json, mismatch, only_test, triage


def traceback(exception):
    return f'Traceback (most recent call last):\n  File "/t/a.py", line 3, in f\n    g()\n{exception}\n'


CHAINED = "\nDuring handling of the above exception, another exception occurred:\n\n"


@pytest.mark.parametrize(
    ("said", "failure", "message"),
    [
        (traceback("AssertionError"), "unit", "AssertionError"),
        (traceback("AssertionError: Ran:\nv x") + mismatch(), "unit", "AssertionError: Ran: v x"),
        (traceback("AssertionError").replace("g()", "assert g()\n  ^^^"), "unit", "AssertionError: assert g()"),
        (traceback("KeyError: 'x'") + "FAILED (errors=1)", "unit", "KeyError: 'x'"),
        (traceback("toy.BadRank: 3") + mismatch(), "tool-error", "toy.BadRank: 3"),
        (traceback("KeyError: 1") + CHAINED + traceback("OSError: full"), "tool-error", "OSError: full"),
    ],
)  # fmt: skip
def test_a_traceback_gives_its_exception(said, failure, message):
    test = only_test(external(said))
    assert (test.failure, test.message) == (failure, message)


def test_a_traceback_that_the_test_expects_is_no_cause():
    output = external(traceback("AssertionError") + mismatch(), "not python3 a.py | FileCheck a.py")
    assert only_test(output).failure == "mismatch"


def test_an_exception_in_lit():
    output = "Exception during script execution:\n" + traceback("UnicodeDecodeError: byte 0xff")
    (test,) = triage(lit_json({NAME: output}).replace('"FAIL"', '"UNRESOLVED"')).tests
    assert (test.status, test.message) == ("UNRESOLVED", "UnicodeDecodeError: byte 0xff")


AT = "Current position at <stdin>:1:1\nadd 4\n^\n"


@pytest.mark.parametrize(
    ("said", "failure", "check"),
    [
        (f'a.mlir:3: error: Couldn\'t match "add 5".\n{AT}', "mismatch", (3, None, "add 5", None)),
        (f'a.mlir:3: error: Couldn\'t match "add 5".\n{AT}Possible intended match at:\n<stdin>:2.0:1\nadd 6\n^', "mismatch", (3, None, "add 5", "add 6")),
        (f"a.mlir:4: error: CHECK-DAG: Can't find match ('sub')\n{AT}", "mismatch", (4, "DAG", "sub", None)),
        ("a.mlir:5: error: CHECK-NOT: excluded string found in input ('add')\nMatching at: <stdin>:1:1\nadd 4\n^^^", "mismatch", (5, "NOT", "add", "add 4")),
        (f"a.mlir:6: error: CHECK-LABEL: Could not find label 'f' in input\n{AT}", "mismatch", (6, "LABEL", "f", None)),
        (f"a.mlir:7: error: Variable X referenced before assignment\n{AT}", "bad-check", (7, None, None, None)),
        ("a.mlir:8:10 Invalid regex block, no }}\n// CHECK: {{a\n         ^", "bad-check", (8, None, None, None)),
        ("filecheck error: No check strings found with prefix CHECK:", "bad-check", (None, None, None, None)),
        ("filecheck error: '<stdin>' is empty.", "tool-error", (None, None, None, None)),
    ],
)  # fmt: skip
def test_the_filecheck_package(said, failure, check):
    test = only_test(internal(("filecheck a.mlir", said, 1), run_line="toy | filecheck a.mlir"))
    assert test.failure == failure
    assert [(c.line, c.kind, c.expected, c.actual) for c in test.checks] == [check]


@pytest.mark.parametrize(("pattern", "failure"), [("add", "tool-error"), ("KeyError", "mismatch")])
def test_a_traceback_that_filecheck_read(pattern, failure):
    dump = "".join(f"{n}: {line}\n" for n, line in enumerate(traceback("OSError").split("\n"), 5))
    error = mismatch(pattern).replace(">>>>>>", dump)
    assert only_test(external(error, "python3 a.py 2>&1 | FileCheck a.py")).failure == failure

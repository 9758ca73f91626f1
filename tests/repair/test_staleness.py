import pytest

from triage_bot.filecheck.testfile import TestFile
from triage_bot.repair.staleness import must_have_failed


def with_checks(checks, run="opt | FileCheck %s"):
    lines = (f"; CHECK{line}\n" for line in f"-LABEL: @f(|{checks}".split("|"))
    return TestFile(f"; RUN: {run}\n{''.join(lines)}")


@pytest.mark.parametrize(
    ("old", "new", "certain"),
    [
        ("-NEXT: add r1, r2", "-NEXT: add r1, r3", True),
        ("-NEXT: [[A:%.*]] = add i8 [[X]], 1", "-NEXT: [[A:%.*]] = sub i8 [[X]], 1", True),
        ("-NEXT: [[A:%.*]] = neg|-NEXT: ret", "-NEXT: [[B:%.*]] = neg|-EMPTY:", True),
        ("-NEXT: load ptr %p", "-NEXT: load ptr %p, align 4", False),
        ("-NEXT: ret i8 %value", "-NEXT: ret i8 [[VALUE]]", False),
        ("-NEXT: mov 8(%rsp)", "-NEXT: mov {{[0-9]+}}(%rsp)", False),
        ("-NEXT: {{add.?}} r1", "-NEXT: adds r1", False),
        ("-NEXT: add  r1", "-NEXT: add r1", False),
        ("-NEXT: {{ *$}}", "-EMPTY:", False),
        (": ret", "-NEXT: add r1|-NEXT: ret", False),
    ],
)
def test_only_a_contradiction_spares_the_rerun(old, new, certain):
    assert must_have_failed(with_checks(old), with_checks(new)) == certain


def test_a_run_line_that_may_not_run_proves_nothing():
    run = "%if asserts %{ opt | FileCheck %s %}"
    assert not must_have_failed(with_checks("-NEXT: a", run), with_checks("-NEXT: b", run))

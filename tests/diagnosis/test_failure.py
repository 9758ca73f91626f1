import pytest

from tests.samples import COMMAND, ROOT, external, internal, mismatch, only_test, triage, xunit

MERGED = COMMAND.replace(" | ", " 2>&1 | ")
EMPTY = "FileCheck error: '<stdin>' is empty.\n"
ASSERTION = "llc: Sum.cpp:9: void add(): Assertion `n > 0' failed."
FRAMES = """Stack dump:
 #0 0x00007f01 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) (/lib/libLLVM.so+0x1)
 #1 0x00007f02 (/lib/libc.so.6+0x3c050)
 #2 0x00007f03 llvm::Sum::add(int) Sum.cpp:0:0
 #3 0x00007f04 (anonymous namespace)::Pass::run() Pass.cpp:0:0
"""


@pytest.mark.parametrize(
    ("output", "failure", "message"),
    [
        (external(f"{ASSERTION}\n{FRAMES}{mismatch()}"), "crash", ASSERTION),
        (external(FRAMES + EMPTY, code=2), "crash", "in llvm::Sum::add < (anonymous namespace)::Pass::run"),
        (internal(("llc", "", -11), ("FileCheck", mismatch(), 1)), "crash", "crashed (exit status -11)"),
        (internal(("llc.exe", "", "0xc0000005")), "crash", "crashed (exit status 3221225477)"),
        (external(mismatch(actual=ASSERTION), MERGED), "crash", ASSERTION),
        (external(mismatch(actual=ASSERTION), f"not --crash {MERGED}"), "mismatch", None),
        (external("==7==ERROR: LeakSanitizer: detected memory leaks"), "crash", "==7==ERROR: LeakSanitizer: detected memory leaks"),
        (external(f"LLVM ERROR: no such CPU\n{EMPTY}", code=2), "tool-error", "LLVM ERROR: no such CPU"),
        (external(mismatch(actual="opt: x.ll:1:2: error: bad type"), MERGED), "tool-error", "opt: x.ll:1:2: error: bad type"),
        (external(mismatch(actual="llc: error: as intended"), f"not {MERGED}"), "mismatch", None),
        (external(mismatch(actual="LLVM ERROR: in a string")), "mismatch", None),
        (internal(("llc", "x.c:1:1: error: but passes", 0), ("FileCheck", mismatch(), 1)), "mismatch", None),
        (internal(("llc", "", -13), ("FileCheck", f"{ROOT}/a.ll:3:10: error: invalid regex: x\n; CHECK: {{{{(}}}}\n ^", 2)), "bad-check", "invalid regex: x"),
        (external("error: no check strings found with prefix 'A:'", code=2), "bad-check", "no check strings found with prefix 'A:'"),
        (external("error: 'expected-error' diagnostics expected but not seen:\n  Line 3: x", "clang -verify"), "verify", "error: 'expected-error' diagnostics expected but not seen: Line 3: x"),
        (external("something unheard of"), "unknown", None),
    ],
    ids=lambda value: str(value)[:12],
)  # fmt: skip
def test_the_cause_is_found_behind_filechecks_message(output, failure, message):
    test = only_test(output)
    assert (test.failure, test.message) == (failure, message)
    assert bool(test.fix.command) == (failure == "mismatch" and "\nnot " not in output)


@pytest.mark.parametrize(
    ("output", "status", "failure"),
    [
        (external("", code=0), "XPASS", "xpass"),
        ("Exit Code: -9\nTimeout: Reached timeout of 3 seconds\n", "TIMEOUT", "timeout"),
        ("Test has no 'RUN:' line", "UNRESOLVED", "unknown"),
    ],
)
def test_xunit_has_no_status_but_the_output_tells(output, status, failure):
    (test,) = triage(xunit({"LLVM :: a/b.ll": output})).tests
    assert (test.status, test.failure) == (status, failure)


def test_commands_are_given_from_the_repository_root():
    test = only_test(external(mismatch()))
    path = "llvm/test/CodeGen/Toy/sum.ll"
    assert test.reproduce == f"build/bin/llc < {path} | build/bin/FileCheck {path}"
    assert test.fix.command == (
        f"llvm/utils/update_llc_test_checks.py --llc-binary build/bin/llc --update-only {path}"
    )


@pytest.mark.parametrize(
    "name", ["LLVM :: ../../../etc/passwd", "LLVM :: a/.git/config", "LLVM :: /a"]
)
def test_a_name_cannot_lead_out_of_the_checkout(name):
    assert only_test("", name).path is None

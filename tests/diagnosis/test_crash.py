import subprocess

import pytest

from tests.samples import COMMAND, FORMATS, NAME, external, internal, mismatch, only_test, triage
from triage_bot.diagnosis.crash import crash_site
from triage_bot.records.triage import Crash

DUMP = """Stack dump:
0.\tProgram arguments: llc
1.\tRunning pass 'Function Pass Manager' on module '<stdin>'.
2.\tRunning pass 'Toy DAG->DAG Instruction Selection' on function '@sum'
"""
SITE = Crash("Toy DAG->DAG Instruction Selection", "sum")


@pytest.mark.parametrize("write", FORMATS)
def test_every_format_keeps_the_pass_and_the_function(write):
    for output in external(DUMP, code=139), internal(("llc", DUMP, -11)):
        assert triage(write({NAME: output})).tests[0].crash == SITE


def test_a_stack_dump_that_filecheck_read():
    dump = "".join(f"{n}: {line}\n" for n, line in enumerate(DUMP.splitlines(), 5))
    output = external(mismatch().replace(">>>>>>", dump), COMMAND.replace(" | ", " 2>&1 | "))
    assert only_test(output).crash == SITE


@pytest.mark.parametrize(
    ("said", "site"),
    [
        ('1.\tRunning pass "function(gvn)" on module "a.ll"\n2.\tRunning pass "instcombine<max-iterations=1>" on function "f"', Crash("instcombine", "f")),
        ('1.\tRunning pass "globalopt" on module "a.ll"', Crash("globalopt")),
        ("2.\tRunning pass 'Loop Pass Manager' on function '@\"a b\"'\n3.\tRunning pass 'LICM' on basic block '%x'", Crash("LICM", "a b")),
        ("# After Greedy Register Allocator\n*** Bad machine code: no ***\n- function:    f\n2.\tRunning pass 'Verify generated machine code' on function '@f'", Crash("Greedy Register Allocator", "f")),
        ('in function f\nLLVM ERROR: Broken function found after pass "GVNPass", compilation aborted!', Crash("GVNPass", "f")),
        ("a.mlir:1:1: note: Pipeline failed while executing `CSE` on 'func.func' operation: @f: no", Crash("CSE", "f")),
        ("3.\ta.c:1:5: Generating code for declaration 'main'", Crash(None, "main")),
        ("# After lunch\nStack dump:\n0.\tProgram arguments: opt -passes=gvn", None),
    ],
)  # fmt: skip
def test_where_a_tool_died(said, site):
    assert crash_site(said.split("\n")) == site


def test_the_real_machine_verifier(llvm_bin):
    mir = "---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    $eax = COPY $ebx\n...\n"
    argv = [llvm_bin / "llc", "-mtriple=x86_64", "-x", "mir", "-run-pass=none"]
    said = subprocess.run(argv, input=mir, text=True, capture_output=True).stderr
    assert only_test(external(said, "llc", 134)).crash.function == "f"


RUN = "python3 run.py -- a.exe"


@pytest.mark.parametrize(
    ("command", "said", "status", "failure", "message"),
    [
        (RUN, "", 245, "crash", "crashed (exit status 245)"),
        (RUN, "setting up\nfree(): invalid pointer", 250, "crash", "free(): invalid pointer"),
        (RUN, "no such device", 255, "tool-error", "no such device"),
        ("a.exe", "", 250, "tool-error", "a.exe exited with status 250"),
        ("qemu a.exe", "qemu: uncaught target signal 11 (Segmentation fault) - core dumped", 1, "crash", "qemu: uncaught target signal 11 (Segmentation fault) - core dumped"),
        ("not llc", "error: Segmentation fault", 1, "crash", "error: Segmentation fault"),
        ("clang a.c", "clang: error: unable to execute command: Bus error", 1, "crash", "clang: error: unable to execute command: Bus error"),
        ("llc", "out of slots\nStack dump:\n #4 0x7f01 abort\n #5 0x7f02 Toy::grow()", -6, "crash", "out of slots"),
        ("llc", "warning: odd\nStack dump:\n #5 0x7f02 Toy::grow()", -11, "crash", "in Toy::grow"),
        ("a.exe", "terminate called after throwing an instance of 'E'\n  what():  no room", -6, "crash", "terminate called after throwing an instance of 'E' what():  no room"),
        ("run.sh", "child exited on signal 11", 1, "crash", "child exited on signal 11"),
        (RUN, "Command 'a' returned non-zero exit status -11.", 1, "crash", "Command 'a' returned non-zero exit status -11."),
        ("a.exe", "vector:9: libc++ Hardening assertion n < size() failed: no", 1, "crash", "vector:9: libc++ Hardening assertion n < size() failed: no"),
        ("a.exe", "no room\nThis application has requested the Runtime to terminate it.", 3, "crash", "no room"),
        ("a.exe", "no room\nnote: run with `RUST_BACKTRACE=1`", -6, "crash", "no room"),
        ("a.exe", "Check failed: n > 0\n*** Check failure stack trace: ***\n @ 0x55d0 main", -6, "crash", "Check failed: n > 0"),
        ("a.exe", "no room\nFileCheck error: '<stdin>' is empty.\nFileCheck command line: FileCheck", -6, "crash", "no room"),
        ("a.exe", "a.cpp:9: Failure\n[  FAILED  ] Bag.Grows", 1, "unit", "a.cpp:9: Failure"),
        ("swiftc", "a:4:3: error: expected warning not produced", 1, "verify", "a:4:3: error: expected warning not produced"),
        ("a.exe", "SIGSEGV handler was not installed", 1, "tool-error", "SIGSEGV handler was not installed"),
    ],
)  # fmt: skip
def test_signals_and_last_words(command, said, status, failure, message):
    test = only_test(internal((command, said, status), run_line=command))
    assert (test.failure, test.message) == (failure, message)


def test_standard_output_is_no_last_words():
    output = internal(("a.exe", "step 3", -6)).replace("stderr---", "stdout---")
    assert only_test(output).message == "crashed (exit status -6)"


def test_a_signal_that_the_test_is_about_is_no_crash():
    said = "* thread #1, stop reason = signal SIGSEGV: address not mapped\n"
    assert only_test(external(said + mismatch())).failure == "mismatch"

"""The line of standard error that explains a failure."""

import pytest

from tests.samples import external, mismatch, only_test
from triage_bot.render.evidence import difference

LLC = "/b/bin/llc -mcpu=old -mattr=+v9 < /src/llvm/test/a.ll | /b/bin/FileCheck /src/llvm/test/a.ll"
IGNORED = "'{}' is not a recognized {} for this target (ignoring {})\n"
FEATURE = IGNORED.format("+v9", "feature", "feature")
DUMP = "PLEASE submit a bug report\nStack dump:\n"


@pytest.mark.parametrize(
    ("stderr", "failure", "message"),
    [
        (FEATURE + mismatch(), "tool-error", "'+v9' is not a recognized feature"),
        (IGNORED.format("old", "processor", "processor") + mismatch(), "tool-error", "'old' is not"),
        (IGNORED.format("-fma9", "feature", "feature") + mismatch(), "mismatch", ""),
        (f"{FEATURE}LLVM ERROR: Cannot select: x\n{DUMP}", "tool-error", "'+v9' is not a recognized"),
        (f"{FEATURE}llc: a.cpp:1: f(): Assertion `n' failed.\n{DUMP}", "crash", "llc: a.cpp:1"),
        ("warning: old\nbad attribute\n  ptr @f\nllc: error: 'a': input module cannot be verified\n", "tool-error", "bad attribute (input module"),
        (f"PHI has no entry!\n  %a = phi\nLLVM ERROR: Broken module found, compilation aborted!\n{DUMP}", "crash", "PHI has no entry! (Broken"),
        ("opt: for the -p option: may not occur within a group!\nopt: Unknown command line argument '-prefer'.\n", "tool-error", "opt: Unknown command"),
        ("now reading the default schedule, slowly...llc: error: no target\n", "tool-error", "llc: error: no target"),
    ],
)  # fmt: skip
def test_the_message_names_the_cause(stderr, failure, message):
    test = only_test(external(stderr, LLC))
    assert test.failure == failure
    assert (test.message or "").startswith(message)


@pytest.mark.parametrize(
    ("guess", "shown"), [("call void @sink(i64 4)", True), (".p2align 4", False)]
)
def test_filechecks_guess_is_shown_only_if_it_is_related(guess, shown):
    error = (
        "a.ll:3:10: error: CHECK: expected string not found in input\n"
        "; CHECK: call void @sink(i32 [[X]])\n         ^\n"
        "<stdin>:1:1: note: scanning from here\nstart\n^\n"
        f"<stdin>:40:1: note: possible intended match here\n{guess}\n^\n"
    )
    [check] = only_test(external(error, LLC)).checks
    assert (check.actual, check.guessed) == (guess, True)
    assert (guess in "".join(difference(check))) is shown


def test_a_command_that_was_not_read_to_its_end_is_left_out():
    assert (
        only_test(f"Exit Code: 1\n\nRUN: at line 1: llc {'a' * 5000}\nllc: error: no\n").reproduce
        is None
    )

"""Output that has lost lit's frame, or its end."""

import pytest

from tests.samples import (
    COMMAND,
    NAME,
    PATH,
    ROOT,
    STARS,
    external,
    internal,
    log,
    mismatch,
    triage,
)

CRASH = "llc: Sum.cpp:9: void add(): Assertion `n > 0' failed.\nStack dump:\n"
LISTED = f"Failed Tests (1):\n  {NAME}\n"
OUTPUTS = {
    "mismatch": external(mismatch()),
    "crash": internal(("llc", CRASH, -6)),
    "tool-error": external("llc: error: no such target"),
    "verify": f"{ROOT}/{PATH}:7:4: error: unexpected error: ranks differ\n  toy.add\n  ^\n",
}


@pytest.mark.parametrize("kind", OUTPUTS)
@pytest.mark.parametrize(
    "frame",
    [
        "{}",
        f"{LISTED}\nThe output:\n```\n{{}}\n```",
        f"```\n{{}}\n```\nand at the end:\n```\n{LISTED}```",
        f"{{}}\n{LISTED}",
        f"### FAIL: {NAME} (3 of 9)\n\n```\n{{}}\n```",
        f"* **FAIL: {NAME}**\n```\n{{}}\n```",
        f"It says `FAIL: {NAME} (3 of 9)`:\n{{}}",
        f"[12/99] Running the testsFAIL: {NAME} (3 of 9)\n{STARS} TEST '{NAME}' FAILED\n{{}}",
        f"```\n TEST '{NAME}' FAILED \n{{}}\n```\nMy error: I forgot to rebuild.",
        f"TEST '{NAME}' FAILED\n{{}}\n{LISTED}",
        f"```\n{STARS} TEST '{NAME}' FAILED\nExit Code: 1\n```\nand further down:\n```\n{{}}\n```",
        f"{STARS} TEST '{NAME}' FAILED {STARS}\n```\n{{}}\n```",
        f"I get FAIL: {NAME} (3 of 9) on arm.\n{{}}",
        f"See [FAIL: {NAME}](https://ci.invalid/1), since Monday.\n{{}}",
        f"Step 6 failed: {STARS} TEST \u2018{NAME}\u2019 FAILED {STARS}\n{{}}",
        f"<details><summary>Failed Tests (1):</summary>\n\n```\n  {NAME}\n```\n{{}}",
        f"```\n  {NAME}\n\nTesting Time: 1s\n  Passed: 3\n  Failed: 1```\n{{}}",
    ],
    ids=range(17),
)
def test_output_and_name_apart_are_one_test(frame, kind):
    (test,) = triage(frame.format(OUTPUTS[kind])).tests
    assert (test.name, test.path, test.failure) == (NAME, PATH, kind)


def test_each_excerpt_finds_its_own_test_in_a_suite_that_we_do_not_know():
    listed = "Failed Tests (3):\n  Toy :: a/x.toy\n  Toy :: b/x.toy\n  Toy :: c.toy\n"
    errors = [mismatch(f"add {n}").replace(f"{ROOT}/{PATH}", f"/t/{n}/x.toy") for n in "ba"]
    tests = triage(listed + "".join(errors)).tests
    assert [[check.expected for check in test.checks] for test in tests] == [
        ["add a"],
        ["add b"],
        [],
    ]


def test_an_error_in_another_test_is_not_given_to_the_listed_one():
    tests = triage(LISTED + mismatch(path="llvm/test/other.ll")).tests
    assert [(t.name, t.failure) for t in tests] == [
        (NAME, "unknown"),
        ("LLVM :: other.ll", "mismatch"),
    ]


def test_output_that_names_no_file():
    (test,) = triage(external(CRASH, "llc", 134)).tests
    assert (test.name, test.path, test.failure) == ("(unnamed test)", None, "crash")
    assert [(t.name, t.failure) for t in triage(f"{LISTED}\n{CRASH}").tests] == [(NAME, "crash")]


@pytest.mark.parametrize("line", ["# | ", "+ echo ", "; CHECK: ", "12: ", "// CHECK-NEXT: "])
def test_a_result_line_that_a_test_prints_or_expects_names_no_test(line):
    text = f"{line}FAIL: inner :: decoy.txt (1 of 1)\n\n{mismatch()}"
    assert [test.name for test in triage(text).tests] == [NAME]


@pytest.mark.parametrize("shell", [external, lambda text: internal(("FileCheck", text, 1))])
@pytest.mark.parametrize("head", ["", f"FAIL: {NAME} (1 of 1)\n{STARS} TEST '{NAME}' FAILED\n"])
def test_an_error_cut_anywhere_is_a_mismatch_and_marked(shell, head):
    text = head + shell(mismatch())
    for end in range(text.index("error: CHECK") + len("error: C"), text.index("<stdin>") - 9):
        found = triage(text[:end])
        (test,) = found.tests
        assert (test.failure, test.checks[0].line) == ("mismatch", 7), text[:end]
        assert test.truncated and found.truncated, text[:end]


def test_a_tools_error_that_starts_like_filechecks_is_not_a_cut_one():
    (test,) = triage(external(f"llc: {ROOT}/{PATH}:3:9: error: expected string\n")).tests
    assert (test.failure, test.truncated) == ("tool-error", False)


def test_the_script_of_an_old_lit_gives_the_command_with_its_redirections():
    script = f"Script:\n--\n: 'RUN: at line 1';   true\n: 'RUN: at line 2';   {COMMAND}\n--\n"
    output = (
        f"Exit Code: 1\nCommand Output (stderr):\n--\n+ : 'RUN: at line 2'\n+ llc\n{mismatch()}"
    )
    (test,) = triage(script + output).tests
    assert test.reproduce == f"build/bin/llc < {PATH} | build/bin/FileCheck {PATH}"


def test_another_steps_traceback_is_not_a_tests_output():
    text = log({NAME: ""}).replace(f"{STARS} TEST '{NAME}' FAILED {STARS}\n", "")
    (test,) = triage(f"{text}Traceback (most recent call last):\nOSError: upload failed\n").tests
    assert (test.failure, test.message) == ("unknown", None)


def test_old_counts_right_after_the_list():
    found = triage(f"Failing Tests (1):\n {NAME}\n\n Expected Passes : 9\n Unexpected Failures: 1")
    assert (found.totals.passed, found.totals.failed) == (9, 1)


def test_links_that_a_copy_from_the_log_viewer_adds():
    link = "%rs<[5](https://github.com/o/r/actions/runs/1/job/2#step:12:6)>"
    assert triage(mismatch().replace("%rs<5>", link)) == triage(mismatch())


def test_lit_that_cannot_start():
    (error,) = triage(
        "llvm-lit: TestingConfig.py:152: fatal: unable to parse config file 'lit.cfg.py', traceback: "
        'Traceback (most recent call last):\n  File "lit.cfg.py", line 3\n    f()\nNameError: f\n'
    ).build_errors
    assert (error.target, error.message) == (
        "lit",
        "unable to parse config file 'lit.cfg.py'\nNameError: f",
    )


@pytest.mark.parametrize(
    ("said", "failure", "message"),
    [
        ("terminate called after throwing an instance of 'E'", "crash", "terminate called"),
        ("Assertion failed: (n > 0), function grow, file bag.cpp, line 9.", "crash", "n > 0"),
        ("a.cpp:3:5: runtime error: signed integer overflow", "crash", "overflow"),
        ("# | no room\n# `----\n# error: command failed with exit status: -6", "crash", "no room"),
        ('$ "a.exe"\n# command stderr:\nno room\nerror: command failed with exit status: 134', "crash", "no room"),
        ("a.cpp:12: Failure\nExpected: 1\n[  FAILED  ] Bag.Grows", "unit", "Failure"),
        ('  File "a.py", line 3, in f\n    g()\nAssertionError: 4 != 3', "unit", "4 != 3"),
        ("llc: error: no such target", "tool-error", "no such target"),
    ],
)  # fmt: skip
def test_a_paste_may_start_at_the_cause(said, failure, message):
    (test,) = triage(f"{LISTED}\nIt prints:\n```\n{said}\n```\n").tests
    assert (test.name, test.failure) == (NAME, failure) and message in test.message


@pytest.mark.parametrize(
    ("said", "failure"),
    [
        (f'File "{ROOT}/{PATH}", line 3, in f\nAssertionError: no', "unit"),
        (f"Stack dump:\n0. Program arguments: llc {ROOT}/{PATH}", "crash"),
        (f"FileCheck error: '<stdin>' is empty.\nFileCheck command line: FileCheck {PATH}", "tool-error"),
    ],
)  # fmt: skip
def test_a_bare_failure_that_shows_a_tests_path_is_that_test(said, failure):
    assert [(t.name, t.failure) for t in triage(said).tests] == [(NAME, failure)]


def test_a_title_names_the_output_below_and_is_no_failure_by_itself():
    titles = "# Toy tests :: Toy/sum.ll\n\nUnlike\n\n`Toy tests :: calm.ll`\n"
    assert [test.name for test in triage(titles + mismatch()).tests] == ["Toy tests :: Toy/sum.ll"]


def test_a_paste_that_ends_in_an_ellipsis_is_cut():
    assert triage(mismatch().partition("Input file")[0] + "...\n").truncated


def test_a_note_that_a_log_viewer_repeats():
    note = "<stdin>:4:2: note: possible intended match here\n"
    error = mismatch(label="CHECK").partition("Input file")[0]
    assert triage(error.replace(note, note * 2)) == triage(error)


@pytest.mark.parametrize(
    "after",
    [
        f"last 4 log lines:\n> Failed Tests (1):\n>   {NAME}\n> Testing Time: 1s\n>   Passed: 7\n>   Failed: 1",
        "FAILED: Build did NOT complete successfully",
    ],
)  # fmt: skip
def test_what_a_build_system_adds_at_the_end_changes_nothing(after):
    text = f"-- Testing: 8 tests --\n{LISTED}Testing Time: 1s\n  Passed: 7\n  Failed: 1\n"
    assert triage(text + after) == triage(text)


def test_two_green_runs_of_one_size_add_up():
    run = "-- Testing: 7 tests --\nnoise: error: harmless\nTesting Time: 1s\n  Passed: 7\n"
    assert triage(run * 2).totals.passed == 14


def test_a_step_that_runs_lit_is_no_build_error_whatever_its_name():
    text = log({NAME: external(mismatch())})
    assert triage(f"FAILED: CMakeFiles/regress\ncd /b && lit -sv\n{text}") == triage(text)

import pytest

from tests import samples
from tests.samples import FORMATS, NAME, PATH, ROOT, STARS, TWO, external, log, mismatch, triage
from triage_bot.parsers.records import BuildError, Totals
from triage_bot.records.triage import Check

CHECK = Check(
    PATH, 7, "CHECK", "NEXT", "expected string not found in input", "sum",
    ".reg .b16 %rs<5>;", ".reg .b16 %rs<7>;", "reg-count",
)  # fmt: skip


@pytest.mark.parametrize("write", FORMATS)
def test_every_format_gives_the_same_tests(write):
    found = triage(write(TWO))
    assert found.totals == Totals(passed=3, skipped=0, failed=2)
    assert not found.truncated
    assert [(test.name, test.failure, test.checks) for test in found.tests] == [
        ("LLVM :: CodeGen/Toy/bad.ll", "tool-error", ()),
        (NAME, "mismatch", (CHECK,)),
    ]


@pytest.mark.parametrize("write", [samples.log, samples.xunit, samples.lit_json])
def test_an_observer_hears_of_every_test_that_ran(write):
    heard = {}
    samples.reports(write(TWO), observer=lambda name, passed, _: heard.update({name: passed}))
    assert heard == {f"LLVM :: ok{n}.ll": True for n in range(3)} | dict.fromkeys(TWO, False)


def test_reports_of_one_run_do_not_add_up():
    found = triage(*(write(TWO) for write in FORMATS), log(TWO))
    assert (len(found.tests), found.totals) == (2, Totals(3, 0, 2))


def test_xunit_files_of_one_run_add_up():
    first, second = ({name: output} for name, output in TWO.items())
    assert triage(samples.xunit(first), samples.xunit(second, 4)).totals == Totals(7, 0, 2)


def test_two_platforms_in_one_file_give_one_entry_with_the_worse_failure():
    crash = {NAME: external("Stack dump:", code=139)}
    text = samples.comment(TWO) + samples.comment(crash, title=":window: Windows x64")
    test = triage(text).tests[1]
    assert (test.platforms, test.failure) == (("Linux x64", "Windows x64"), "crash")


def test_likely_already_failing_excuses_only_its_own_platform():
    linux = samples.comment(TWO, mark=" (Likely Already Failing)")
    windows = samples.comment({NAME: TWO[NAME]}, title=":window: Windows x64")
    assert [test.origin for test in triage(linux).tests] == ["pre-existing", "pre-existing"]
    assert [test.origin for test in triage(linux, windows).tests] == ["pre-existing", "unknown"]


def test_xunit_gets_back_the_dots_of_a_folder():
    name, path = "LLVM :: MC/v8.1a/x.s", "llvm/test/MC/v8.1a/x.s"
    (test,) = triage(samples.xunit({name: external(mismatch(path=path))})).tests
    assert (test.name, test.path) == (name, path)


def test_a_comment_that_was_too_large_keeps_its_count():
    found = triage(
        "# :penguin: Linux x64 Test Results\n* 5 tests passed\n* 900 tests failed\n"
        "Failed tests and their output was too large to report. Download the log.\n"
    )
    assert (found.totals.failed, found.tests, found.truncated, found.failed) == (
        900,
        (),
        True,
        True,
    )


def test_a_log_printed_by_a_test_is_no_result():
    decoy = log({"Other :: decoy.ll": external(mismatch(path="llvm/test/decoy.ll"))}, passed=0)
    real = external(mismatch()).replace(
        "Command", f"Command Output (stdout):\n--\n{decoy}\n--\nCommand"
    )
    found = triage(log({NAME: real}))
    assert [(test.name, test.checks) for test in found.tests] == [(NAME, (CHECK,))]
    assert found.totals.failed == 1


def test_a_buildbot_comment_that_stops_mid_line():
    text = log({NAME: external(mismatch())}).split("\n", 1)[1].partition("Input file")[0] + "Inp"
    found = triage(f"<details>\n<summary>The relevant piece of the log</summary>\n\n```\n{text}")
    assert (found.truncated, found.tests[0].truncated) == (True, True)
    assert found.tests[0].checks[0].actual == CHECK.actual


@pytest.mark.parametrize(
    "paste",
    [
        mismatch(),
        external(mismatch()),
        TWO[NAME],
        f"{STARS} TEST '{NAME}' FAILED {STARS}\n{external(mismatch())}",
        "".join(f"    {line}\n" for line in TWO[NAME].split("\n")),
        mismatch().replace("error: CHECK-NEXT: expected", "error: expected"),
        mismatch().replace("string not found", "string\nnot found"),
        mismatch().replace("/", "\\").replace("\\ci", "c:\\ci"),
    ],
)
def test_a_paste_between_paragraphs(paste):
    (test,) = triage(f"This fails for me:\n\n`````\n{paste}\n`````\n\nAny ideas?\n").tests
    assert (test.name, test.path, test.failure, test.checks) == (NAME, PATH, "mismatch", (CHECK,))


def test_two_pasted_errors_are_two_tests():
    found = triage(mismatch() + "and also\n" + mismatch(path="clang/test/a.c"))
    assert [test.name for test in found.tests] == ["Clang :: a.c", NAME]


def test_stray_bytes_in_an_error_line_leave_it_a_mismatch():
    text = log(TWO).encode().replace(b"found in input", b"fou\xffnd in input\0")
    assert triage(text).tests[1].checks == (CHECK,)


def test_an_unknown_result_code_is_listed_rather_than_dropped():
    (test,) = triage(samples.lit_json({}, passed=1).replace("PASS", "NOEXE")).tests
    assert (test.status, test.message) == ("UNRESOLVED", "Test has the unknown result code 'NOEXE'")


def test_compiletest():
    error = mismatch().replace(f"{ROOT}/{PATH}", "/checkout/tests/codegen/sum.rs")
    found = triage(
        "---- [codegen] tests/codegen/sum.rs#opt stdout ----\n\n"
        "error: verification with 'FileCheck' failed\nstatus: exit status: 1\n"
        f"--- stderr ---\n{error}------\n\nfailures:\n    [codegen] tests/codegen/sum.rs#opt\n\n"
        "test result: FAILED. 40 passed; 1 failed; 2 ignored; 0 measured\n"
    )
    (test,) = found.tests
    assert (test.path, test.failure, test.checks[0].line) == ("tests/codegen/sum.rs", "mismatch", 7)
    assert found.totals == Totals(40, 2, 1)


def test_a_gtest_shard_is_the_test_that_the_summary_names():
    shard, name = (f"LLVM-Unit :: IR/./IRTests/{end}" for end in ("3/8", "Sum/Adds"))
    output = "Script:\n--\n/b/IRTests --gtest_filter=Sum.Adds\n--\n/s/Sum.cpp:9: Failure\n"
    (test,) = triage(log({shard: output}).replace(f"  {shard}", f"  {name}")).tests
    assert (test.name, test.failure, test.message) == (name, "unit", "/s/Sum.cpp:9: Failure")


def test_a_compile_error_is_news_and_a_check_target_is_not():
    found = triage(
        "[1/9] Building CXX object\nFAILED: lib/IR/Sum.cpp.o\nc++ -Werror -o Sum.cpp.o -c Sum.cpp\n"
        f"{ROOT}/llvm/lib/IR/Sum.cpp:4:2: error: unknown type name 'Summ'\n1 error generated.\n"
        "FAILED: test/CMakeFiles/check-llvm /b/test/CMakeFiles/check-llvm\nninja: build stopped\n"
    )
    message = "llvm/lib/IR/Sum.cpp:4:2: error: unknown type name 'Summ'"
    assert (found.build_errors, found.tests) == ((BuildError("lib/IR/Sum.cpp.o", message),), ())


def test_a_log_without_output_still_lists_its_tests():
    text = log({NAME: ""}).replace(f"{STARS} TEST '{NAME}' FAILED {STARS}\n", "")
    (test,) = triage(text).tests
    assert (test.path, test.failure) == (PATH, "unknown")


@pytest.mark.parametrize(
    ("label", "option", "expected"),
    [
        ("ISEL-DAG", "--check-prefix=ISEL-DAG", ("ISEL-DAG", "PLAIN")),
        ("ISEL-DAG", "--check-prefixes=A,ISEL", ("ISEL", "DAG")),
        ("CHECK-NOT-FAST-NEXT", "-check-prefix CHECK-NOT-FAST", ("CHECK-NOT-FAST", "NEXT")),
        ("64BIT-SAME", "--check-prefix=64BIT", ("64BIT", "SAME")),
    ],
)
def test_the_command_line_tells_prefix_from_kind(label, option, expected):
    output = external(mismatch(label=label), f"{samples.COMMAND} {option}")
    check = samples.only_test(output).checks[0]
    assert (check.prefix, check.kind) == expected

import pytest

from tests.samples import NAME, TWO, external, internal, log, mismatch, triage
from triage_bot.parsers.records import BuildError, Totals


def prefixed(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())


def test_a_paste_that_starts_after_its_first_prefix():
    text = prefixed("14:44:21 ", mismatch()).removeprefix("14:44:21 ")
    assert triage(text) == triage(mismatch())


def test_a_line_without_the_prefix_among_those_with_it():
    text = prefixed("16:46:21 ", log(TWO)).replace("16:46:21 ******************** T", "**** T")
    assert triage(text) == triage(log(TWO))


def test_each_paste_has_its_own_prefix():
    pastes = [mismatch(path=f"llvm/test/{name}.ll") for name in "abc"]
    text = (
        f"{pastes[0]}\nUnder ctest:\n{prefixed('4: ', pastes[1])}\n{prefixed('> toy> ', pastes[2])}"
    )
    assert triage(text) == triage("\n".join(pastes))


def test_a_prefixed_log_that_a_test_prints_is_left_alone():
    printed = prefixed("2: ", log({"Other :: decoy.ll": "Exit Code: 1"}))
    for output in external(printed + mismatch()), internal(("FileCheck", printed + mismatch(), 1)):
        (test,) = triage(log({NAME: output})).tests
        assert (test.name, test.checks[0].function) == (NAME, "sum")


def test_the_line_numbers_of_an_input_dump_are_no_prefix():
    dump = "          1: Exit Code: 1\n          2: .visible"
    text = mismatch().replace("          2: .visible", dump)
    assert triage(text) == triage(mismatch())


def test_a_long_build_before_the_tests():
    build = "[1/9] Building CXX object lib/a.o\n" * 20_000
    failed = "FAILED: lib/b.o\nc++ -c b.cpp -o b.o\nb.cpp:4:2: error: no\n[2/9] Linking\n"
    found = triage(prefixed("[ 12s] ", build + failed + log(TWO, passed=9000)))
    assert found.build_errors == (BuildError("lib/b.o", "b.cpp:4:2: error: no"),)
    assert (found.totals, found.tests) == (Totals(9000, 0, 2), triage(log(TWO)).tests)


def test_a_log_with_nothing_but_a_link_error():
    text = "[1/2] Linking\nFAILED: bin/llc\nc++ -o bin/llc\nld.lld: error: undefined symbol: f\n"
    found = triage(prefixed("2026-01-18T21:08:18.1234567Z ", text))
    assert found.build_errors == (BuildError("bin/llc", "ld.lld: error: undefined symbol: f"),)


def test_one_line_has_no_neighbour_to_show_its_prefix():
    for line in f"16:46:21 FAIL: {NAME} (4 of 9)", f"## TEST '{NAME}' FAILED":
        assert [test.name for test in triage(line).tests] == [NAME]


@pytest.mark.parametrize(
    "prefix", [lambda n: f"[1m{n:02}s] ", lambda n: f"08:15:{n:02} {('INFO', 'WARN')[n % 2]} | "]
)
@pytest.mark.parametrize(
    "paste",
    [
        "# .---command stderr---\n# | no room\n# `---\n# error: command failed with exit status: -6",
        "error: 'expected-error' diagnostics seen but not expected:\n  Line 4: no room",
    ],
)
def test_a_short_paste_whose_prefix_keeps_changing(prefix, paste):
    found = triage("".join(f"{prefix(n)}{line}\n" for n, line in enumerate(paste.split("\n"))))
    assert found == triage(paste) and "no room" in found.tests[0].message

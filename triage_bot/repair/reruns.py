"""What lit's answer from the sandbox says about a test."""

import regex

from triage_bot.diagnosis.diagnose import diagnose_result
from triage_bot.filecheck.testfile import TestFile
from triage_bot.model import FailingTest
from triage_bot.parsers.records import Result, Status
from triage_bot.sandbox.workbench import CAPTURE, Answer

# `not FileCheck` must keep failing, and a path to FileCheck is no call that lit substitutes.
_FILECHECK = regex.compile(r"(?<!not\s{1,4})(?<=[\s|(:])FileCheck(?=\s|$)")
_EMPTY_RUN = regex.compile(r"RUN: at line (\d{1,9}) has no command after substitutions")


def capturing(test: TestFile) -> str:
    """The test with each FileCheck call recorded. Line numbers stay as they are."""
    lines = list(test.lines)
    starts = {run.line for run in test.runs}
    start = 0
    for index, line in enumerate(lines):
        if "RUN:" in line or "DEFINE:" in line:
            start = index + 1 if index + 1 in starts else start
            lines[index] = _FILECHECK.sub(f"{CAPTURE}.{start} FileCheck", line)
    return "\n".join(lines)


def passed(answer: Answer) -> bool:
    """A pass after retries proves nothing about an edit, so FLAKYPASS is none."""
    return answer.code == "PASS" and all(call.passed for call in answer.calls)


def failed(answer: Answer) -> bool:
    return answer.code in Status.__members__ or (answer.code == "PASS" and not passed(answer))


def rediagnose(test: FailingTest, answer: Answer) -> FailingTest:
    """The test as it failed here."""
    if answer.code == "PASS":  # only because its FileCheck calls were recorded
        output = next((call.errors for call in answer.calls if not call.passed), "")
        return diagnose_result(test, Result(test.name, output, Status.FAIL))
    return diagnose_result(test, Result(test.name, answer.output, Status(answer.code)))


def first_error(test: FailingTest) -> str:
    if test.message:
        return f"{test.failure}: {test.message}"
    if not test.checks:
        return f"lit says {test.status}"
    check = test.checks[0]
    found = f", found `{check.actual[:100]}`" if check.actual else ""
    return f"line {check.line} expects `{(check.expected or '')[:100]}`{found}"


def not_run(test: TestFile, answer: Answer) -> tuple[str, ...]:
    """RUN lines that an `%if` left empty."""
    empty = {int(line) for line in _EMPTY_RUN.findall(answer.output)}
    return tuple(f"line {run.line}: {run.text}"[:200] for run in test.runs if run.line in empty)

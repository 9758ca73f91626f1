"""Confirms a reported mismatch without FileCheck, which is slow when it fails.

A script needs only the compiler's outputs. That the test fails here is then shown by running the
one block of checks that the report names over them. Whatever this cannot show, FileCheck decides.
"""

from contextlib import suppress
from dataclasses import replace

from triage_bot.diagnosis.authoring import named_scripts
from triage_bot.filecheck.matching import Input, blocks, run_block
from triage_bot.filecheck.testfile import TestFile
from triage_bot.filecheck.translation import TooComplex
from triage_bot.records.execution import LitRun, Output
from triage_bot.records.triage import Failure
from triage_bot.repair.case import Case
from triage_bot.sandbox.runner import Runner


def quick_run(case: Case, runner: Runner) -> LitRun | None:
    """Of its outputs, only the one that the report names is marked as failed."""
    test, scripts = case.before, named_scripts(case.before)
    line = case.test.checks[0].line if case.test.checks else None
    # Otherwise it matters which of the other RUN lines fail: they may need another script.
    served = all(any(s.serves(run) for s in scripts) for run in test.runs if run.prefixes)
    if not (case.test.failure is Failure.MISMATCH and line and scripts and served):
        return None
    run = runner.lit(case.path, test.text, record="unchecked")
    if run.code in ("", "TIMEOUT", "UNSUPPORTED"):
        return run  # another run would end in the same way, and perhaps as slowly
    for index, output in enumerate(run.outputs if run.code == "PASS" else ()):
        if case.test.run_line in (output.run_line, None) and _fails_at(test, line, output):
            failed = replace(output, passed=False)
            return replace(run, outputs=(*run.outputs[:index], failed, *run.outputs[index + 1 :]))
    return None


def _fails_at(test: TestFile, line: int, output: Output) -> bool:
    given = Input.of(output, undefined=".*")  # an earlier block may have defined it
    directives = [d for d in test.directives if d.prefix in given.options.prefixes]
    with suppress(TooComplex):
        for block in blocks(directives, given):
            if block.directives and block.directives[-1].line >= line:
                failed = run_block(block, given).failed
                return bool(output.text and failed and failed.line == line)
    return False

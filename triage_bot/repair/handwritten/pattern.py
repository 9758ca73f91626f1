"""Only for repair/batch.py, until that is gone."""

from collections.abc import Sequence
from typing import Any

from triage_bot.execution import Output
from triage_bot.filecheck.testfile import TestFile


class NoRepair(Exception):
    pass


def repair_checks(test: TestFile, path: str, calls: Sequence[Any], _: Sequence[str]) -> TestFile:
    from triage_bot.repair.handwritten.edit import edit_checks

    outputs = [Output(c.line, c.arguments, c.input, c.errors, c.passed) for c in calls]
    edit = edit_checks(test, path, outputs)
    if not edit.test or edit.rewritten:
        raise NoRepair("it needs more than new names or numbers")
    return edit.test

"""Stage: reads the test's file, and its committed checks where the work tree has others."""

import contextlib
from dataclasses import replace

from triage_bot.errors import TriageError
from triage_bot.filecheck.testfile import TestFile
from triage_bot.git.command import GitError, git
from triage_bot.records.triage import Failure, FixState
from triage_bot.repair.case import Case, Context


def read(case: Case, context: Context) -> Case:
    try:
        return replace(case, before=context.checkout.read(case.path))
    except TriageError:
        if case.test.failure in (Failure.MISMATCH, Failure.UNKNOWN):
            raise
        return case.end(FixState.NOT_TRIED)  # no fix was due, so none is missed


def find_committed(case: Case, context: Context) -> Case:
    """After a second rebuild, the work tree's checks are those of the previous attempt."""
    if case.path in context.touched:
        with contextlib.suppress(GitError):  # a new test, or no repository
            blob = git("cat-file", "blob", f"HEAD:./{case.path}", cwd=context.checkout.root)
            committed = TestFile.of(blob)
            if committed != case.before and _tests_the_same(committed, case.before):
                return replace(case, committed=committed)
    return case


def _tests_the_same(committed: TestFile, now: TestFile) -> bool:
    """Whether the commands and the input are still the same, but for functions that were added."""
    return _commands(committed) == _commands(now) and all(
        _words(committed, name) == _words(now, name)
        for name in committed.functions
        if name or committed.functions.keys() == now.functions.keys()
    )


def _commands(test: TestFile) -> list[tuple[int, tuple[str, ...]]]:
    return [
        (run.line, command.argv)
        for run in test.runs
        for command in run.commands
        if command.tool != "FileCheck"
    ]


def _words(test: TestFile, function: str) -> list[list[str]]:
    return [line.text.split() for line in test.functions.get(function, ())]

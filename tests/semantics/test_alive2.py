"""Alive2 is in no package, so a stand-in plays alive-tv. Its answers follow Alive2's source
(llvm_util/compare.cpp, tools/transform.cpp); the real tool has never been run with this code."""

import subprocess
from pathlib import Path

import pytest

from tests.semantics.pairs import checks, function, results, with_checks
from triage_bot.records.execution import Cap, Execution
from triage_bot.records.triage import Behaviour, Method
from triage_bot.semantics.check import Options

SUMMARY = "\nSummary:\n  {} correct transformations\n  {} incorrect transformations\n  {} failed-to-prove transformations\n  0 Alive2 errors\n"
CORRECT = "Transformation seems to be correct!\n" + SUMMARY.format(1, 0, 0)
TIMEOUT = "ERROR: Timeout\n" + SUMMARY.format(0, 0, 1)
INCORRECT = """Transformation doesn't verify!

ERROR: Value mismatch

Example:
i32 %x = #xfffffff5 (4294967285, -11)

Source:
i32 %r = #x00000000 (0)

Target:
i32 %r = #x00000003 (3)
Source value: #x00000000 (0)
Target value: #x00000003 (3)
""" + SUMMARY.format(0, 1, 0)

SOURCE = function("i32 @f(i32 %x)", "%r = mul i32 %x, 2; ret i32 %r")
OUTPUT = 'target triple = "x86_64"\n' + SOURCE.replace("mul i32 %x, 2", "shl i32 %x, 1")
OLD = checks("@f(", "[[R:%.*]] = add i32 [[X:%.*]], [[X]]", "ret i32 [[R]]")


class StandInAliveTv:
    """An executor that gives these answers in turn."""

    def __init__(self, *answers, stopped=None):
        self.answers, self.stopped, self.commands = list(answers), stopped, []

    map = map

    def run(self, commands):
        self.commands += commands
        return [
            Execution(c, 0, self.answers.pop(0).encode(), stopped=self.stopped) for c in commands
        ]


def result(executor, source=SOURCE, output=OUTPUT):
    before, after = (with_checks(source, lines) for lines in (OLD, checks("@f(", "shl")))
    return results(before, after, output, None, executor, Options(alive_tv=Path("/alive-tv")))["f"]


def test_a_proof_upgrades_tested():
    found = result(StandInAliveTv(CORRECT))
    assert (found.status, found.by) == (Behaviour.PROVED, Method.ALIVE2)


@pytest.mark.parametrize(
    "executor",
    [
        StandInAliveTv(TIMEOUT),
        StandInAliveTv(""),
        StandInAliveTv(CORRECT, stopped=Cap.TIME),
        StandInAliveTv("WARNING: Source function is always UB.\n" + CORRECT),
    ],
    ids=["time-out", "crash", "stopped", "always undefined"],
)
def test_the_interpreters_result_stands(executor):
    found = result(executor)
    assert (found.status, found.by) == (Behaviour.TESTED, Method.INTERPRETER)


def test_a_refutation_counts_when_the_old_code_is_not_refuted(llvm_bin):
    executor = StandInAliveTv(INCORRECT, CORRECT)
    found = result(executor)
    example = found.counterexample
    assert (found.status, found.by) == (Behaviour.WRONG, Method.ALIVE2)
    assert (example.arguments, example.expected, example.actual) == (("i32 -11",), "0", "3")
    # What it is given, the old code rebuilt from check lines included, is valid IR for one target.
    files = [data for command in executor.commands for data in command.files.values()]
    read = [subprocess.check_output([llvm_bin / "opt", "-S"], input=data) for data in files]
    assert all(b'target triple = "x86_64"' in text for text in read)
    assert b"add i32 %x, %x" in read[-1]


@pytest.mark.parametrize(("old", "flags"), [(INCORRECT, (True, False)), (TIMEOUT, (False, True))])
def test_a_refutation_is_never_dropped(old, flags):
    found = result(StandInAliveTv(INCORRECT, old))
    assert (found.status, found.old_code_too, found.old_code_unknown) == ("wrong", *flags)


def test_a_bounded_proof_of_a_loop_is_no_proof():
    loop = function(
        "i32 @f(i32 %x)", "br label %l; l: br i1 false, label %l, label %e; e: ret i32 %x"
    )
    output = function("i32 @f(i32 %x)", "ret i32 %x")
    assert result(StandInAliveTv(CORRECT), loop, output).status is Behaviour.TESTED

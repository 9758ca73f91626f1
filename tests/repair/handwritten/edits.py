"""Checks and outputs on one line each, with `|` between their lines."""

import subprocess

from triage_bot.filecheck.guard import objections
from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.execution import Output
from triage_bot.repair.handwritten.edit import edit_checks

RUN = "; RUN: tool | FileCheck %s\n"


def checks(text):
    return "".join(f"; CHECK{line}\n" for line in text.split("|"))


def output(text, *flags, line=1, passed=False):
    return Output(line, ("/src/t.ll", *flags), text.replace("|", "\n") + "\n", passed=passed)


def edit(text, *outputs, base=()):
    """Whatever is offered must get past the guard."""
    found = edit_checks(TestFile(text), "t.ll", outputs, base)
    assert not found.test or objections(TestFile(text), found.test, outputs) == []
    return found


def filecheck(llvm_bin, folder, text, given):
    (folder / "t.ll").write_text(text)
    command = [llvm_bin / "FileCheck", folder / "t.ll", *given.arguments[1:]]
    return subprocess.run(command, input=given.text, text=True, capture_output=True).returncode == 0

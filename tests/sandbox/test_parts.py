"""RUN lines side by side: which may, and that lit's answer stays the same."""

from dataclasses import replace

import pytest

from triage_bot.filecheck.testfile import TestFile
from triage_bot.sandbox.parts import parts_of
from triage_bot.sandbox.runner import RunOptions, open_runner

PATH = "llvm/test/New/a.ll"
PLAIN = "llc < %s | FileCheck %s"


def text_of(*runs):
    return "".join(f"; RUN: {run}\n" for run in runs) + "; CHECK: one\n"


@pytest.mark.parametrize(
    ("runs", "parts"),
    [
        ([PLAIN, "not opt %s 2>&1 | FileCheck %s", "%if a %{ llc %s -o - | %ptxas-verify %}"], [(1,), (2,), (3,)]),
        (["llc %s -o %t1", PLAIN, "FileCheck %s < %t1", "llc %s -o %t2"], [(1, 3), (2,), (4,)]),
        (["llc %s -o /dev/null 2>/dev/null", "sed '/a/d' %S/a"], [(1,), (2,)]),
        (["llc %s -o %t.a", "llc %s -o %t.b", "diff %t.a %t.b"], [(1, 2, 3)]),
        (["%clang_cc1 -o %t.h.pch %s", "%clang_cc1 -include %t.h %s"], [(1, 2)]),
        *(([other, PLAIN], []) for other in ("cd %S", "export A=1", "A=1", "A=1 && llc", "llc &", "cat %T/a", "cat %t*", "cat Output/a", "%{mine} %s", "llc %mine", "%python a.py", "llc -o /tmp/a", "llc >'/tmp/a'", "llc --out=/tmp/a", "llc > %S/Inputs/a")),
    ],
)  # fmt: skip
def test_only_lines_that_name_no_common_file_are_apart(runs, parts):
    assert [part.lines for part in parts_of(TestFile(text_of(*runs)))] == parts


def test_the_result_is_that_of_one_run(project):
    checked = "echo one | FileCheck %s"
    tests = [
        (checked, "echo two > %t", "%if absent %{ echo %}", "FileCheck %s < %t", "echo said"),
        (checked, "not echo", checked),
        # Each of these second lines passes alone, and fails after the first.
        ("echo one > unnamed", "not cat unnamed"),
        ("opt %s -o %t.a -pass-remarks-output=../left", "not cat ../left"),
        ("echo one | sed w/tmp/left", "not cat '/tmp/left'"),
        ("echo two | sed w%s", "not grep ^two %s"),
        (f"{checked}\n; XFAIL: *", "not echo"),
        (f"{checked}\n; END.", "not echo"),
    ]

    def runs(jobs):
        with open_runner(project.checkout, project.build, RunOptions(jobs)) as runner:
            first = [runner.lit(PATH, text_of(*tests[0]), mode) for mode in ("on failure", None)]
            found = first + [runner.lit(PATH, text_of(*test)) for test in tests[1:]]
        return [replace(run, output=sorted(run.output.split("\n"))) for run in found]

    apart = runs(2)
    assert apart == runs(1)
    assert [run.code for run in apart] == ["PASS", *["FAIL"] * 6, "XFAIL", "PASS"]


def test_lines_run_at_the_same_time_and_share_one_time_limit(project, tmp_path):
    # A STAND-IN for llc, which waits until it has been started for both RUN lines.
    (llc := project.build / "bin/llc").unlink()
    llc.write_text(
        f"#!/bin/sh\ncd {tmp_path}; touch $1; until [ -e $2 ]; do sleep 0.02; done; sleep $3"
    )
    llc.chmod(0o755)
    options = RunOptions(2, sandboxed=False, test_seconds=60)
    with open_runner(project.checkout, project.build, options) as runner:
        assert runner.lit(PATH, text_of("llc a b 0", "llc b a 0")).passed
        hasty = replace(runner, options=replace(options, test_seconds=0.5))
        assert hasty.lit(PATH, text_of("llc a b 0.3", "llc b a 0.3")).code == "TIMEOUT"

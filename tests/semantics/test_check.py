"""Which functions and RUN lines are checked, and what the reader is told."""

import json
import os
import select
import shlex
import subprocess
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from operator import methodcaller

import psutil
import pytest

from demo import miscompile
from tests.semantics.pairs import HEADER, RUN, checks, function, results, with_checks
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.semantics import Semantic
from triage_bot.records.change import Change
from triage_bot.records.execution import Command, Output
from triage_bot.records.triage import Behaviour, Verdict
from triage_bot.render.sentences import sentences
from triage_bot.render.sentences.semantics import to_model
from triage_bot.repair.compare import judge_together
from triage_bot.review.comparison import Comparison
from triage_bot.semantics.backends.ir import check_ir
from triage_bot.semantics.candidate import Resources
from triage_bot.semantics.changed import jobs_of
from triage_bot.semantics.check import Options, check_behaviour
from triage_bot.semantics.interpreter.library import is_library_function
from triage_bot.semantics.processes import Processes
from triage_bot.semantics.result import Checked, Result, unchecked, wrong_findings

SOURCE = function("i32 @f(i32 %x)", "%r = sdiv i32 %x, 2; ret i32 %r")
WRONG = function("i32 @f(i32 %x)", "%r = ashr i32 %x, 1; ret i32 %r")
LINES = checks("@f(", "[[R:%.*]] = ashr i32 [[X:%.*]], 1", "ret i32 [[R]]")
NOTHING = TestFile("")


def test_real_output_serves_checks_that_say_little():
    before, after = (with_checks(SOURCE, f"; CHECK: {op}\n", header="") for op in ("sdiv", "ashr"))
    assert results(before, after)["f"].status is Behaviour.UNCHECKED
    assert results(before, after, WRONG)["f"].old_code_unknown
    blamed = results(before, after, WRONG, SOURCE)["f"]
    assert (blamed.status, blamed.old_code_too, blamed.old_code_unknown) == ("wrong", False, False)
    assert results(before, after, WRONG, WRONG)["f"].old_code_too


def test_only_changed_functions_are_listed():
    other = function("i32 @g()", "ret i32 1").replace("{\n", "{\n" + checks("@g(", "ret i32 2"))
    before, after = (
        with_checks(other + SOURCE, lines) for lines in (checks("@f(", "ret i32 0"), LINES)
    )
    assert list(results(before, after)) == ["f"]
    assert list(results(NOTHING, after)) == ["g", "f"]
    assert results(after, after) == {}


def test_outputs_may_be_numbered_by_the_file_before_the_edit():
    runs = RUN + RUN.replace("FileCheck %s", "FileCheck %s --check-prefixes=CHECK,B")
    before, after = with_checks(SOURCE, "", runs, header=""), with_checks(SOURCE, LINES, runs)
    outputs = (Output(1, ("%s",), SOURCE), Output(2, ("%s", "--check-prefixes=CHECK,B"), WRONG))
    found = check_behaviour([Change("t.ll", before, after, outputs)], None)["t.ll"]
    assert [(c.run_line, c.result.status) for c in found] == [(2, "proved"), (3, "wrong")]


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("opt -S -passes=asan %s", Semantic.PASS),
        ("opt -S -passes='function(instcombine),tsan' %s", Semantic.PASS),
        ("opt -S -amdgpu-lower-kernel-arguments %s", Semantic.PASS),
        ("opt -S -passes=instcombine -force-attribute=f:noreturn %s", Semantic.OPTION),
        ("opt -passes='print<scalar-evolution>' -disable-output %s 2>&1", Semantic.NO_CODE),
        ("llc -stop-after=finalize-isel %s -o -", Semantic.NO_CODE),
        ("sed -e s/sdiv/udiv/ %s | opt -S -passes=instcombine", None),
        ("sed s/s.iv/udiv/ %s | opt -S -passes=instcombine", Semantic.PIPELINE),
        ("opt -S -passes=instcombine %S/Inputs/other.ll", Semantic.PIPELINE),
        ("opt -S -passes=instcombine %s | grep -v sub", Semantic.PIPELINE),
        ("%clang_cc1 -emit-llvm -o - %s", Semantic.NO_OLD_CODE),
        ("mlir-opt %s", Semantic.TOOL),
        ("opt -S -passes='loop-mssa(licm<allowspeculation>),instcombine<no-verify-fixpoint>' < %s", None),
        ("llvm-as < %s | opt -O2 -S", None),
        ("opt -S -loop-reduce %s", None),
    ],
)  # fmt: skip
def test_run_lines(command, why):
    test = with_checks(SOURCE, LINES, f"; RUN: {command} | FileCheck %s\n")
    found = results(NOTHING, test, WRONG)["f"]
    assert (found.status, found.finding and found.finding.kind) == (
        "unchecked" if why else "wrong",
        why,
    )


def test_an_interprocedural_pass_may_change_an_internal_function():
    run = RUN.replace("instcombine", "ipsccp")
    internal = SOURCE.replace("define", "define internal")
    assert (
        results(NOTHING, with_checks(internal, LINES, run))["f"].finding.kind is Semantic.INTERNAL
    )
    assert results(NOTHING, with_checks(internal, LINES))["f"].status is Behaviour.WRONG


def test_the_inliner_is_held_to_the_callees_body():
    source = SOURCE.replace("@f", "@half") + function(
        "i32 @f(i32 %x)", "%r = call i32 @half(i32 %x); ret i32 %r"
    )
    run = RUN.replace("instcombine", "inline")
    right = LINES.replace("ashr", "sdiv").replace(", 1", ", 2")
    assert results(NOTHING, with_checks(source, LINES, run))["f"].status is Behaviour.WRONG
    assert results(NOTHING, with_checks(source, right, run))["f"].status is Behaviour.TESTED


def test_the_old_code_renamed_is_proved_only_where_nothing_can_run():
    def status(run):
        change = Change("t.ll", NOTHING, with_checks(SOURCE, LINES, run))
        renamed = Comparison(change, Verdict.MECHANICAL, renamed=frozenset({(2, "f")}))
        [checked] = judge_together([renamed], check_behaviour([change], None))[1]["t.ll"]
        return checked.result.status, checked.result.by

    assert status(RUN.replace("instcombine", "asan")) == ("proved", "renaming")
    assert status(RUN) == ("wrong", "interpreter")


def test_processes_change_no_result_and_import_nothing_from_the_checkout(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit('imported from the checkout')")
    monkeypatch.chdir(tmp_path)

    def many(name):
        bodies = (
            function(f"i2 @f{n}(i2 %x)", f"ret i2 {n % 2}").replace(
                "{\n", "{\n" + checks(f"@f{n}(", "ret i2 0")
            )
            for n in range(41)
        )
        return Change(name, NOTHING, TestFile(HEADER + RUN + "".join(bodies)))

    alone, together = (check_behaviour(map(many, "ab"), None, Options(jobs=n)) for n in (1, 2))
    assert alone == together
    assert sum(checked.result.status is Behaviour.WRONG for checked in together["b"]) == 20


def test_what_is_left_when_time_is_up_is_unchecked():
    found = results(NOTHING, with_checks(SOURCE, LINES), options=Options(seconds=0))
    assert found["f"].finding.kind is Semantic.OUT_OF_TIME


def test_the_words():
    found = check_behaviour([Change("t.ll", NOTHING, with_checks(SOURCE, LINES))], None)["t.ll"]
    assert sentences(wrong_findings(found)) == (
        "`@f(i32 -1)`: the IR gives `i32 0`, the new code gives `i32 -1`",
    )
    reasons = [kind for kind in Semantic if not kind.name.startswith("WRONG")]
    worded = to_model([Checked("f", 1, None, unchecked(kind, "x")) for kind in reasons])
    assert len({each.reason for each in worded.functions}) == len(reasons)


@pytest.mark.parametrize(
    ("statuses", "whole"),
    [
        ("", "unchecked"),
        ("proved", "proved"),
        ("proved tested", "tested"),
        ("proved unchecked", "partial"),
        ("unchecked wrong proved", "wrong"),
    ],
)
def test_a_whole_tests_status(statuses, whole):
    functions = [Checked("f", 1, None, Result(Behaviour(word))) for word in statuses.split()]
    assert to_model(functions).status == whole


def test_the_command_shows_a_counterexample_again(project, triage_bot):
    path = "llvm/test/CodeGen/NVPTX/half.ll"
    test = with_checks(SOURCE, LINES)
    (project.checkout / path).write_text(test.text)
    [checked] = check_behaviour([Change(path, NOTHING, test)], None, Options(committed=True))[path]
    _, *arguments = shlex.split(checked.result.counterexample.command)
    again = triage_bot(*arguments, cwd=project.checkout / "llvm")
    assert again.returncode == 1
    assert sentences(wrong_findings([checked]))[0] in again.stdout
    # The real opt gets it right.
    real = triage_bot(*arguments, "--build", project.build, cwd=project.checkout)
    assert (real.returncode, real.stdout) == (0, "@f, RUN line 2: proved (input)\n")
    missing = triage_bot("check", path, "--function=g", cwd=project.checkout)
    assert (missing.returncode, missing.stderr) == (
        2,
        "triage-bot: half.ll defines no function g\n",
    )


def test_library_names():
    assert all(
        map(
            is_library_function,
            ["strlen", "sqrtf", "fputs_unlocked", "_Znwm", "__memcpy_chk", "malloc"],
        )
    )
    assert not any(map(is_library_function, ["use", "foo", "_Z3fooi", "get", "sink", "callee"]))


KNOWN_BUGS = {
    "pr142518.ll": ["pr142518"],
    "unordered-fcmp-select.ll": ["pr141017"],
    "minmax-fp.ll": ["fneg_fmin", "maxnum_oge_fmf_on_select"],
    "simplify-demanded-fpclass.ll": ["ret_nofpclass_nonegatives_copysign"],
    "fabs.ll": ["select_fcmp_ole_zero_no_nnan"],
    "bit_ceil.ll": ["bit_ceil_plus_nsw"],
    "sign-test-and-or.ll": ["test9_logical_samesign"],
    "and-fcmp.ll": ["clang_builtin_isnormal_inf_check_fabs_nnan_logical_select"],
    "fneg.ll": ["test_fneg_ninf_mul_with_anyzero"],
    "fpcast.ll": ["test3_fabs_ninf"],
    "select.ll": ["select_freeze_constant_expression_vector_gep"],
}


@pytest.mark.parametrize("name", KNOWN_BUGS)
def test_miscompiles_of_llvm_20(llvm_project, name):
    """LLVM 21's tests, with the opt of 20.1.0."""
    if not (opt := os.environ.get("LLVM_20_OPT")):
        pytest.skip("set LLVM_20_OPT to the opt of LLVM 20.1.0")
    test = TestFile((llvm_project / "llvm/test/Transforms/InstCombine" / name).read_text())
    command = [opt, "-S", "-passes=instcombine<no-verify-fixpoint>"]
    output = subprocess.check_output(command, input=test.text, text=True)
    job = next(jobs_of(Change(name, test, test), everything=True))
    job = replace(job, output=output, functions=KNOWN_BUGS[name])
    (found,) = check_ir([job], Resources())
    for wrong in KNOWN_BUGS[name]:
        assert (found[wrong].status, found[wrong].old_code_too) == ("wrong", False)


def test_a_miscompile_stays_out_of_the_patch(project, triage_bot):
    path = miscompile.add_to(project)
    (project.checkout / "build").symlink_to(project.build)
    done = triage_bot(
        "fix", path, "--build", "build", "--format=json", "--patch", "../p", cwd=project.checkout
    )
    fix = json.loads(done.stdout)["tests"][0]["fix"]
    assert (fix["state"], fix["review"], fix["command"]) == ("verified", "suspicious", None)
    assert not (project.checkout / "../p").read_text()
    example = fix["semantics"]["functions"][0]["counterexample"]
    assert (example["arguments"], example["expected"], example["actual"]) == (
        ["i32 -1"],
        "i32 7",
        "i32 15",
    )
    again = triage_bot(*shlex.split(example["command"])[1:], cwd=project.checkout / "llvm/test")
    assert again.returncode == 1
    assert "`@low_bits(i32 -1)`: the IR gives `i32 7`" in again.stdout


def test_a_process_runs_its_commands_in_the_callers_sandbox(lab):
    with closing(Processes()) as processes:
        (done,) = processes.call(methodcaller("run", [Command(("pwd",))]), lab.executor)
        assert [done] == lab.executor.run([done.command])
        with pytest.raises(AttributeError):
            processes.call(methodcaller("run", []), None)


def test_closing_ends_the_processes():
    processes, others = Processes(), set(psutil.Process().children())
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(processes.call, partial(select.select, [], [], []), None)
        while not set(psutil.Process().children()) - others:
            time.sleep(0.01)
        processes.close()
        assert isinstance(waiting.exception(), CancelledError)
    assert not set(psutil.Process().children()) - others


def test_the_loop_vectorizer_may_put_nsz_on_a_fast_reductions_start():
    signature = "float @f(i1 %c, float %x)"
    source = function(
        signature,
        "%a = fadd fast float %x, 1.0; %r = select i1 %c, float %a, float 0.0; ret float %r",
    )
    output = source.replace("select", "select nsz")

    def status(name):
        return results(
            NOTHING, with_checks(source, checks("@f("), RUN.replace("instcombine", name)), output
        )["f"].status

    assert (status("loop-vectorize"), status("instcombine")) == ("tested", "wrong")

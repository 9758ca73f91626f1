"""A fix is taken from the store while all that it came from is unchanged, and no longer."""

from contextlib import nullcontext
from dataclasses import replace
from random import Random
from types import SimpleNamespace

import pytest

from demo.project import make_build
from triage_bot import pipeline
from triage_bot.filecheck.accepting import read_rewrite
from triage_bot.git.checkout import Checkout
from triage_bot.repair import verify
from triage_bot.repair.case import Context, Options
from triage_bot.sandbox.runner import RunOptions, open_runner
from triage_bot.store import Store

TEST = """\
; RUN: opt < %s -passes=instcombine -S | FileCheck %s
define i2 @f(i2 %x) {
; CHECK-LABEL: @f(
; CHECK-NEXT: %old = shl i2 %x, 1
; CHECK-NEXT: ret i2 %old
  %y = mul i2 %x, 2
  ret i2 %y
}
"""


def append(file, text="# changed\n"):
    file.parent.mkdir(exist_ok=True)
    file.write_text((file.read_text() if file.exists() else "") + text)


@pytest.mark.parametrize("sandboxed", [True, False])
def test_the_same_result_for_less_work_until_an_input_changes(suite, llvm_bin, tmp_path, monkeypatch, sandboxed):  # fmt: skip
    project, base = suite.project, tmp_path / "base"
    make_build(base, project.checkout, llvm_bin)
    store, verified, judged = Store(tmp_path / "store", private=True), [], []
    state = SimpleNamespace(options=Options(store=store), base=None, path="llvm/test/T/a.ll")
    real_verify, real_judged = verify.verify, pipeline._judged
    monkeypatch.setattr(verify, "verify", lambda *a: verified.append(1) or real_verify(*a))
    monkeypatch.setattr(pipeline, "_judged", lambda *a: judged.append(1) or real_judged(*a))

    def opt(edit, build=None):
        suite.tool("opt", f'{llvm_bin}/opt "$@" | sed "{edit}"', build)

    def fix(runner, options):
        """Also how often lit verified an edit, and how often the verdicts were worked out."""
        verified.clear(), judged.clear()
        base = state.base and runner.with_build(state.base)
        context = Context(Checkout(project.checkout), options, runner, base=base)
        repairer = SimpleNamespace(open=lambda _: nullcontext(context))
        triage = pipeline.run_and_resolve([state.path], repairer, ())
        assert triage.tests[0].fix.state == "verified"
        return triage, len(verified), len(judged)

    def option(**fields):
        state.options = replace(state.options, **fields)

    suite.write("a.ll", TEST)
    suite.write_stale("b.ll")
    opt("s/%y/%old/", base)
    changes = [
        lambda: append(suite.folder / "a.ll", "; a comment\n"),
        lambda: (suite.folder / "a.ll").chmod(0o755),
        lambda: opt("s/%y/%z/"),
        lambda: suite.tool("FileCheck", f'exec {llvm_bin}/FileCheck "$@"'),
        lambda: append(suite.utils / "update_test_checks.py"),
        lambda: append(suite.utils / "UpdateTestChecks/common.py"),
        lambda: append(suite.folder / "lit.local.cfg"),
        lambda: option(accepted=(read_rewrite("a=b"),)),
        lambda: monkeypatch.setattr("triage_bot.store._OUR_CODE", "another version"),
        lambda: setattr(state, "base", base),
    ]
    Random(0).shuffle(changes)
    changes.append(lambda: opt("s/%y/%old/;s/ModuleID/Module/", base))
    with open_runner(project.checkout, project.build, RunOptions(1, sandboxed)) as runner:
        for change in [lambda: None, *changes[: None if sandboxed else 1]]:
            change()
            new, *work = fix(runner, state.options)
            assert work[0] == 1
            assert fix(runner, state.options) == (new, 0, 0)
        assert fix(runner, replace(state.options, store=None)) == (new, 1, 1)
        assert fix(runner, replace(state.options, store=replace(store, fresh=True))) == (new, 1, 1)
        assert fix(runner, replace(state.options, store=replace(store, private=False)))[1] == 1
        # The edit and the behaviour check are reused beside a new test, and judged anew.
        state.path = "llvm/test/T"
        beside, verifying, _ = fix(runner, replace(state.options, store=None))
        assert fix(runner, state.options) == (beside, verifying - 1, 1)
    with open_runner(project.checkout, project.build, RunOptions(2, sandboxed)) as runner:
        assert fix(runner, state.options) == (beside, 0, 0)


def test_a_rebuild_keeps_a_fix_unless_fresh_and_the_sandbox_cannot_reach_it(suite, tmp_path):
    cache = suite.project.checkout / "cache"  # where the sandbox can at least see it
    env = {"XDG_CACHE_HOME": str(cache)}
    suite.write("a.ll", "; RUN: llc %s | FileCheck %s\n; CHECK: add r1, 1\n")
    suite.tool("llc", "echo add r1, 2")
    first = suite.json("fix", "llvm/test/T", env=env)
    # A STAND-IN that prints the same, but fails the patched test, so a new lit run would show.
    suite.tool("llc", f"rm -rf {cache} 2>/dev/null; ! grep -q 'r1, 2' $1 && echo add r1, 2")
    assert suite.json("fix", env=env) == first
    assert suite.json("fix", "--fresh", env=env)["a.ll"]["fix"]["state"] == "still-fails"

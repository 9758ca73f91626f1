"""Edit the compiler, rebuild, `fix` again."""

import json
import os
import subprocess
from functools import partial

import pytest

from tests.cli.in_process import output_of
from tests.repair.test_regenerate import BODY, HEADER, RUN
from triage_bot.errors import TriageError
from triage_bot.worktree.naming import in_checkout
from triage_bot.worktree.staleness import newer_source


def test_fix_on_one_test_keeps_the_others_and_show_knows_what_is_applied(suite):
    bot = partial(output_of, suite.project.checkout)
    suite.write_stale("a.ll", "b.ll", "c.ll")
    suite.command("fix", "llvm/test", "--no-semantics")
    bot("apply", "--only", "b.ll", "--include-suspicious")
    assert "Applied." in bot("show", "b.ll")
    shown = bot("show")
    assert "(1 applied)" in shown and "apply --undo" in shown
    assert f"Build: {suite.project.build}" in shown
    suite.edit("a.ll", "r1, 1", "r1, 2")
    done = suite.command("fix", "LLVM", "::", "T/a.ll")
    assert f"Build: {suite.project.build}" in done.stdout
    last = json.loads(bot("show", "--format=json"))
    names = [test["name"] for test in last["tests"]]
    assert [name[-4:] for name in names] == ["b.ll", "c.ll"]
    assert sorted(name for cause in last["causes"] for name in cause["tests"]) == names
    assert last["totals"] == {"passed": 1, "skipped": 0, "failed": 2}
    suite.edit("c.ll", "r1, 1", "r1, 3")  # so its fix no longer applies
    suite.command("fix", "a.ll")
    assert [test["name"] for test in json.loads(bot("show", "--format=json"))["tests"]] == names[:1]


def test_a_test_goes_by_lits_name_or_an_end_of_its_path(suite):
    (suite.folder / "U").mkdir()
    suite.write_stale("a.ll", "b.ll", "U/b.ll")

    def found(name):
        return in_checkout(name, suite.project.checkout, suite.project.build)

    for name in ("a.ll", "T/a.ll", "LLVM :: T/a.ll", "FAIL: LLVM :: T/a.ll (3 of 40)"):
        assert found(name) == "llvm/test/T/a.ll"
    assert found("U/b.ll") == found("U") + "/b.ll"
    with pytest.raises(TriageError, match=r"could be llvm/test/T/U/b\.ll, llvm/test/T/b\.ll"):
        found("b.ll")


def test_a_build_that_is_older_than_the_sources_is_named(suite):
    suite.write("a.ll", "; RUN: true\n")
    (source := suite.project.checkout / "llvm/lib/Target/ISel.cpp").parent.mkdir(parents=True)
    source.touch()
    assert "older than llvm/lib/Target/ISel.cpp" in suite.command("fix", "a.ll").stderr
    os.utime(source, (1, 1))
    assert newer_source(suite.project.checkout, suite.project.build, ["llvm/test"], ()) is None


def test_the_committed_names_come_back_with_the_committed_code(suite, llvm_project, llvm_bin):
    suite.use_real_scripts(llvm_project)
    run = "; RUN: opt -S -passes=verify < %s | FileCheck %s\n"
    body = "define i32 @f(i32 %x) {\n  %a = add i32 %x, 1\n  %b = mul i32 %a, 3\n  ret i32 %b\n}\n"
    suite.write("a.ll", run + body)
    suite.generate("a.ll", "update_test_checks.py")
    suite.edit("a.ll", "[[A", "[[SUM")
    suite.commit()
    options = ("fix", "a.ll", "--apply", "--include-suspicious", "--no-semantics")
    suite.tool("opt", f"{llvm_bin}/opt \"$@\" | sed '/ = add /d; s/%a, 3/%x, 3/'")
    suite.json(*options)
    assert "SUM" not in suite.read("a.ll")
    suite.tool("opt", f'{llvm_bin}/opt "$@"')
    suite.json(*options)
    assert suite.project.git("status", "--porcelain") == ""


def test_an_applied_hand_edit_is_taken_back_but_not_the_authors_own(suite):
    for name in ("ours.ll", "theirs.ll"):
        suite.write(name, "; RUN: say | FileCheck %s\n; CHECK:   add r1, 1\n; CHECK-NEXT: ret\n")
    suite.commit()
    options = ("fix", "llvm/test", "--apply", "--include-suspicious", "--no-semantics")
    suite.tool("say", "printf 'add r1, 1\\nnop\\nret\\n'")
    suite.json(*options)
    suite.edit("theirs.ll", "add r1", "add {{r1}}")
    suite.tool("say", "printf 'add r1, 1\\nret\\n'")
    suite.json(*options)
    assert suite.project.git("status", "--porcelain") == " M llvm/test/T/theirs.ll\n"
    assert "{{r1}}" in suite.read("theirs.ll")


def test_a_feature_that_llc_ignores_gets_no_regeneration(scripted):
    scripted.write("a.ll", HEADER + RUN + RUN.replace("llc ", "llc -mattr=+gone ") + BODY)
    scripted.generate("a.ll")
    scripted.edit("a.ll", "add.s32", "mad.s32")
    test = scripted.json("fix", "a.ll")["a.ll"]
    assert (test["failure"], test["run_line"]) == ("tool-error", 3)
    assert test["message"].startswith("'+gone' is not a recognized feature")
    # lit's own log ends at the first RUN line, which has no such feature.
    replayed = scripted.replay(scripted.project.lit("-v").stdout)["a.ll"]
    assert "'+gone' is not a recognized feature" in replayed["fix"]["reasons"][0]
    for each in (test, replayed):
        assert (each["fix"]["diff"], each["fix"]["command"]) == (None, None)


def test_the_command_shows_the_failure_again(suite):
    check = "; RUN: FileCheck %s < {}\n; CHECK: add\n"
    suite.write("file.ll", "; RUN: echo made > %t\n; RUN: true\n" + check.format("%t"))
    folder = "; RUN: rm -rf %t; mkdir %t\n; RUN: cd %t\n; RUN: echo made > a\n"
    suite.write("folder.ll", folder + check.format("a"))
    suite.write("hangs.ll", "; RUN: sleep 30\n")
    tests = suite.json("fix", "llvm/test", "--timeout=3")
    (suite.project.checkout / "build").symlink_to(suite.project.build)
    hangs = tests.pop("hangs.ll")["reproduce"]
    assert hangs == "timeout 3 build/bin/llvm-lit -v llvm/test/T/hangs.ll"
    for test in tests.values():
        command = ["bash", "-c", f"PATH={suite.project.build}/bin:$PATH; {test['reproduce']}"]
        done = subprocess.run(command, cwd=suite.project.checkout, capture_output=True, text=True)
        assert "scanning from here\nmade" in done.stderr

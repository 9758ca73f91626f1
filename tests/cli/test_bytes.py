"""Tests that are not UTF-8, which lit and FileCheck run like any other."""

import json
import os

from demo.project import add_generated_test

LATIN_1 = b"; caf\xe9\n"
HAND_WRITTEN = b"""; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s
; caf\xe9
; CHECK: add.s32 %r7, %r1, 1;
define i32 @f(i32 %a) {
  %b = add i32 %a, 1
  ret i32 %b
}
"""


def test_a_fix_keeps_the_bytes_of_a_test_and_of_its_name(triage_bot, project, tmp_path):
    file = project.checkout / os.fsdecode(b"llvm/test/caf\xe9.ll")
    file.write_bytes(HAND_WRITTEN)
    options = "--build", project.build, "--no-semantics", "--output-dir", tmp_path / "out"
    done = triage_bot("fix", file, *options, cwd=project.checkout)
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "out/triage.json").read_text())["complete"]
    for name in ("comment.md", "report.html"):
        assert "caf" in (tmp_path / "out" / name).read_text()
    project.git("apply", "--check", str(tmp_path / "out/fixes.patch"))
    assert triage_bot("apply", cwd=project.checkout).returncode == 0
    assert file.read_bytes() == HAND_WRITTEN.replace(b"%r7", b"%r2")
    assert triage_bot("apply", "--undo", cwd=project.checkout).returncode == 0
    assert file.read_bytes() == HAND_WRITTEN


def test_an_update_script_gets_past_them(triage_bot, project, llvm_project):
    add_generated_test(project, llvm_project)
    [file] = project.checkout.glob("**/generated.ll")
    stale = file.read_bytes() + LATIN_1
    file.write_bytes(stale)
    triage_bot("fix", file, "--build", project.build, "--apply", cwd=project.checkout)
    assert file.read_bytes() == stale.replace(b"%rd<1", b"%rd<")

"""`make demo`: lit fails, triage-bot proves a fix, and a webhook leads to a comment."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from demo import webhook
from demo.project import Project, find_llvm, make_project

_GENERATED = "llvm/test/CodeGen/NVPTX/generated.ll"
_INPUT = """; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_70 | FileCheck %s

define i64 @twice(i64 %a, i64 %b) {
  %sum = add i64 %a, %b
  ret i64 %sum
}
"""


def step(text: str) -> None:
    click.secho(f"\n==> {text}", bold=True, fg="blue")


def add_generated_test(project: Project, llvm_project: Path) -> None:
    """A test whose checks LLVM's own script wrote, and which then went stale."""
    utils = project.checkout / "llvm/utils"
    utils.mkdir()
    source = llvm_project.resolve() / "llvm/utils"
    subprocess.run(
        ["cp", "-R", source / "UpdateTestChecks", *source.glob("update_*.py"), utils], check=True
    )
    test = project.checkout / _GENERATED
    test.write_text(_INPUT)
    script = [sys.executable, "-B", utils / "update_llc_test_checks.py"]
    subprocess.run([*script, "--llc-binary", project.build / "bin/llc", test], check=True)
    test.write_text(test.read_text().replace("%rd<", "%rd<1"))
    project.git("add", "-A")
    project.git("commit", "-qm", "Add a test with generated checks")


def replay(project: Project, folder: Path) -> None:
    step("lit runs a small suite whose NVPTX register counts are stale")
    run = project.lit("-v")
    log, patch = folder / "lit.log", folder / "fixes.patch"
    log.write_text(run.stdout)
    print(run.stdout[run.stdout.rindex("Failed Tests") :], end="")
    for options in ([], ["--build", "../build", "--patch", "../fixes.patch"]):
        arguments = ["replay", "../lit.log", *options]
        step(f"triage-bot {shlex.join(arguments)}")
        sys.stdout.flush()
        command = [sys.executable, "-m", "triage_bot", *arguments]
        if subprocess.run(command, cwd=project.checkout).returncode:
            sys.exit(1)
    step("git apply ../fixes.patch, and lit again")
    print(patch.read_text())
    project.git("apply", str(patch))
    run = project.lit("-s")
    print(run.stdout[run.stdout.rindex("Total Discovered") :], end="")
    if run.returncode:
        sys.exit("the patched suite still fails")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="triage-bot-demo-") as scratch:
        folder = Path(scratch, "replay")
        project = make_project(folder, find_llvm())
        if llvm_project := os.environ.get("LLVM_PROJECT_DIR"):
            add_generated_test(project, Path(llvm_project))
        replay(project, folder)
        step("The same failure as a pull request, against a fake GitHub on loopback")
        webhook.main(make_project(Path(scratch, "service"), find_llvm()))


main()

"""`make demo`: lit fails, triage-bot proves a fix, and a webhook leads to a comment."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from demo import webhook
from demo.project import Project, add_generated_test, find_llvm, make_project


def step(text: str) -> None:
    click.secho(f"\n==> {text}", bold=True, fg="blue")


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

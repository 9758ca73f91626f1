"""`make demo`: triage-bot proves a fix, stops a wrong one, and turns a webhook into a comment."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from demo import miscompile, webhook
from demo.project import Project, add_generated_test, find_llvm, make_project


def step(text: str) -> None:
    click.secho(f"\n==> {text}", bold=True, fg="blue")


def triage_bot(project: Project, arguments: list[str]) -> None:
    sys.stdout.flush()
    command = [sys.executable, "-m", "triage_bot", *arguments]
    kept = str(project.checkout.parent / "kept")  # and not in the home folder
    env = {**os.environ, "XDG_CACHE_HOME": kept, "XDG_STATE_HOME": kept}
    if subprocess.run(command, cwd=project.checkout, env=env).returncode:
        sys.exit(1)


def replay(project: Project, folder: Path) -> None:
    step("lit runs a small suite whose NVPTX register counts are stale")
    run = project.lit("-v")
    log, patch = folder / "lit.log", folder / "fixes.patch"
    log.write_text(run.stdout)
    print(run.stdout[run.stdout.rindex("Failed Tests") :], end="")
    for options in ([], ["--build", "../build", "--patch", "../fixes.patch"]):
        arguments = ["replay", "../lit.log", *options]
        step(f"triage-bot {shlex.join(arguments)}")
        triage_bot(project, arguments)
    step("git apply ../fixes.patch, and lit again")
    print(patch.read_text())
    project.git("apply", str(patch))
    run = project.lit("-s")
    print(run.stdout[run.stdout.rindex("Total Discovered") :], end="")
    if run.returncode:
        sys.exit("the patched suite still fails")


def stop_wrong_fix(project: Project) -> None:
    step("A miscompile: a stand-in for a broken opt makes a mask one bit too wide")
    test = miscompile.add_to(project)
    arguments = ["fix", test, "--build", "../build", "--patch", "../fixes.patch"]
    step(f"triage-bot {shlex.join(arguments)}")
    triage_bot(project, arguments)
    patch = project.checkout / "../fixes.patch"
    if patch.exists() and patch.read_text():
        sys.exit("the wrong code went into the patch")
    print("New checks would pass lit, but the patch is empty: the bug stays in sight.")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="triage-bot-demo-") as scratch:
        folder = Path(scratch, "replay")
        project = make_project(folder, find_llvm())
        if llvm_project := os.environ.get("LLVM_PROJECT_DIR"):
            add_generated_test(project, Path(llvm_project))
        replay(project, folder)
        stop_wrong_fix(make_project(Path(scratch, "miscompile"), find_llvm()))
        step("The first failure as a pull request, against a fake GitHub on loopback")
        webhook.main(make_project(Path(scratch, "service"), find_llvm()))


main()

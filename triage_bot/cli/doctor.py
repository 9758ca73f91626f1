"""`triage-bot doctor`"""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from triage_bot.checkout import checkout_or_current
from triage_bot.cli.options import FOLDER
from triage_bot.diagnosis.authoring import SCRIPTS
from triage_bot.sandbox.bubblewrap import Sandbox, SandboxUnavailable

_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


@click.command("doctor")
@click.option("--checkout", type=FOLDER, help="Default: the current repository.")
@click.option("--build", type=FOLDER, help="A build tree to check too.")
def command(checkout: Path | None, build: Path | None) -> int:
    """Say what is missing here, and how to get it. Exit 1 when something is."""
    findings = [*_machine(), *_trees(checkout, build)]
    for state, text in findings:
        colour = {"ok": "green", "note": "yellow", "missing": "red"}[state]
        click.echo(f"{click.style(f'{state:<8}', fg=colour)}{text}")
    return int(any(state == "missing" for state, _ in findings))


def _machine() -> Iterator[tuple[str, str]]:
    yield "ok", f"Python {sys.version.split()[0]}: enough to read reports"
    if shutil.which("git"):
        yield "ok", "git, which writes and applies patches"
    else:
        yield "missing", "git, which writes and applies patches: apt-get install git"
    try:
        Sandbox().check()
        yield "ok", "the sandbox (bubblewrap) starts"
    except SandboxUnavailable as error:
        yield "missing", f"{error.problem}. {_sandbox_remedy()}"
    if os.geteuid() == 0:
        yield "note", "running as root: prefer an unprivileged user for others' code"


def _sandbox_remedy() -> str:
    if sys.platform != "linux":
        return "It needs Linux; on your own tree, pass --no-sandbox."
    if not shutil.which("bwrap"):
        return "Get it with: apt-get install bubblewrap"
    if _APPARMOR.exists() and _APPARMOR.read_text().strip() == "1":
        return "AppArmor restricts user namespaces: give bwrap a profile with the `userns` rule."
    return "It needs bubblewrap 0.8 or newer, and user namespaces, which containers often forbid."


def _trees(given: Path | None, build: Path | None) -> Iterator[tuple[str, str]]:
    checkout = checkout_or_current(given)
    scripts = [s for s in SCRIPTS.values() if checkout and (checkout / s.path).is_file()]
    if scripts:
        yield "ok", f"{len(scripts)} of LLVM's update scripts in {checkout}"
    else:
        state = "missing" if given else "note"
        yield state, "no update scripts: run inside llvm-project, or pass --checkout DIR"
    if not build:
        yield "note", "no build tree: pass --build DIR to check one"
        return
    for tool in ("llvm-lit", "FileCheck"):
        if (build / "bin" / tool).is_file():
            yield "ok", f"{build}/bin/{tool}"
        else:
            yield "missing", f"{build}/bin/{tool}: run ninja llvm-test-depends in the build tree"
    for tool in dict.fromkeys(script.tool for script in scripts):
        if not (build / "bin" / tool).is_file():
            yield "note", f"no {build}/bin/{tool}, so tests that use it get no fix: ninja {tool}"

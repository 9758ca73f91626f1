"""`triage-bot doctor`"""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import click

from triage_bot.cli.options import CHECKOUT, FOLDER
from triage_bot.diagnosis.authoring import SCRIPTS
from triage_bot.forge.git_version import git_problem
from triage_bot.records.execution import SetupError
from triage_bot.sandbox.bubblewrap import Sandbox, SandboxUnavailable
from triage_bot.worktree.trees import find_builds, find_checkout

_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


@click.command("doctor")
@CHECKOUT
@click.option("--build", type=FOLDER, help="A build tree. Default: the checkout's.")
@click.option("--no-sandbox", is_flag=True, help="Try the build with your own rights.")
@click.option(
    "--github",
    is_flag=True,
    help="Also check the service's TRIAGE_ settings against GitHub. Writes nothing.",
)
def command(checkout: Path | None, build: Path | None, no_sandbox: bool, github: bool) -> int:
    """Say what is missing here, and how to get it. Exit 1 when something is.

    With a build, it runs one test of each suite.
    """
    tree = find_checkout(checkout, build)
    builds = [build] if build else find_builds(tree) if tree else []
    parts = [_machine(not no_sandbox), _checkout(tree, given=bool(checkout))]
    if len(builds) == 1:
        parts.append(_build(tree, builds[0], not no_sandbox))
    else:
        parts.append(iter([("note", "no build tree: pass --build DIR to check one")]))
    parts.append(_behaviour_check(builds[0] if len(builds) == 1 else None))
    parts.append(_service(github))
    states = set()
    for state, text in chain(*parts):
        colour = {"ok": "green", "note": "yellow", "missing": "red"}[state]
        click.echo(f"{click.style(f'{state:<8}', fg=colour)}{' '.join(text.split())}")
        states.add(state)
    return int("missing" in states)


def _machine(sandboxed: bool) -> Iterator[tuple[str, str]]:
    yield "ok", f"Python {sys.version.split()[0]}: enough to read reports"
    if shutil.which("git"):
        yield "ok", "git, which writes and applies patches"
    else:
        yield "missing", "git, which writes and applies patches: apt-get install git"
    try:
        Sandbox().check()
        yield "ok", "the sandbox (bubblewrap) starts"
    except SandboxUnavailable as error:
        yield "missing" if sandboxed else "note", f"{error.problem}. {_sandbox_remedy()}"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        yield "note", "running as root: prefer an unprivileged user for others' code"


def _behaviour_check(build: Path | None) -> Iterator[tuple[str, str]]:
    from triage_bot.sandbox.installed import installed_llc
    from triage_bot.semantics.backends.machine.tools import advice

    yield from advice(build)
    if llc := installed_llc():
        yield "ok", f"{llc}, which assembles check lines for a review with no build"
    else:
        yield "note", "no llc, so a review with no build runs no assembly: apt-get install llvm"
    if found := shutil.which("alive-tv"):
        yield "ok", f"{found}, which proves what the behaviour check has tested"


def _service(github: bool) -> Iterator[tuple[str, str]]:
    if github:
        from triage_bot.forge.doctor import check_github
        from triage_bot.settings import load_settings

        yield from check_github(load_settings())
    elif shutil.which("git") and (problem := git_problem()):
        yield "note", problem


def _sandbox_remedy() -> str:
    if sys.platform == "win32":
        return "On Windows, reports can be read, but tests are run only under WSL."
    if sys.platform != "linux":
        return "It needs Linux; on your own tree, pass --no-sandbox."
    if not shutil.which("bwrap"):
        return "Get it with: apt-get install bubblewrap"
    if _APPARMOR.exists() and _APPARMOR.read_text().strip() == "1":
        return "AppArmor restricts user namespaces: give bwrap a profile with the `userns` rule."
    return "It needs bubblewrap 0.8 or newer, and user namespaces, which containers often forbid."


def _checkout(checkout: Path | None, given: bool) -> Iterator[tuple[str, str]]:
    scripts = [s for s in SCRIPTS.values() if checkout and (checkout / s.path).is_file()]
    if scripts:
        yield "ok", f"{len(scripts)} of LLVM's update scripts in {checkout}"
    else:
        state = "missing" if given else "note"
        yield state, "no update scripts: run inside llvm-project, or pass --checkout DIR"


def _build(checkout: Path | None, build: Path, sandboxed: bool) -> Iterator[tuple[str, str]]:
    missing = [tool for tool in ("llvm-lit", "FileCheck") if not (build / "bin" / tool).is_file()]
    for tool in ("llvm-lit", "FileCheck"):
        if tool in missing:
            yield "missing", f"{build}/bin/{tool}: run ninja llvm-test-depends in the build tree"
        else:
            yield "ok", f"{build}/bin/{tool}"
    scripts = (s for s in SCRIPTS.values() if checkout and (checkout / s.path).is_file())
    for tool in dict.fromkeys(script.tool for script in scripts):
        if not (build / "bin" / tool).is_file():
            yield "note", f"no {build}/bin/{tool}, so tests that use it get no fix: ninja {tool}"
    if not (build / "bin/llvm-reduce").is_file():
        yield "note", f"no {build}/bin/llvm-reduce, so crashes are not reduced: ninja llvm-reduce"
    if checkout and not missing and sys.platform != "win32":
        yield from _suites(checkout, build, sandboxed)


def _suites(checkout: Path, build: Path, sandboxed: bool) -> Iterator[tuple[str, str]]:
    from triage_bot.cli.running import exit_on_signals
    from triage_bot.render.sentences.diagnosis import in_words
    from triage_bot.repair.trial import try_suite
    from triage_bot.sandbox.mounts import suite_folders
    from triage_bot.sandbox.runner import RunOptions, open_runner

    roots = [*suite_folders(build).values()] or ["llvm/test"]
    # Not llvm/test/Unit, which has no test files, nor a suite that a sparse checkout lacks.
    roots = [root for root in roots if root.endswith("/test") and (checkout / root).is_dir()]
    where = "in the sandbox" if sandboxed else "without the sandbox"
    options = RunOptions(jobs=1, sandboxed=sandboxed, test_seconds=30)
    with (
        suppress(SandboxUnavailable),
        exit_on_signals(),
        open_runner(checkout, build, options) as runner,
    ):
        for root in roots:
            try:
                result = try_suite(runner, root)
            except SetupError as error:
                yield "missing", str(error)
                continue
            if isinstance(result, str):
                yield "ok", f"lit runs {result} {where}"
            elif result:
                test = in_words(result)
                yield "missing", f"{root} does not work {where}: {test.path}: {test.message}"
            else:
                yield "note", f"found no test of {root} that this build can run"

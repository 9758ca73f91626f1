"""`triage-bot check`"""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from triage_bot.cli.options import CHECKOUT, RUNNING
from triage_bot.cli.running import alive_tv, exit_on_signals, run_options
from triage_bot.errors import TriageError
from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.change import Change
from triage_bot.records.triage import Behaviour
from triage_bot.render.sentences.semantics import listing
from triage_bot.sandbox.installed import installed_llc, open_llc
from triage_bot.sandbox.runner import open_runner
from triage_bot.semantics.changed import jobs_of
from triage_bot.semantics.check import Options, check_jobs
from triage_bot.worktree.trees import find_checkout


@click.command("check")
@click.argument("test", type=click.Path(path_type=Path))
@click.option("--function", "names", multiple=True, metavar="NAME", help="Default: all of them.")
@click.option(
    "--build",
    type=click.Path(path_type=Path),
    help="Check this build's output, not the check lines.",
)
@CHECKOUT
@RUNNING
def command(test: Path, names: tuple[str, ...], build: Path | None, **options: Any) -> int:
    """Check that a test's code computes what its IR says. Exit 1 if some is wrong.

    Inputs are seeded, so this shows a counterexample again.
    """
    if options["no_semantics"]:
        raise click.UsageError("--no-semantics leaves nothing to do")
    root = find_checkout(options["checkout"], build if build and build.is_dir() else None)
    test, build = _found(test, root), build and _found(build, root)
    file = TestFile(test.read_text(encoding="utf-8-sig", errors="replace"))
    change = Change(str(test), TestFile(""), file)
    names = tuple(name.removeprefix("@") for name in names)
    for name in names:
        if name not in file.functions:
            raise TriageError(f"{test.name} defines no function {name}")
    with exit_on_signals(), ExitStack() as stack:
        runner = None
        if build:
            checkout = find_checkout(options["checkout"], build)
            if not checkout or not test.is_relative_to(checkout):
                raise TriageError(
                    f"{test} is in no checkout: run inside one, or pass --checkout DIR"
                )
            runner = stack.enter_context(open_runner(checkout, build, run_options(options)))
            run = runner.lit(str(test.relative_to(checkout)), record="always")
            if not run.outputs:
                raise TriageError(f"{test} gives FileCheck nothing with {build}: {run.code}")
            change = replace(change, outputs=run.outputs)
        elif (llc := installed_llc()) and any(run.tool == "llc" for run in file.runs):
            runner = stack.enter_context(open_llc(llc, run_options(options)))
        jobs = [
            replace(job, functions=names or job.functions)
            for job in jobs_of(change)
            if job.output is not None or not build
        ]
        settings = Options(options["jobs"], alive_tv(options), options["time_budget"], not build)
        checked = check_jobs(jobs, runner, settings).get(change.path, ())
    if not checked:
        raise TriageError(f"{test} has no checks of a function")
    click.echo("\n".join(listing(checked)))
    return int(any(function.result.status is Behaviour.WRONG for function in checked))


def _found(path: Path, checkout: Path | None) -> Path:
    """From here, or else from the checkout's root, where our printed commands start."""
    for candidate in (path, checkout / path if checkout else path):
        if candidate.exists():
            return candidate.resolve()
    raise TriageError(f"there is no {path}")

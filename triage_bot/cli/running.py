"""Takes reports through the pipeline, as the options ask."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click

from triage_bot import pipeline
from triage_bot.checkout import checkout_or_current
from triage_bot.errors import TriageError
from triage_bot.model import Blame, Triage
from triage_bot.parsers.limits import MIB
from triage_bot.parsers.records import Report


def run_triage(
    reports: Sequence[Report],
    *,
    blame: Callable[[Triage], Mapping[str, Blame]] | None = None,
    touched: Sequence[str] = (),
    **options: Any,
) -> Triage:
    for option in ("base_build", "patch", "apply"):
        if options[option] and not options["build"]:
            raise click.UsageError(f"--{option.replace('_', '-')} needs --build")
    if options["patch"] and options["apply"]:
        raise click.UsageError("choose one of --patch and --apply")
    if options["patch"] and not options["patch"].parent.is_dir():
        raise click.UsageError(f"--patch: there is no folder {options['patch'].parent}")
    checkout = checkout_or_current(options["checkout"])
    triage = pipeline.diagnose(reports, checkout)
    history = blame(triage) if blame else {}
    if not options["build"]:
        return pipeline.resolve(triage, history=history, touched=touched)
    if not checkout:
        raise TriageError("--build needs a checkout: run inside one, or pass --checkout DIR")
    paths = [test.path for test in triage.tests if test.path]
    if paths and not any((checkout / path).parent.is_dir() for path in paths):
        raise TriageError(f"{checkout} has no {paths[0]}; pass the tested tree as --checkout DIR")

    from triage_bot.repair.diffs import local_changes
    from triage_bot.repair.sandboxed import BuildRepairer
    from triage_bot.sandbox.process import Limits

    touched = touched or local_changes(checkout)
    with _progress_bar() as on_progress:
        repairer = BuildRepairer(
            checkout,
            options["build"],
            options["base_build"],
            jobs=options["jobs"],
            budget_seconds=options["time_budget"],
            sandboxed=not options["no_sandbox"],
            test_seconds=options["timeout"],
            limits=Limits(memory=options["memory_limit"] * MIB),
            touched=touched,
            on_progress=on_progress,
        )
        return pipeline.resolve(triage, repairer=repairer, history=history, touched=touched)


@contextmanager
def _progress_bar() -> Iterator[Callable[[float], None]]:
    if not sys.stderr.isatty():
        yield lambda fraction: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Regenerating and verifying", total=1)
        yield lambda fraction: bar.update(task, completed=fraction)

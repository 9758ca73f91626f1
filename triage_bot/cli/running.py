"""Takes reports or tests through the pipeline, as the options ask."""

import gc
import math
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from triage_bot import pipeline
from triage_bot.errors import TriageError
from triage_bot.git.checkout import Checkout
from triage_bot.parsers.limits import MIB
from triage_bot.parsers.records import Report
from triage_bot.records.execution import Cap
from triage_bot.records.triage import Blame, Compiler, Triage
from triage_bot.repair.case import Options, Progress, Repairer
from triage_bot.worktree.saved import was_applied

if TYPE_CHECKING:  # a replay with no build does not load the sandbox
    from triage_bot.sandbox.capped import PastCap
    from triage_bot.sandbox.runner import RunOptions

_R = TypeVar("_R")


def run_triage(
    read: Callable[[], Sequence[Report]],
    *,
    blame: Callable[[Triage], Mapping[str, Blame]] | None = None,
    touched: Sequence[str] = (),
    **options: Any,
) -> Triage:
    _check(options)
    return within_budget(partial(_triage, read, blame, touched, options), _stopped, options)


def _triage(
    read: Callable[[], Sequence[Report]],
    blame: Callable[[Triage], Mapping[str, Blame]] | None,
    touched: Sequence[str],
    options: Mapping[str, Any],
) -> Triage:
    checkout, budget, started = options["checkout"], options["time_budget"], time.monotonic()
    reports = read()
    if not options["build"]:
        triage = pipeline.diagnose(reports, checkout)
        return pipeline.resolve(triage, history=blame(triage) if blame else {}, touched=touched)

    from triage_bot.sandbox.capped import keep_so_far

    def history_of(triage: Triage) -> Mapping[str, Blame]:
        _check_checkout(checkout, triage)
        history = blame(triage) if blame else {}
        diagnosis = replace(triage, compiler=Compiler.NONE)
        keep_so_far(partial(pipeline.resolve, diagnosis, history=history, touched=touched))
        return history

    if budget:
        options = {**options, "time_budget": max(budget - (time.monotonic() - started), 0)}
    with _repairer(Checkout(checkout), options) as repairer:
        touched = touched or _local_changes(checkout)
        return pipeline.diagnose_and_resolve(reports, repairer, history_of, touched)


def run_tests(paths: Sequence[str], **options: Any) -> Triage:
    """`paths` are from the root of the checkout."""
    _check(options)

    def run() -> Triage:
        with _repairer(Checkout(options["checkout"]), options) as repairer:
            return pipeline.run_and_resolve(paths, repairer, _local_changes(options["checkout"]))

    return within_budget(run, _stopped, options)


def _stopped(past: "PastCap") -> Triage:
    return (past.so_far or Triage(truncated=True)).with_gaps(past.gap)


def within_budget(
    work: Callable[[], _R], stopped: Callable[["PastCap"], _R], options: Mapping[str, Any]
) -> _R:
    """With `--time-budget`, in a process that is killed if the work does not stop by itself.

    `stopped` then gives the incomplete result.
    """
    if options["time_budget"] is None or sys.platform == "win32":
        return work()
    from triage_bot.sandbox.capped import PastCap, run_capped, with_grace

    seconds, memory = with_grace(options["time_budget"]), options["memory_limit"] * MIB
    try:
        with exit_on_signals():
            return run_capped(work, seconds, memory or math.inf, start="fork")
    except PastCap as past:
        option = "--time-budget" if past.cap is Cap.TIME else "--memory-limit"
        click.echo(f"triage-bot: stopped, as the work went past {option}", err=True)
        return stopped(past)


def _check(options: Mapping[str, Any]) -> None:
    if options["patch"] and options["apply"]:
        raise click.UsageError("choose one of --patch and --apply")
    if options["patch"] and not options["patch"].parent.is_dir():
        raise click.UsageError(f"--patch: there is no folder {options['patch'].parent}")
    if options["build"] and not options["checkout"]:
        raise TriageError("--build needs a checkout: run inside one, or pass --checkout DIR")
    if options["build"] and sys.platform == "win32":
        raise TriageError("running tests needs Linux, or macOS with --no-sandbox")


def _check_checkout(checkout: Path, triage: Triage) -> None:
    paths = [test.path for test in triage.tests if test.path]
    if paths and not any((checkout / path).parent.is_dir() for path in paths):
        raise TriageError(f"{checkout} has no {paths[0]}; pass the tested tree as --checkout DIR")


def _local_changes(checkout: Path) -> Sequence[str]:
    from triage_bot.repair.diffs import local_changes

    return local_changes(checkout)


def run_options(options: Mapping[str, Any]) -> "RunOptions":
    from triage_bot.sandbox.process import Limits
    from triage_bot.sandbox.runner import RunOptions

    return RunOptions(
        jobs=options["jobs"],
        sandboxed=not options["no_sandbox"],
        test_seconds=options["timeout"],
        budget_seconds=options["time_budget"],
        limits=Limits(memory=options["memory_limit"] * MIB),
        programs=() if options["no_semantics"] else _programs(options),
    )


def _programs(options: Mapping[str, Any]) -> tuple[Path, ...]:
    from triage_bot.semantics.backends.machine.tools import programs

    return (*programs(), *filter(None, [alive_tv(options)]))


def alive_tv(options: Mapping[str, Any]) -> Path | None:
    found = options["alive_tv"] or shutil.which("alive-tv")
    return Path(found).resolve() if found else None


@contextmanager
def _repairer(checkout: Checkout, options: Mapping[str, Any]) -> Iterator[Repairer]:
    from triage_bot.repair.build import BuildRepairer
    from triage_bot.store import Store

    # Nearly all that we allocate lives to the end, and collecting takes a fifth of our time.
    gc.set_threshold(200_000)
    # While one job computes in Python, another waits this long for each read and write that it
    # makes, and its sandbox stands idle. Python's default is 5 ms.
    sys.setswitchinterval(0.0002)
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    with exit_on_signals(), _progress_bar() as on_progress:
        yield BuildRepairer(
            checkout,
            options["build"],
            options["base_build"],
            run_options(options),
            Options(
                semantics=not options["no_semantics"],
                alive_tv=alive_tv(options),
                reduce=not options["no_reduce"],
                regenerate=options.get("regenerate", False),
                was_applied=partial(was_applied, checkout.root),
                accepted=options.get("accept", ()),
                store=Store(Path(cache, "triage-bot"), private=True, fresh=options["fresh"]),
                on_progress=on_progress,
                on_setup_error=_on_setup_error,
            ),
        )


def _on_setup_error(error: str, nothing_ran: bool) -> None:
    if nothing_ran:
        raise TriageError(f"{error}; see `triage-bot doctor`")
    click.echo(f"triage-bot: {' '.join(error.split())}", err=True)


@contextmanager
def exit_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP unwind as Ctrl-C does, which ends our processes and removes our files."""
    before = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}

    def stop(number: int, frame: object) -> None:
        for each in before:  # a second Ctrl-C must not cut the cleaning up short
            signal.signal(each, lambda number, frame: None)
        sys.exit(128 + number)

    for number, handler in before.items():
        if handler is not signal.SIG_IGN:  # nohup has SIGHUP ignored
            signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda what, done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting lit", total=None)
        yield lambda what, done, total: bar.update(
            task, description=what, completed=done, total=total
        )

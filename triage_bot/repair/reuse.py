"""Takes an edit or the verdicts from the store, where all that they came from is unchanged."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from triage_bot.diagnosis.authoring import SCRIPTS
from triage_bot.filecheck.check_files import other_check_files
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.finding import Finding
from triage_bot.findings.handwritten import NotEdited
from triage_bot.records.triage import FailingTest, Failure, FixState, Triage
from triage_bot.repair.case import Case, Context, Stage
from triage_bot.repair.schedule import through
from triage_bot.sandbox.libraries import libraries
from triage_bot.sandbox.runner import Runner
from triage_bot.store import digest, digest_of_files


@dataclass(frozen=True)
class _Edit:
    """What the stages that edit and verify add to a case, as far as later ones read it."""

    test: FailingTest
    after: TestFile | None
    at_base: TestFile | None
    scripts: tuple[str, ...]
    by_hand: bool
    with_rewrites: bool
    findings: tuple[Finding, ...]
    ended: bool


def unless_stored(*stages: Stage) -> Stage:
    """These stages as one."""

    def reuse(case: Case, context: Context) -> Case:
        store = context.options.store
        if not (store and store.private and _is_all_on_record(case, context)):
            return through(stages, case, context)
        key = store.key("edit", _inputs(case, context))
        if edit := store.find(_Edit, key):
            return _with_edit(case, edit, context)
        troubles: list[str] = []
        base = context.base and context.base.telling(troubles)
        watched = replace(context, runner=context.build.telling(troubles), base=base)
        case = through(stages, case, watched)
        if not troubles and _is_settled(case):
            store.keep({key: _edit_of(case)})
        return case

    return reuse


def _is_all_on_record(case: Case, context: Context) -> bool:
    """Whether nothing fails but FileCheck, and we have all its checks and all its inputs."""
    test, calls = case.before, Counter(output.run_line for output in case.run.outputs)
    skipped = {line for line, command in case.run.commands.items() if not command}  # by an `%if`
    checking = (run for run in test.runs if run.prefixes and run.line not in skipped)
    return (
        case.run.code == "PASS"
        and case.test.failure is not Failure.VERIFY
        and all(calls[run.line] >= max(len(run.calls), 1) for run in checking)
        and not other_check_files(test, case.path)
        and context.build.has_tool("FileCheck")
    )


def _inputs(case: Case, context: Context) -> tuple[object, ...]:
    options, root = context.options, context.checkout.root
    applied = case.committed and options.was_applied(case.path, case.committed, case.before)
    folder = Path(case.path).parent
    builds = filter(None, (context.build, context.base))
    return (
        (case.test, case.findings, case.before, case.committed, applied, options.accepted),
        (root / case.path).stat().st_mode,
        [(run.code, run.commands, run.outputs) for run in (case.run, case.base_run)],
        [context.once(("build", runner.build), _of_build, runner) for runner in builds],
        context.once("scripts", _of_scripts, root),
        context.once(("configuration", folder), _of_configuration, root, folder),
    )


def _of_build(runner: Runner) -> str:
    """Not its compilers: their outputs stand for them."""
    file_check = runner.build / "bin/FileCheck"
    return digest(
        (runner.checkout, runner.build),
        digest_of_files([file_check, *sorted(libraries([file_check]))]),
        [runner.has_tool(script.tool) for script in SCRIPTS.values()],
        runner.options.sandboxed or os.environ.get("FILECHECK_OPTS", ""),
    )


def _of_scripts(root: Path) -> str:
    utils = root / "llvm/utils"
    library = sorted((utils / "UpdateTestChecks").glob("*.py"))
    return digest_of_files([*(root / script.path for script in SCRIPTS.values()), *library])


def _of_configuration(root: Path, folder: Path) -> str:
    names = "lit.cfg.py", "lit.cfg", "lit.local.cfg"
    return digest_of_files(
        root / each / name for each in (folder, *folder.parents) for name in names
    )


def _is_settled(case: Case) -> bool:
    """An edit that lit failed is tried again, since the next run may not fail it."""
    state = case.test.fix.state
    in_time = all(each.kind is not NotEdited.TOO_COMPLEX for each in case.findings)
    no_edit = state is FixState.STILL_FAILS and not case.after and in_time
    return no_edit or state in (FixState.VERIFIED, FixState.WITHHELD)


def _edit_of(case: Case) -> _Edit:
    return _Edit(
        case.test,
        case.after and TestFile(case.after.text),  # without what it has cached
        case.at_base and TestFile(case.at_base.text),
        tuple(script.name for script in case.scripts),
        case.by_hand,
        bool(case.rewrites),
        case.findings,
        case.ended,
    )


def _with_edit(case: Case, edit: _Edit, context: Context) -> Case:
    return replace(
        case,
        test=edit.test,
        after=edit.after,
        at_base=edit.at_base,
        scripts=tuple(SCRIPTS[name] for name in edit.scripts),
        by_hand=edit.by_hand,
        rewrites=context.options.accepted if edit.with_rewrites else (),
        findings=edit.findings,
        ended=edit.ended,
        reused=True,
    )


def verdicts(
    work: Callable[[], Triage], triage: Triage, cases: Sequence[Case], context: Context
) -> Triage:
    """A test's verdict depends on the run's other tests, so all are reused or none."""
    store = context.options.store
    if not (store and store.private and any(case.verified for case in cases)):
        return work()
    key = store.key("verdicts", triage, context.touched, [*map(_of_case, cases)])
    if found := store.find(Triage, key):
        return found
    found = work()
    if found.complete:
        store.keep({key: found})
    return found


def _of_case(case: Case) -> object:
    findings = case.findings, case.blame, case.diagnosis and case.diagnosis.findings
    checks = case.change, bool(case.scripts), case.wants_checks
    return (case.test, findings, checks, case.behaviour, case.ci_wrong)

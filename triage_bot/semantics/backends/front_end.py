"""Runs clang's IR beside its old IR, since there is no source that we can run."""

from collections.abc import Container, Sequence
from dataclasses import replace
from functools import partial

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Assumed, Semantic
from triage_bot.semantics.backends.ir import check_function
from triage_bot.semantics.candidate import Resources
from triage_bot.semantics.changed import same_input
from triage_bot.semantics.check_lines.global_names import GlobalNames
from triage_bot.semantics.check_lines.rebuild import OldCheckedModule
from triage_bot.semantics.contract.triggers import globals_of
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import pipeline_of
from triage_bot.semantics.result import Result, Results, gave_up, guarded
from triage_bot.semantics.unchecked import Unchecked


def check_against_old_ir(jobs: Sequence[Job], resources: Resources) -> list[Results]:
    results = []
    for job in jobs:
        try:
            results.append(_check(job, resources))
        except Unchecked as error:
            results.append(dict.fromkeys(job.functions, gave_up(error)))
    return results


def _check(job: Job, resources: Resources) -> Results:
    if job.output is None:
        raise Unchecked(Semantic.NO_OUTPUT)
    new, pipeline = Module(job.output), pipeline_of(job.after, job.run)
    names = GlobalNames(new, job.after, job.run.prefixes)
    if not same_input(job, ""):
        raise Unchecked(Semantic.NO_OLD_CODE)
    if job.base_output is None:
        # The new output supplies the types and the declarations that old checks only use.
        before = names.written_out(job.before)
        old: Module = OldCheckedModule(new, before, job.old_prefixes)
        known: Container[str] = before.view(job.old_prefixes)
    else:
        old = Module(job.base_output)
        known = old.defined

    def result(name: str) -> Result:
        resources.check_time()
        if name not in new.defined:
            raise Unchecked(Semantic.NOT_IN_OUTPUT)
        if name not in known:
            raise Unchecked(Semantic.NO_OLD_CODE)
        found = check_function(old, name, (new, new.function(name)), None, pipeline, resources)
        used = globals_of(old.function(name)) if job.base_output is None else ()
        if any(not each.startswith("llvm.") and not new.is_function(each) for each in used):
            return replace(found, assumed=(*found.assumed, Finding(Assumed.SAME_GLOBALS)))
        return found

    return {label: guarded(partial(result, names.function(label))) for label in job.functions}

"""Holds the assembly that llc printed against the test's IR, by running it."""

import math
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

from triage_bot.errors import TriageError
from triage_bot.filecheck.runlines import RunLine
from triage_bot.findings.machine import MachineCode
from triage_bot.findings.semantics import Semantic
from triage_bot.records.execution import Executor
from triage_bot.records.triage import Method
from triage_bot.semantics.backends.machine.darwin import as_elf, is_darwin
from triage_bot.semantics.backends.machine.leeway import has_lone_volatile_access, leeway_of
from triage_bot.semantics.backends.machine.linking import Code
from triage_bot.semantics.backends.machine.options import assumptions
from triage_bot.semantics.backends.machine.refusals import refuse_globals
from triage_bot.semantics.backends.machine.source import same_input, source_module, spelled_out
from triage_bot.semantics.backends.machine.trials import Subject, Trial, combined, examine, sample
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.job import Job
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.result import Result, gave_up
from triage_bot.semantics.unchecked import Unchecked
from triage_bot.targets.abis import all_abis
from triage_bot.targets.abis.abi import Abi

# These differ from Linux in the size of a pointer, or in which registers a call saves.
_OTHER_SYSTEM = re.compile(r"\bwin|mingw|cygwin|uefi|coff|nacl|x32|ilp32|pauthtest")
_TABLE = re.compile(r"CPI\d|JTI\d|OUTLINED_")  # constant pools, jump tables, outlined code
_FUNCTIONS = 80  # whose inputs are held at one time

# A test's RUN lines share their inputs, where the IR means the same under them.
_Samples = dict[tuple[Module, str, int, tuple[str, ...]], tuple[Reference, list[Trial]]]


def check_assembly(
    jobs: Sequence[Job], executor: Executor | None, deadline: float = math.inf
) -> list[dict[str, Result]]:
    """For each job, the result of each of its functions. `deadline` is on `time.time()`."""
    tests = [list(own) for _, own in groupby(jobs, lambda job: job.path)]
    each = executor.map if executor else map
    checked = each(lambda own: _check_test(own, executor, deadline), tests)
    return [results for test in checked for results in test]


def _check_test(
    jobs: Sequence[Job], executor: Executor | None, deadline: float
) -> list[dict[str, Result]]:
    results: list[dict[str, Result]] = [{} for _ in jobs]
    names = list(dict.fromkeys(name for job in jobs for name in job.functions))
    for start in range(0, len(names), _FUNCTIONS):
        batch, samples = set(names[start : start + _FUNCTIONS]), _Samples()
        for job, found in zip(jobs, results, strict=True):
            if own := [name for name in job.functions if name in batch]:
                try:
                    found |= _check(job, own, executor, samples, deadline)
                except TriageError:  # the sandbox's, which says nothing about this test
                    raise
                except Exception as error:
                    found |= dict.fromkeys(own, gave_up(error))
    return results


def _check(
    job: Job, names: Sequence[str], executor: Executor | None, samples: _Samples, deadline: float
) -> dict[str, Result]:
    llc = job.run.compiler
    assert llc
    target, abi, triple = _abi(job.run)
    if job.output is None or executor is None:
        raise Unchecked(MachineCode.NO_OUTPUT)
    module, output = source_module(job.after.text, triple), job.output

    def code(text: str) -> Code:
        return Code(as_elf(text) if is_darwin(triple) else text, module, llc, abi, executor)

    new = code(output)

    @cache
    def old() -> Code:
        if job.base_output:
            return code(job.base_output)
        text = new.assembly.with_bodies(_old_bodies(job, is_darwin(triple)))
        return Code(text, module, llc, abi, executor)

    results: dict[str, list[Result]] = {name: [] for name in names}
    subjects = []
    for name in names:
        try:
            if time.time() > deadline:
                raise Unchecked(Semantic.OUT_OF_TIME)
            subjects += _subjects(name, module, job, new, samples)
        except Exception as error:
            results[name].append(gave_up(error))
    by = Method.QEMU if new.emulator else Method.NATIVE
    found = examine(subjects, new.run, lambda wrong: old().run(wrong), by)
    for subject, result in zip(subjects, found, strict=True):
        results[subject.name].append(result)
    return {name: replace(combined(each), target=target) for name, each in results.items()}


def _old_bodies(job: Job, darwin: bool) -> dict[str, list[str] | None]:
    """Without a base build, the old check lines give the old code, unless it needs a table."""
    bodies: dict[str, list[str] | None] = dict.fromkeys(job.functions)
    for name in job.functions:
        lines = spelled_out(job.before, job.old_prefixes, name)
        if lines and not _TABLE.search(text := "\n".join(lines)):
            bodies[name] = (as_elf(text) if darwin else text).split("\n")
    return bodies


def _abi(run: RunLine) -> tuple[str, Abi, str]:
    """The target's name, its abi, and the triple with the usual name of its architecture."""
    system = run.triple.partition("-")[2] if run.triple != run.architecture else ""
    for abi in all_abis():
        if run.architecture in abi.architectures and not _OTHER_SYSTEM.search(system):
            return abi.name, abi, f"{abi.architectures[0]}-{system}"
    known = _OTHER_SYSTEM.search(system)
    raise Unchecked(MachineCode.TARGET, run.triple if known else run.architecture)


def _subjects(name: str, module: Module, job: Job, code: Code, samples: _Samples) -> list[Subject]:
    llc = job.run.compiler
    assert llc
    assumed = assumptions(llc)
    subjects = []
    for bits in code.vector_lengths(name):
        key = module, name, code.vscale(bits), tuple(assumed)
        if key not in samples:
            reference = Reference(module, name, vscale=key[2], hardware=True, attributes=assumed)
            code.entry(name)  # drawing inputs is the costly part, so first see that it can run
            reference.world.ordered &= not has_lone_volatile_access(reference)
            samples[key] = reference, sample(reference)
        reference, trials = samples[key]
        refuse_globals(reference)
        leeway = leeway_of(reference, llc, code.excess_precision(name))
        subjects.append(Subject(name, reference, trials, leeway, same_input(job, name), bits))
        if not reference.scalable:
            break
    return subjects

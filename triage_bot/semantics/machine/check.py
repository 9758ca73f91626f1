"""Holds the assembly that llc printed against the test's IR, by running it."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby

from triage_bot.execution import Executor
from triage_bot.filecheck.runlines import RunLine
from triage_bot.findings.machine import MachineCode
from triage_bot.model import Behaviour, Method
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.job import Job
from triage_bot.semantics.machine import tools
from triage_bot.semantics.machine.linking import Code
from triage_bot.semantics.machine.options import assumptions
from triage_bot.semantics.machine.source import float_relaxation, source_module
from triage_bot.semantics.machine.trials import INPUTS, Subject, Trial, combined, examine, sample
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.result import Result
from triage_bot.semantics.unchecked import Unchecked
from triage_bot.targets.runner import Runner

# The driver is a Linux program: ELF, with 64-bit pointers and the ABI that Linux uses.
_OTHER_SYSTEM = re.compile(
    r"apple|darwin|macos|macho|ios|win(?:dows|32|64)|mingw|cygwin|uefi|coff|nacl|x32|ilp32|pauthtest"
)
_THREADS = 3  # one interprets while the others wait for the sandbox

# A test's RUN lines share their inputs, where the IR means the same under them.
_Samples = dict[tuple[Module, str, int, tuple[str, ...]], tuple[Reference, list[Trial]]]


def check_assembly(jobs: Sequence[Job], executor: Executor | None) -> list[dict[str, Result]]:
    """For each job, the result of each of its functions."""

    def check_test(own: list[Job]) -> list[dict[str, Result]]:
        samples: _Samples = {}
        return [_check(job, executor, samples) for job in own]

    tests = [list(own) for _, own in groupby(jobs, lambda job: job.path)]
    with ThreadPoolExecutor(_THREADS) as pool:
        return [results for test in pool.map(check_test, tests) for results in test]


def _check(job: Job, executor: Executor | None, samples: _Samples) -> dict[str, Result]:
    llc = job.run.compiler
    assert llc
    try:
        target, runner, triple = _runner(job.run)
        if job.output is None or executor is None:
            raise Unchecked(MachineCode.NO_OUTPUT)
        module = source_module(job.after.text, triple)
        new = Code(job.output, module, llc, runner, executor)
        old = Code(job.base_output, module, llc, runner, executor) if job.base_output else None
    except Unchecked as error:
        return dict.fromkeys(job.functions, Result(Behaviour.UNCHECKED, finding=error.finding))

    results: dict[str, list[Result]] = {name: [] for name in job.functions}
    subjects = []
    for name in job.functions:
        try:
            subjects += _subjects(name, module, job.run, new, samples)
        except Unchecked as error:
            results[name].append(Result(Behaviour.UNCHECKED, finding=error.finding))
    by = Method.QEMU if new.emulator else Method.NATIVE
    found = examine(subjects, new.run, old.run if old else None, by)
    for subject, result in zip(subjects, found, strict=True):
        results[subject.name].append(result)
    return {name: replace(combined(each), target=target) for name, each in results.items()}


def _runner(run: RunLine) -> tuple[str, Runner, str]:
    """The target's name, its runner, and the triple with the usual name of its architecture."""
    system = run.triple.partition("-")[2] if run.triple != run.architecture else ""
    for target, runner in tools.runners().items():
        if run.architecture in runner.architectures and not _OTHER_SYSTEM.search(system):
            return target, runner, f"{runner.architectures[0]}-{system}"
    known = _OTHER_SYSTEM.search(system)
    raise Unchecked(MachineCode.TARGET, run.triple if known else run.architecture)


def _subjects(
    name: str, module: Module, run: RunLine, code: Code, samples: _Samples
) -> list[Subject]:
    assert run.compiler
    assumed = assumptions(run.compiler)
    subjects = []
    for bits in code.vector_lengths(name):
        key = module, name, code.vscale(bits), tuple(assumed)
        if key not in samples:
            reference = Reference(module, name, vscale=key[2], hardware=True, attributes=assumed)
            code.entry(name)  # drawing inputs is the costly part, so first see that it can run
            samples[key] = reference, sample(reference, INPUTS // (1 + reference.scalable))
        reference, trials = samples[key]
        relaxation = float_relaxation(reference, run.compiler, code.excess_precision(name))
        subjects.append(Subject(name, reference, trials, bits, relaxation))
        if not reference.scalable:
            break
    return subjects

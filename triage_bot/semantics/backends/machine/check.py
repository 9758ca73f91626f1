"""Holds the assembly that llc printed against the test's IR, by running it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from triage_bot.filecheck.runlines import RunLine
from triage_bot.findings.machine import MachineCode
from triage_bot.records.triage import Method
from triage_bot.semantics.backends.machine.darwin import as_elf, is_darwin
from triage_bot.semantics.backends.machine.linking import Code
from triage_bot.semantics.backends.machine.old_code import (
    check_against_old_code,
    comparable,
    emptied,
)
from triage_bot.semantics.backends.machine.refusals import refuse_globals
from triage_bot.semantics.backends.machine.source import source_module, spelled_out
from triage_bot.semantics.candidate import Resources, Subject
from triage_bot.semantics.changed import same_input
from triage_bot.semantics.contract import Contract, contract_of
from triage_bot.semantics.inputs.sample import Sample
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import pipeline_of
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.result import Results, gave_up
from triage_bot.semantics.search import check_functions
from triage_bot.semantics.triggers import Setting
from triage_bot.semantics.unchecked import Unchecked
from triage_bot.targets.abis import abi_of
from triage_bot.targets.abis.abi import Abi

# These differ from Linux in their object files, or in which registers a call saves.
_OTHER_SYSTEM = re.compile(r"\bwin|mingw|cygwin|uefi|coff|nacl|aix|zos")
_TABLE = re.compile(r"CPI\d|JTI\d|OUTLINED_")  # constant pools, jump tables, outlined code
_FUNCTIONS = 80  # whose inputs are held at one time
_INPUTS = 128  # shared by the two lengths of scalable vectors
_EVERY_INPUT = 512

# A test's RUN lines share their inputs, where the IR means the same under them.
_Samples = dict[tuple[Module, str, int, Contract], Sample]


def check_assembly(jobs: Sequence[Job], resources: Resources) -> list[Results]:
    results: list[Results] = [{} for _ in jobs]
    names = list(dict.fromkeys(name for job in jobs for name in job.functions))
    for start in range(0, len(names), _FUNCTIONS):
        batch, samples = set(names[start : start + _FUNCTIONS]), _Samples()
        for job, found in zip(jobs, results, strict=True):
            if own := [name for name in job.functions if name in batch]:
                try:
                    found |= _check(job, own, resources, samples)
                except Exception as error:
                    found |= dict.fromkeys(own, gave_up(error))
    return results


def _check(
    job: Job, names: Sequence[str], resources: Resources, samples: _Samples | None
) -> Results:
    """Without `samples`, the old code is the reference."""
    executor, pipeline = resources.executor, pipeline_of(job.after, job.run)
    llc = job.run.compiler
    assert llc
    abi, triple = _abi(job.run)
    if job.output is None or executor is None:
        raise Unchecked(MachineCode.NO_OUTPUT)
    module, output = source_module(job.source, triple), job.output

    def code(text: str) -> Code:
        return Code(as_elf(text) if is_darwin(triple) else text, module, llc, abi, executor)

    new = code(output)

    @cache
    def old() -> Code:
        if job.base_output:
            return code(job.base_output)
        text = new.assembly.with_bodies(_old_bodies(job, is_darwin(triple)))
        return Code(text, module, llc, abi, executor)

    def subjects(samples: _Samples, name: str) -> Iterator[Subject]:
        contract = contract_of(Setting(module, module.function(name), pipeline, follows_calls=True))
        for bits in new.vector_lengths(name):
            key = module, name, new.vscale(bits), contract
            if key not in samples:
                reference = Reference(module, name, contract, new.vscale(bits))
                samples[key] = Sample(reference, _INPUTS, _EVERY_INPUT)
            new.entry(name)  # drawing inputs is the costly part, so first see that it can run
            list(sample := samples[key])  # shows which globals the source uses
            refuse_globals(sample.reference)
            yield Subject(name, sample, same_input(job, name), bits)
            if not sample.reference.scalable:
                return

    if samples is None:
        found = check_against_old_code(names, module, new, old, resources)
    else:
        found = check_functions(names, partial(subjects, samples), new, old, resources)
    for name in new.emulated:
        found[name] = replace(found[name], by=found[name].by and Method.QEMU)
    unknown = [] if samples is None else comparable(module, found)
    if others := [name for name in unknown if same_input(job, name) and _has_old_code(job, name)]:
        found |= _check(replace(job, given=emptied(module, others)), others, resources, None)
    return {name: replace(result, target=abi.name) for name, result in found.items()}


def _has_old_code(job: Job, name: str) -> bool:
    return bool(job.base_output or _old_bodies(replace(job, functions=(name,)), False)[name])


def _old_bodies(job: Job, darwin: bool) -> dict[str, list[str] | None]:
    """Without a base build, the old check lines give the old code, unless it needs a table."""
    bodies: dict[str, list[str] | None] = dict.fromkeys(job.functions)
    for name in job.functions:
        lines = spelled_out(job.before, job.old_prefixes, name)
        if lines and not _TABLE.search(text := "\n".join(lines)):
            bodies[name] = (as_elf(text) if darwin else text).split("\n")
    return bodies


def _abi(run: RunLine) -> tuple[Abi, str]:
    """Also the triple that llc compiles for: -march replaces the given one's first part."""
    assert run.compiler
    first, _, system = run.triple.partition("-") if run.triple != run.architecture else ("", "", "")
    options = " ".join(run.compiler.argv[1:])
    abi = abi_of(run.architecture, f"{run.triple} {options}")
    if not abi:
        raise Unchecked(MachineCode.TARGET, run.architecture)
    if _OTHER_SYSTEM.search(system) or (abi.other_abis and re.search(abi.other_abis, run.triple)):
        raise Unchecked(MachineCode.TARGET, run.triple)
    if abi.other_abis and (found := re.search(abi.other_abis, options)):
        raise Unchecked(MachineCode.CONVENTION, found[0])
    if not run.compiler.has("march"):
        return abi, f"{run.architecture}-{system}"
    return abi, f"{first if re.fullmatch(abi.architectures, first) else abi.qemu}-{system}"

"""Holds the assembly that llc printed against the test's IR, by running it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from triage_bot.filecheck.runlines import RunLine
from triage_bot.findings.finding import Finding
from triage_bot.findings.machine import MachineCode
from triage_bot.findings.semantics import Semantic
from triage_bot.records.triage import Behaviour
from triage_bot.semantics.backends.machine import from_checks
from triage_bot.semantics.backends.machine.darwin import as_elf, is_darwin
from triage_bot.semantics.backends.machine.from_checks import Assembler
from triage_bot.semantics.backends.machine.linking import Code
from triage_bot.semantics.backends.machine.old_code import (
    check_against_old_code,
    comparable,
    emptied,
)
from triage_bot.semantics.backends.machine.refusals import refuse_globals
from triage_bot.semantics.backends.machine.source import source_module
from triage_bot.semantics.candidate import Resources, Subject
from triage_bot.semantics.changed import same_input
from triage_bot.semantics.contract.table import Contract, contract_of
from triage_bot.semantics.contract.triggers import Setting
from triage_bot.semantics.inputs.sample import Sample
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import pipeline_of
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.result import Result, Results, gave_up, unchecked
from triage_bot.semantics.search import check_functions
from triage_bot.semantics.unchecked import Unchecked
from triage_bot.targets.abis import abi_of
from triage_bot.targets.abis.abi import Abi

# These differ from Linux in their object files, or in which registers a call saves.
_OTHER_SYSTEM = re.compile(r"\bwin|mingw|cygwin|uefi|coff|nacl|aix|zos")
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
    if executor is None:
        raise Unchecked(MachineCode.NO_OUTPUT)
    module = source_module(job.source, triple)

    def code(text: str) -> Code:
        return Code(text, module, llc, abi, executor)

    def printed(text: str) -> Code:
        return code(as_elf(text) if is_darwin(triple) else text)

    assembler = None
    if job.output is not None:
        new = printed(job.output)
    elif any(from_checks.body(job.after, job.run.prefixes, name) for name in names):
        assembler = from_checks.assembler(executor, llc, module)
        new = code(from_checks.assembly(job.after, job.run.prefixes, module, abi, assembler.head))
    else:
        raise Unchecked(MachineCode.NOT_SPELLED_OUT)

    @cache
    def old() -> Code:
        if job.base_output:
            return printed(job.base_output)
        head = assembler.head if assembler else new.assembly.head
        return code(from_checks.assembly(job.before, job.old_prefixes, module, abi, head))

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
    found = {name: _as_it_ran(name, each, new) for name, each in found.items()}
    unknown = [] if samples is None else comparable(module, found)
    if others := [name for name in unknown if same_input(job, name) and _has_old_code(job, name)]:
        found |= _check(replace(job, given=emptied(module, others)), others, resources, None)
    if assembler and samples is not None:
        found = {name: _without_build(name, each, new, assembler) for name, each in found.items()}
    return {name: replace(result, target=abi.name) for name, result in found.items()}


def _has_old_code(job: Job, name: str) -> bool:
    return bool(job.base_output or from_checks.body(job.before, job.old_prefixes, name))


def _as_it_ran(name: str, result: Result, code: Code) -> Result:
    if result.status is Behaviour.WRONG and (instruction := code.misemulated(name)):
        return unchecked(MachineCode.MISEMULATED, instruction)
    return replace(result, by=result.by and code.method(name))


def _without_build(name: str, result: Result, code: Code, assembler: Assembler) -> Result:
    """The driver came from another compiler than the code, and the two may differ in their ABI."""
    if result.finding and result.finding.kind is Semantic.NOT_IN_OUTPUT:
        return unchecked(MachineCode.NOT_SPELLED_OUT)
    if result.status is Behaviour.UNCHECKED:
        return result
    if result.status is Behaviour.WRONG:
        if type_ := from_checks.type_with_unstable_abi(code.entry(name)):
            return unchecked(MachineCode.OTHER_ABI, assembler.version, type_)
        if result.old_code_too:  # as all code would be, if the ABI changed after that llc's release
            return unchecked(MachineCode.OLD_LINES_FAIL, assembler.version)
        caveat = Finding(MachineCode.WRONG_OR_NEW_ABI, (assembler.version,))
        result = replace(result, finding=caveat)
    named = Finding(MachineCode.FROM_CHECKS, (assembler.version,))
    return replace(result, assumed=(*result.assumed, named))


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

"""Runs the IR that opt printed, in the interpreter."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache, partial

import regex

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Assumed, Semantic
from triage_bot.records.triage import Behaviour, Method
from triage_bot.semantics.blocks import reachable, undefined_blocks
from triage_bot.semantics.candidate import Observation, Resources, Subject
from triage_bot.semantics.check_lines.rebuild import CheckedFunction
from triage_bot.semantics.contract.table import Contract, contract_of
from triage_bot.semantics.contract.triggers import Setting, globals_of, is_ordered
from triage_bot.semantics.inputs.sample import ENOUGH_INPUTS, Sample
from triage_bot.semantics.interpreter.fast_math import gained_flags
from triage_bot.semantics.interpreter.program import Program
from triage_bot.semantics.interpreter.state import MAX_STEPS, STEP_LIMIT
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function, Local, Operand
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import Pipeline
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.result import Result, Results, guarded, unchecked
from triage_bot.semantics.search import SECONDS, check_functions
from triage_bot.semantics.unchecked import Unchecked
from triage_bot.semantics.unconfirmed import unconfirmed
from triage_bot.semantics.versions import Version, Versions

_INPUTS = 256
_EVERY_INPUT = 1100  # an i8 and an i1, or two i5, each also poison
_MAX_VSCALE = 16  # SVE's
_VECTOR_BITS = regex.compile(r"(?:zvl|riscv-v-vector-bits-min=)(\d{3,5})")  # +zvl256b


def check_ir(jobs: Sequence[Job], resources: Resources) -> list[Results]:
    known: dict[object, Result] = {}  # a test's RUN lines often give the same code
    checks = (_Check(Versions(job), known, resources) for job in jobs)
    return [{name: guarded(partial(c.result, name)) for name in c.job.functions} for c in checks]


def check_function(
    source: Module,
    name: str,
    new: Version,
    old: Callable[[], Version] | None = None,
    pipeline: Pipeline = Pipeline(),
    resources: Resources = Resources(),
    contract: Contract | None = None,
) -> Result:
    """`old` gives the code before the change, or raises Unchecked."""
    function, contract = source.function(name), contract or _contract(source, name, pipeline)
    code = _Interpreted(lambda: new)

    def subjects(name: str) -> Iterator[Subject]:
        for vscale in _vscales(function, pipeline):
            reference = Reference(source, name, contract, vscale)
            program = code.program(reference)
            sample = Sample(reference, _INPUTS, _EVERY_INPUT, resources.effort, program)
            ordered = any(is_ordered(i) for each in program.functions for i in each.instructions)
            never_tested = Finding(Semantic.ORDERING) if ordered else None
            gained = gained_flags(reference.source.functions, program.functions)
            if gained and not contract.old_code:
                never_tested = Finding(Semantic.GAINED_FLAG, (gained[0],))
            if not contract.old_code:
                never_tested = never_tested or unconfirmed(
                    reference.source.functions, program.functions
                )
            yield Subject(name, sample, old is not None, never_tested=never_tested)
            if not reference.scalable:
                return
        # A dependence distance or a folded comparison is often safe for all but the longest.
        if (longest := _longest(function)) > vscale:
            reference = Reference(source, name, contract, longest)
            sample = Sample(reference, ENOUGH_INPUTS, new=code.program(reference))
            yield Subject(name, sample, old is not None, only_refutes=True)

    before = _Interpreted(cache(old or (lambda: new)))
    return check_functions([name], subjects, code, lambda: before, resources)[name]


def _contract(source: Module, name: str, pipeline: Pipeline) -> Contract:
    # Any other pass knows only a callee's attributes.
    follows_calls = bool(pipeline.across_functions)
    contract = contract_of(Setting(source, source.function(name), pipeline, follows_calls))
    return replace(contract, old_code=pipeline.tool != "opt")


def _vscales(function: Function, pipeline: Pipeline) -> list[int]:
    if "vscale_range" in function.attributes:
        bounds = [int(word) for word in function.attributes["vscale_range"].split(",")]
        return list(dict.fromkeys((bounds[0], min(2 * bounds[0], bounds[-1] or 2 * bounds[0]))))
    # RISC-V's V has registers of at least 128 bits, and counts in 64.
    options = " ".join(map("=".join, pipeline.options.items()))
    bits = max(map(int, ["128", *_VECTOR_BITS.findall(options)]))
    least = bits // 64 if pipeline.architecture.startswith("riscv") else 1
    exact = pipeline.options.get("riscv-v-vector-bits-max") == str(bits)
    return [least] if exact else [least, 2 * least]


def _longest(function: Function) -> int:
    """0 unless the function says so, and it is short enough to run."""
    bound = int(function.attributes.get("vscale_range", "0").split(",")[-1])
    return bound if bound <= _MAX_VSCALE else 0


class _Interpreted:
    by = Method.INTERPRETER
    batch = 1  # each run guides the next input

    def __init__(self, version: Callable[[], Version]) -> None:
        self._version = version
        self._programs: dict[Reference, Program] = {}

    def program(self, reference: Reference) -> Program:
        if reference not in self._programs:
            module, function = self._version()
            if _type_of(function) != _type_of(reference.function):
                raise Unchecked(Semantic.SIGNATURE)
            self._programs[reference] = reference.compile(module, function)
        return self._programs[reference]

    def run(self, subjects: Sequence[Subject]) -> list[Iterator[Observation]]:
        return [self._observations(subject) for subject in subjects]

    def blocks(self, subject: Subject, ran: Set[int]) -> Mapping[int, str]:
        """A block that ends in `unreachable` runs on no input that counts. Where the source has
        none, the compiler claims that it is dead, and no run can confirm that."""
        inherited = undefined_blocks(subject.reference.function)
        return reachable(self.program(subject.reference).function, ran, undefined=not inherited)

    def _observations(self, subject: Subject) -> Iterator[Observation]:
        program = self.program(subject.reference)
        for trial in subject.trials:
            first = program.run(trial.inputs, steps=3 * max(MAX_STEPS, trial.expected.steps))
            yield Observation(first, None, partial(program.runs, trial.inputs, first, ()))


class _Check:
    """The functions of one RUN line."""

    def __init__(
        self, versions: Versions, known: dict[object, Result], resources: Resources
    ) -> None:
        self.job = versions.job
        self._versions = versions
        self._known = known
        self._resources = resources

    def result(self, name: str) -> Result:
        self._resources.check_time()
        contract = _contract(self._versions.source, name, self._versions.pipeline)
        if not (output := self._versions.output):
            return self._from_checks(name, contract)
        if name not in output.defined:
            return unchecked(Semantic.NOT_IN_OUTPUT)
        return self._check(name, (output, output.function(name)), contract, whole=True)

    def _from_checks(self, name: str, contract: Contract) -> Result:
        job, versions = self.job, self._versions
        checked = versions.new_checks(name)
        version = checked.module, checked.reading()
        result = self._check(name, version, contract, whole=checked.whole)
        if result.status is not Behaviour.WRONG:
            return _as_far_as_shown(result, checked, versions.pipeline)
        old = job.before.view(job.old_prefixes).get(name)
        deadline = time.thread_time() + SECONDS
        for other in checked.other_readings(None if result.old_code_too else old):
            if time.thread_time() > deadline:
                return unchecked(Semantic.UNNAMED_ARGUMENTS)
            again = self._check(name, (checked.module, other), contract, whole=False)
            if again.incomplete:
                return again
            # With its blocks mixed up, a reading often has a loop that never ends.
            if again.status is not Behaviour.WRONG and again.finding != STEP_LIMIT:
                return unchecked(Semantic.UNNAMED_ARGUMENTS)
        return result

    def _check(self, name: str, new: Version, contract: Contract, *, whole: bool) -> Result:
        source, pipeline = self._versions.source, self._versions.pipeline
        module, code = new
        used = [
            module.declaration(each) if module.is_function(each) else module.source_of("@" + each)
            for each in sorted(globals_of(code))
        ]
        plain = _without_names(source.function(name)) if whole else None
        if plain and not contract.follows_calls and plain == _without_names(code):
            return Result(Behaviour.PROVED, Method.INPUT)
        vscales = _vscales(code, pipeline)
        key = (
            source.text,
            repr((replace(code, text=""), used, contract, vscales, source.layout.text)),
        )
        result = self._known.get(key) or check_function(
            source,
            name,
            new,
            partial(self._versions.old, name),
            pipeline,
            self._resources,
            contract,
        )
        # Another RUN line may have other old code, other metadata, or other callees of callees.
        hidden = contract.follows_calls or any(each.metadata for each in code.instructions)
        if result.status is not Behaviour.WRONG and not hidden:
            self._known[key] = result
        return result


def _as_far_as_shown(result: Result, checked: CheckedFunction, pipeline: Pipeline) -> Result:
    """What the checks hide was not run, so a result that is not wrong must own up to it."""
    if result.status is Behaviour.UNCHECKED:
        return result
    if checked.ambiguous:
        return unchecked(Semantic.UNNAMED_ARGUMENTS)
    if not checked.shows_attributes and any("attr" in name for name in pipeline.passes):
        return unchecked(Semantic.PARTIAL_CHECKS)  # inferring them is all that the pass does
    hidden = [Finding(Assumed.HIDDEN_METADATA, (kind,)) for kind in checked.hidden_metadata]
    if checked.hides_call_attributes or (
        pipeline.across_functions and not checked.shows_attributes
    ):
        hidden.append(Finding(Assumed.HIDDEN_ATTRIBUTES))
    if not hidden:
        return result
    return replace(result, status=Behaviour.TESTED, assumed=(*result.assumed, *hidden))


def _type_of(function: Function) -> object:
    return function.result, [parameter.type for parameter in function.parameters]


def _without_names(function: Function) -> object:
    """Equal for two functions that differ only in the names of their values and blocks.

    None if there is metadata, whose numbers mean different things in two modules, or a cmpxchg,
    whose two orderings are not told apart.
    """
    if any(each.metadata or each.opcode == "cmpxchg" for each in function.instructions):
        return None
    names = [p.name for p in function.parameters] + [i.name for i in function.instructions]
    values = {name: str(number) for number, name in enumerate(names)}
    labels = {label: str(number) for number, label in enumerate(function.blocks)}

    def numbered(operand: Operand) -> Operand:
        return (
            Local(operand.type, values.get(operand.name, ""))
            if isinstance(operand, Local)
            else operand
        )

    body = [
        replace(
            instruction,
            name=None,
            operands=tuple(map(numbered, instruction.operands)),
            labels=tuple(labels.get(label, "") for label in instruction.labels),
            call=instruction.call
            and replace(
                site := instruction.call,
                callee=numbered(site.callee),
                bundles=tuple((tag, tuple(map(numbered, given))) for tag, given in site.bundles),
            ),
        )
        for instruction in function.instructions
    ]
    parameters = [(p.type, p.attributes) for p in function.parameters]
    return function.result, function.result_attributes, function.attributes, parameters, body

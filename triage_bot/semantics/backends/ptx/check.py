"""Holds the PTX that llc printed against the test's IR, by interpreting both."""

import re
from collections.abc import Mapping, Sequence, Set
from functools import partial
from random import Random

from triage_bot.findings.machine import MachineCode
from triage_bot.findings.semantics import Semantic
from triage_bot.records.triage import Method
from triage_bot.semantics.backends.interpreted import Texts, check_in_turn, new_and_old
from triage_bot.semantics.backends.machine.refusals import refuse_function_addresses
from triage_bot.semantics.backends.machine.signature import as_called
from triage_bot.semantics.backends.machine.source import (
    direct_calls,
    source_module,
)
from triage_bot.semantics.backends.ptx import parameters
from triage_bot.semantics.backends.ptx.reader import Body, bodies, read_body
from triage_bot.semantics.backends.ptx.thread import Fault, Thread
from triage_bot.semantics.candidate import Observation, Resources, Subject
from triage_bot.semantics.changed import same_input
from triage_bot.semantics.contract.table import contract_of
from triage_bot.semantics.contract.triggers import Setting
from triage_bot.semantics.inputs.sample import Sample, Trial
from triage_bot.semantics.interpreter import world
from triage_bot.semantics.interpreter.run import Call, Outcome
from triage_bot.semantics.interpreter.values import NoReturn, Value
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Attributes, Function, Instruction, walk
from triage_bot.semantics.ir.tokens import Tokens
from triage_bot.semantics.ir.types import VOID, PointerType, Type, scalar
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import Pipeline, pipeline_of
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.refinement import Mismatch
from triage_bot.semantics.result import Results
from triage_bot.semantics.unchecked import Unchecked

_SHORT_POINTERS = "-p3:32:32-p4:32:32-p5:32:32-p7:32:32"
_SHORT_POINTER_TYPES = tuple(map(PointerType, (3, 4, 5, 7)))
# .param .b64 f_param_0
_WIDE_PARAMETER = re.compile(r"^\t\.param \.[bu]64 (?:\.[^\n]* )?([\w$]+)_param_(\d{1,4})\b", re.M)
_TENSOR_POINTERS = "-p6:32:32"
_INPUTS = 64  # fewer than for assembly, since Python runs the new code too
_EVERY_INPUT = 512
_MAX_STEPS = 100_000  # for all inputs of a function


def check_ptx(jobs: Sequence[Job], resources: Resources) -> list[Results]:
    return [_check(job, resources) for job in jobs]


def split_ptx(output: str) -> dict[str, str]:
    """Each function's body. Of the rest, only the widths of parameters are read."""
    return {**bodies(output), "": "_".join(map("_".join, _WIDE_PARAMETER.findall(output)))}


def _check(job: Job, resources: Resources) -> Results:
    new, old = map(_Code, new_and_old(job, bodies))
    return check_in_turn(job, partial(_subjects, job, new), (new, old), resources, "PTX")


def _subjects(job: Job, code: "_Code", name: str) -> list[Subject]:
    pipeline = pipeline_of(job.after, job.run)
    short = "nvptx-short-ptr" in pipeline.options or _has_short_pointer_abi(job, pipeline)
    layout = _TENSOR_POINTERS + _SHORT_POINTERS * short
    module = source_module(job.source, job.run.architecture, layout)
    contract = contract_of(Setting(module, module.function(name), pipeline))
    reference = Reference(module, name, contract)
    refuse_function_addresses(module, reference.function)
    _refuse_casts(reference.function)
    code.body(name)
    return [Subject(name, Sample(reference, _INPUTS, _EVERY_INPUT), same_input(job, name))]


def _has_short_pointer_abi(job: Job, pipeline: Pipeline) -> bool:
    """llc 23.1 and older ignore the option, which shows in the parameters that they declare."""
    if pipeline.options.get("target-abi") != "shortptr":
        return False
    module = source_module(job.source, job.run.architecture)
    return not any(
        module.declaration(name).parameters[int(number)].type in _SHORT_POINTER_TYPES
        for name, number in _WIDE_PARAMETER.findall(job.output or "")
        if name in module.defined and int(number) < len(module.declaration(name).parameters)
    )


def _refuse_casts(function: Function) -> None:
    """Only a cast to or from the generic address space keeps the address."""
    for each in (part for instruction in function.instructions for part in walk(instruction)):
        if isinstance(each, Instruction) and each.opcode == "addrspacecast":
            types = scalar(each.type), scalar(each.operands[0].type)
            if PointerType() not in types:
                raise Unchecked(Semantic.UNSUPPORTED, "addrspacecast")


class _Code:
    by = Method.PTX
    batch = 1000  # the limit on steps is for all of them

    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self._bodies: dict[str, Body] = {}

    def body(self, name: str) -> Body:
        if name not in self._bodies:
            text = self._texts.of(name)
            if self._texts.from_checks and not text.startswith("{\n"):
                raise Unchecked(Semantic.PARTIAL_CHECKS)
            self._bodies[name] = read_body(text)
        return self._bodies[name]

    def run(self, subjects: Sequence[Subject]) -> list[list[Observation | Unchecked]]:
        return [self._observations(subject) for subject in subjects]

    def blocks(self, subject: Subject, ran: Set[int]) -> Mapping[int, str]:
        return self.body(subject.name).blocks_that_may_return()

    def _observations(self, subject: Subject) -> list[Observation | Unchecked]:
        observations: list[Observation | Unchecked] = []
        steps = 0
        try:
            for trial in subject.trials:
                invocation = _Invocation(trial)
                observation = invocation.observe(self.body(subject.name))
                observation.outcome.blocks = invocation.thread.blocks
                observations.append(observation)
                if (steps := steps + invocation.thread.steps) > _MAX_STEPS:
                    break
        except Unchecked as error:
            observations.append(error)
        return observations


class _Invocation:
    """One call of the function under test. Its own calls are recorded, not followed."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._function = trial.reference.function
        self._module = trial.reference.world.source
        self._layout = trial.reference.world.layout
        self._calls: list[Call] = []
        self._breach: Mismatch | None = None
        self.thread = Thread(trial.reference.addresses, self._call, Random(trial.seed))

    def observe(self, body: Body) -> Observation:
        function, thread = self._function, self.thread
        for address, data in self._trial.image:
            thread.store(address, data)
        self._pass_arguments()
        returns = function.result != VOID
        result = thread.allocate(
            "func_retval0", self._layout.size(function.result) if returns else 0
        )
        try:
            if not thread.run(body):
                raise Unchecked(MachineCode.UNKNOWN_PTX, "}")
        except NoReturn:
            return Observation(Outcome(calls=tuple(self._calls), returned=False), self._breach)
        except Fault as fault:
            return Observation(Outcome(undefined=str(fault)))
        expected, attributes = self._trial.expected.value, function.result_attributes
        value = self._read(result, function.result, attributes, expected) if returns else None
        arena = range(world.ARENA, world.ARENA + world.ARENA_SIZE)
        memory = {address: thread.memory[address] for address in thread.written if address in arena}
        return Observation(Outcome(value, memory, tuple(self._calls)), self._breach)

    def _pass_arguments(self) -> None:
        pairs = zip(self._function.parameters, self._trial.inputs.arguments, strict=True)
        for index, (parameter, value) in enumerate(pairs):
            name = f"{self._function.name}_param_{index}"
            if type_ := self._by_value(parameter.attributes):
                size = self._layout.size(type_)
                data = self.thread.load(value.address, size)
                self.thread.store(self.thread.allocate(name, size), data)
            else:
                address = self.thread.allocate(name, self._layout.size(parameter.type))
                parameters.write(
                    self.thread, address, value, parameter.type, parameter.attributes, self._layout
                )
        self.thread.written.clear()

    def _call(self, name: str, arguments: Sequence[int], result: int | None) -> None:
        callee = _callee(self._module, self._function, name)
        expected = self._trial.expected.calls[len(self._calls) :][:1]
        same = expected[0] if expected and expected[0].name == name else None
        values, pointees = [], {}
        for index, (address, parameter) in enumerate(
            zip(arguments, callee.parameters, strict=True)
        ):
            if type_ := self._by_value(parameter.attributes):
                # The back end copies field by field, so padding may hold anything.
                pointees[index] = dict(same.pointees[index]) if same else {}
                for offset in parameters.value_offsets(type_, self._layout):
                    pointees[index][offset] = self.thread.load(address + offset, 1)[0]
                values.append(address)
            else:
                wanted = same.arguments[index] if same else None
                values.append(self._read(address, parameter.type, parameter.attributes, wanted))
        types = tuple(parameter.type for parameter in callee.parameters)
        self._calls.append(Call(name, types, tuple(values), pointees=pointees))
        if "noreturn" in callee.attributes:
            raise NoReturn
        if result is not None and same:
            attributes = callee.result_attributes
            parameters.write(
                self.thread, result, same.result, callee.result, attributes, self._layout
            )

    def _by_value(self, attributes: Attributes) -> Type | None:
        """Such a parameter holds the bytes, not their address."""
        written = attributes.get("byval")
        return Tokens(written, self._module).type() if written else None

    def _read(self, address: int, type_: Type, attributes: Attributes, expected: Value) -> Value:
        value = parameters.read(self.thread, address, type_, self._layout)
        # The upper bits of poison or undef may be anything.
        if value == expected and not parameters.is_extended(
            self.thread, address, type_, attributes
        ):
            self._breach = Mismatch(f"{type_} extended", f"{type_} not extended")
        return value


def _callee(module: Module, caller: Function, name: str) -> Function:
    call = next((call for callee, call in direct_calls(caller) if callee == name), None)
    if call is None:
        raise Unchecked(MachineCode.MISSING_SYMBOL, name)
    if module.function(name).variadic:
        raise Unchecked(MachineCode.CONVENTION, "...")
    return as_called(module.function(name), call)

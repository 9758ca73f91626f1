"""Holds the PTX that llc printed against the test's IR, by interpreting both."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.finding import Finding
from triage_bot.findings.machine import MachineCode
from triage_bot.findings.semantics import Semantic
from triage_bot.records.triage import Behaviour, Method
from triage_bot.semantics.backends.machine.leeway import Leeway, leeway_of
from triage_bot.semantics.backends.machine.options import assumptions
from triage_bot.semantics.backends.machine.refusals import refuse_function_addresses
from triage_bot.semantics.backends.machine.signature import as_called
from triage_bot.semantics.backends.machine.source import (
    direct_calls,
    same_input,
    source_module,
    spelled_out,
)
from triage_bot.semantics.backends.machine.trials import (
    Observation,
    Subject,
    Trial,
    examine,
    sample,
)
from triage_bot.semantics.backends.ptx import parameters
from triage_bot.semantics.backends.ptx.reader import Body, bodies, read_body
from triage_bot.semantics.backends.ptx.thread import Fault, Thread
from triage_bot.semantics.interpreter import world
from triage_bot.semantics.interpreter.run import Call, Outcome
from triage_bot.semantics.interpreter.values import NoReturn, Value
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Attributes, Function, Instruction, walk
from triage_bot.semantics.ir.tokens import Tokens
from triage_bot.semantics.ir.types import VOID, PointerType, Type, scalar
from triage_bot.semantics.job import Job
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.refinement import Mismatch
from triage_bot.semantics.result import Result, gave_up
from triage_bot.semantics.unchecked import Unchecked

_SHORT_POINTERS = "-p3:32:32-p4:32:32-p5:32:32-p7:32:32"  # with -nvptx-short-ptr
_TENSOR_POINTERS = "-p6:32:32"
_INPUTS = 64  # fewer than for assembly, since Python runs the new code too
_MAX_STEPS = 100_000  # for all inputs of a function


def check_ptx(job: Job, deadline: float = math.inf) -> dict[str, Result]:
    """`deadline` is on `time.time()`."""
    new = _Code(job.output, job.after, job.run.prefixes)
    old = _Code(job.base_output, job.before, job.old_prefixes)
    results, wrong = {}, 0
    for name in job.functions:
        try:
            if time.time() > deadline:
                raise Unchecked(Semantic.OUT_OF_TIME)
            subjects = [_subject(job, name, new)]
            (result,) = examine(subjects, new.run, old.run, Method.PTX, wrong)
        except Exception as error:
            result = gave_up(error)
        wrong += result.status is Behaviour.WRONG
        results[name] = replace(result, target="PTX")
    return results


def _subject(job: Job, name: str, code: "_Code") -> Subject:
    llc = job.run.compiler
    assert llc
    layout = _TENSOR_POINTERS + _SHORT_POINTERS * llc.has("nvptx-short-ptr")
    module = source_module(job.after.text, job.run.architecture, layout)
    assumed = assumptions(llc)
    reference = Reference(module, name, hardware=True, follow_calls=False, attributes=assumed)
    refuse_function_addresses(module, reference.function)
    _refuse_casts(reference.function)
    code.body(name)
    leeway = leeway_of(reference, llc)
    if any(each.opcode == "frem" for each in reference.function.instructions):
        # The back end has always computed a - trunc(a / b) * b, which is not exact.
        leeway = Leeway(Finding(MachineCode.RELAXED, ("frem",)), rounding=True)
    return Subject(name, reference, sample(reference, _INPUTS), leeway, same_input(job, name))


def _refuse_casts(function: Function) -> None:
    """Only a cast to or from the generic address space keeps the address."""
    for each in (part for instruction in function.instructions for part in walk(instruction)):
        if isinstance(each, Instruction) and each.opcode == "addrspacecast":
            types = scalar(each.type), scalar(each.operands[0].type)
            if PointerType() not in types:
                raise Unchecked(Semantic.UNSUPPORTED, "addrspacecast")


class _Code:
    """The functions of an output or, where there is none, of a test's check lines."""

    def __init__(self, output: str | None, test: TestFile, prefixes: tuple[str, ...]) -> None:
        self._printed = None if output is None else bodies(output)
        self._test = test
        self._prefixes = prefixes
        self._bodies: dict[str, Body] = {}

    def body(self, name: str) -> Body:
        if name not in self._bodies:
            if self._printed is not None and name not in self._printed:
                raise Unchecked(Semantic.NOT_IN_OUTPUT)
            text = self._checked(name) if self._printed is None else self._printed[name]
            self._bodies[name] = read_body(text)
        return self._bodies[name]

    def run(self, subjects: Sequence[Subject]) -> list[list[Observation | Unchecked]]:
        return [self._observations(subject) for subject in subjects]

    def _checked(self, name: str) -> str:
        lines = spelled_out(self._test, self._prefixes, name)
        if not lines or lines[0] != "{":
            raise Unchecked(Semantic.PARTIAL_CHECKS)
        return "\n".join(lines[1:])

    def _observations(self, subject: Subject) -> list[Observation | Unchecked]:
        observations: list[Observation | Unchecked] = []
        steps = 0
        try:
            for trial in subject.trials:
                invocation = _Invocation(trial)
                observations.append(invocation.observe(self.body(subject.name)))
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

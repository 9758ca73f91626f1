"""Compiles one function to closures over a list of registers."""

from collections.abc import Callable, Sequence
from operator import itemgetter

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.attributes import (
    check_function_attributes,
    guard,
    with_implied,
)
from triage_bot.semantics.interpreter.calls import call_operands
from triage_bot.semantics.interpreter.constants import operation_of, value_of, weight
from triage_bot.semantics.interpreter.context import Context
from triage_bot.semantics.interpreter.fast_math import flags_of, function_flags, result_flags
from triage_bot.semantics.interpreter.frames import promises_of, with_frame
from triage_bot.semantics.interpreter.state import STEP_LIMIT
from triage_bot.semantics.interpreter.values import (
    Inconclusive,
    Operation,
    Undefined,
    Unwinding,
    Value,
)
from triage_bot.semantics.ir.signatures import called_intrinsic
from triage_bot.semantics.ir.syntax import (
    Constant,
    Function,
    Instruction,
    Local,
    Operand,
    with_noreturn,
)
from triage_bot.semantics.ir.types import VOID, Type, VectorType
from triage_bot.semantics.unchecked import Unchecked

Registers = list[Value]
Step = Callable[[Registers], None]
Jump = Callable[[Registers], int]  # gives the number of the next block

_RETURN = -1
_RESULT = 0  # the register of the returned value; the arguments follow
_MAX_DEPTH = 24
_LOOP_STEPS = 500  # between two tests for an endless loop
_MAX_ARGUMENT_SCALARS = 8192
# About how many plain instructions these take as long as
_STEPS = {"load": 10, "store": 6, "call": 8, "getelementptr": 3}


class Body:
    def __init__(self, context: Context, function: Function) -> None:
        check_function_attributes(function.attributes)
        self._context = context
        self._function = function
        self._labels = {label: number for number, label in enumerate(function.blocks)}
        self._template: Registers = [None]
        self._registers: dict[Local, int] = {}
        self.last: Registers = []  # of the latest call
        self.comparisons: list[tuple[int, int]] = []  # the registers of each scalar icmp
        for parameter in function.parameters:
            self._define(parameter.name, parameter.type)
        for instruction in function.instructions:
            if instruction.name is not None:
                self._define(instruction.name, instruction.type)
        self._marked = self._marked_allocas()
        self._entry = list(filter(None, self._argument_steps()))
        self._blocks = [self._block(label, block) for label, block in function.blocks.items()]
        arguments = sum(weight(context, parameter.type) for parameter in function.parameters)
        self._setup = arguments + len(self._template) // 16  # steps
        if arguments > _MAX_ARGUMENT_SCALARS:
            raise Unchecked(Semantic.TOO_LARGE)
        calls = any(each.call or each.opcode == "resume" for each in function.instructions)
        parameters = [each.attributes for each in function.parameters]
        promises = promises_of(function.name, function.attributes, parameters, calls=calls)
        self.run = with_frame(context.memory, promises, self._run) if promises else self._run

    def _run(self, arguments: Sequence[Value]) -> Value:
        state, blocks, count = self._context.state, self._blocks, len(self._function.parameters)
        state.depth += 1
        state.steps -= self._setup
        if state.depth > _MAX_DEPTH:
            raise Inconclusive(STEP_LIMIT)
        registers = self.last = self._template.copy()
        visited = state.visited if state.depth == 1 else set()
        registers[1 : count + 1] = arguments[:count]
        for step in self._entry:
            step(registers)
        number = 0
        earlier: list[object] = []
        due = 0 if state.uses_memory or state.steps < _LOOP_STEPS else state.steps - _LOOP_STEPS
        while number != _RETURN:
            cost, steps, jump = blocks[number]
            visited.add(number)
            state.steps -= cost
            if state.steps < due:
                # Without memory, a run that returns to the same block and registers never ends.
                now = number, registers.copy(), state.choices.first[len(state.made) :]
                state.spend(state.steps + 1 if now in earlier else 0)
                earlier.append(now)
                due = max(state.steps - _LOOP_STEPS, 0)
            for step in steps:
                step(registers)
            number = jump(registers)
        state.depth -= 1
        return registers[_RESULT]

    def value_in(self, registers: Registers, operand: Operand) -> Value:
        """As a run has left it."""
        if isinstance(operand, Local):
            return registers[self._registers[operand]]
        return value_of(self._context, operand)

    def _define(self, name: str, type_: Type) -> None:
        weight(self._context, type_)
        self._registers[Local(type_, name)] = len(self._template)
        self._template.append(None)

    def _register(self, operand: Operand) -> int:
        if isinstance(operand, Local):
            return self._registers[operand]
        weight(self._context, operand.type)
        self._template.append(value_of(self._context, operand))
        return len(self._template) - 1

    def _marked_allocas(self) -> set[str | None]:
        """An alloca with a `llvm.lifetime.start` is dead until then."""
        instructions = list(self._function.instructions)
        marks = [i for i in instructions if i.call and called_intrinsic(i) == "lifetime.start"]
        names = {getattr(mark.operands[-1], "name", None) for mark in marks}
        for each in reversed(instructions) if names else ():
            if each.name in names and each.opcode in ("bitcast", "getelementptr"):
                base, *indices = each.operands
                if all(isinstance(index, Constant) and index.value == 0 for index in indices):
                    names.add(getattr(base, "name", None))
        return names

    def _argument_steps(self) -> list[Step | None]:
        context, steps = self._context, list[Step | None]()
        flags = function_flags(self._function.attributes) if context.state.source else frozenset()
        for register, parameter in enumerate(self._function.parameters, 1):
            checks = (
                result_flags(context, parameter.type, flags - {"nsz"}),
                guard(context, parameter.type, with_implied(context, parameter.attributes)),
            )
            steps += [_step(check, register, [register]) for check in checks if check]
        return steps

    def _block(self, label: str, block: Sequence[Instruction]) -> tuple[int, list[Step], Jump]:
        context, steps, cost = self._context, [], 1
        # A driver's callee returns unless it is told so beforehand.
        block = with_noreturn(block) if context.world.hardware else block
        for instruction in block[:-1]:
            operands = call_operands(instruction) if instruction.call else instruction.operands
            types = [value.type for value in (instruction, *operands) if value.type != VOID]
            cost += max((weight(context, type_) for type_ in types), default=1)
            cost += _STEPS.get(instruction.opcode, 0)
            target = self._target(instruction)
            if instruction.opcode == "phi":
                if check := result_flags(context, instruction.type, flags_of(context, instruction)):
                    steps.append(_step(check, target, [target]))
                continue
            sources = [self._register(operand) for operand in operands]
            steps.append(_step(operation_of(context, instruction), target, sources))
            if instruction.opcode == "alloca" and instruction.name in self._marked:
                steps.append(_step(lambda p: context.state.dead.add(p.block), _RESULT, [target]))
            if instruction.opcode == "icmp" and not isinstance(operands[0].type, VectorType):
                self.comparisons.append((sources[0], sources[1]))
        return cost, steps, self._terminator(label, block[-1])

    def _terminator(self, label: str, instruction: Instruction) -> Jump:
        opcode, state = instruction.opcode, self._context.state
        if opcode == "ret":
            return self._return(instruction)
        if opcode == "unreachable":
            return _unreachable
        if opcode == "resume":
            return _resume
        edges = [self._edge(label, successor) for successor in instruction.labels]
        if opcode == "invoke":
            return self._invoke(instruction, *edges)
        if not instruction.operands:
            return edges[0]
        condition, *cases = instruction.operands
        register, default = self._register(condition), edges[opcode == "br"]
        values = [value_of(self._context, case) for case in cases]
        table = {1: edges[0]} if opcode == "br" else dict(zip(values, edges[1:], strict=True))

        def branch(registers: Registers) -> int:
            value = registers[register]
            if value.__class__ is not int:
                value = state.required(value, condition.type, opcode)
            return table.get(value, default)(registers)

        return branch

    def _invoke(self, instruction: Instruction, normal: Jump, unwind: Jump) -> Jump:
        if self._context.world.hardware:  # a driver's callees cannot throw
            raise Unchecked(Semantic.UNSUPPORTED, "invoke")
        state = self._context.state
        sources = [self._register(operand) for operand in call_operands(instruction)]
        call = _step(operation_of(self._context, instruction), self._target(instruction), sources)

        def invoke(registers: Registers) -> int:
            depth, follow = state.depth, normal
            state.invokes += 1
            try:
                call(registers)
            except Unwinding:
                state.depth, follow = depth, unwind
            state.invokes -= 1
            return follow(registers)

        return invoke

    def _target(self, instruction: Instruction) -> int:
        name = instruction.name
        return _RESULT if name is None else self._registers[Local(instruction.type, name)]

    def _edge(self, label: str, successor: str) -> Jump:
        """Sets the successor's phis, all at once."""
        number, targets, sources = self._labels[successor], [], []
        for phi in self._function.blocks[successor]:
            if phi.opcode != "phi" or phi.name is None:
                break
            targets.append(self._registers[Local(phi.type, phi.name)])
            sources.append(self._register(phi.operands[phi.labels.index(label)]))

        def jump(registers: Registers) -> int:
            for target, value in zip(targets, [registers[s] for s in sources], strict=True):
                registers[target] = value
            return number

        return jump if targets else lambda registers: number

    def _return(self, instruction: Instruction) -> Jump:
        context, function = self._context, self._function
        state = context.state
        source = self._register(instruction.operands[0]) if instruction.operands else _RESULT
        fast_math = result_flags(context, function.result, flags_of(context, instruction))
        given = (fast_math, guard(context, function.result, function.result_attributes))
        checks = [check for check in given if check and instruction.operands]

        def leave(registers: Registers) -> int:
            while state.allocas and state.allocas[-1].depth >= state.depth:
                state.freed.add(state.allocas.pop())
            value = registers[source]
            for check in checks:
                value = check(value)
            registers[_RESULT] = value
            return _RETURN

        return leave


def _unreachable(registers: Registers) -> int:
    raise Undefined("unreachable")


def _resume(registers: Registers) -> int:
    raise Unwinding


def _step(operation: Operation, target: int, sources: Sequence[int]) -> Step:
    if len(sources) == 2:
        a, b = sources

        def step(registers: Registers) -> None:
            registers[target] = operation(registers[a], registers[b])

    elif len(sources) > 2:
        get = itemgetter(*sources)

        def step(registers: Registers) -> None:
            registers[target] = operation(*get(registers))

    elif sources:
        a = sources[0]

        def step(registers: Registers) -> None:
            registers[target] = operation(registers[a])

    else:

        def step(registers: Registers) -> None:
            registers[target] = operation()

    return step

"""A function, with those that it calls, ready to run."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter import floating, integers, vectors
from triage_bot.semantics.interpreter.body import Body
from triage_bot.semantics.interpreter.constants import value_of, weight
from triage_bot.semantics.interpreter.context import Context
from triage_bot.semantics.interpreter.fast_math import MAY_REORDER
from triage_bot.semantics.interpreter.footprint import allocations_left
from triage_bot.semantics.interpreter.memory import Memory
from triage_bot.semantics.interpreter.run import Inputs, Outcome
from triage_bot.semantics.interpreter.state import MAX_STEPS, Choices, State
from triage_bot.semantics.interpreter.values import (
    Block,
    Byte,
    Inconclusive,
    NoReturn,
    Operation,
    Undefined,
    Unwinding,
    Value,
)
from triage_bot.semantics.interpreter.world import World
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.signatures import called_intrinsic
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.ir.types import VOID, FloatType, IntType, scalar
from triage_bot.semantics.unchecked import Unchecked

_ARITHMETIC = frozenset({*integers.INTRINSICS, *floating.INTRINSICS, *vectors.INTRINSICS})
_MAX_FUNCTIONS = 24
_MAX_INSTRUCTIONS = 10_000
_MAX_INITIALIZER = 20_000  # scalars
_RUN_STEPS = 40  # starting a run takes about as long as this many instructions
# The linker may pick another definition, so such a body or initializer says nothing.
_INTERPOSABLE = frozenset({"weak", "linkonce", "extern_weak", "common", "externally_initialized"})
_FIRST_OPTIONS = Choices()
_NO_ALLOCATIONS: Mapping[Hashable, Mapping[int, Byte]] = {}


class Program:
    def __init__(
        self,
        module: Module,
        function: Function,
        world: World,
        *,
        source: bool,
        follow_calls: bool = True,
    ) -> None:
        self.function = function
        self.functions = [function]  # and all that it calls
        self.steps = 0  # of all runs so far
        self._follow_calls = follow_calls
        self._state = State(source=source)
        self._initializers: dict[Block, Sequence[Byte] | None] = {}
        self._bodies: dict[str, Body] = {}
        self.memory = Memory(world, self._state, self.initializer)
        self._context = Context(
            module, world.layout, world, self._state, self.memory, {}, self._body_of
        )
        self._compile()
        self.body = self._bodies[function.name]
        self._state.reset(self._state.inputs, _FIRST_OPTIONS, MAX_STEPS)  # after folding constants
        self._state.uses_memory = not _is_arithmetic(function)

    def _compile(self) -> None:
        for callee in self.functions:  # grows as calls are compiled
            if callee.name in self._bodies:
                continue
            if sum(len(b) for f in self.functions for b in f.blocks.values()) > _MAX_INSTRUCTIONS:
                raise Unchecked(Semantic.TOO_LARGE)
            attributes = dict(callee.attributes)
            # LangRef wants the flag on all instructions of an expression; LLVM often asks only one.
            if any("reassoc" in instruction.flags for instruction in callee.instructions):
                attributes[MAY_REORDER] = "true"
            context = replace(self._context, attributes=attributes)
            self._bodies[callee.name] = Body(context, callee)

    def run(self, inputs: Inputs, choices: Choices = _FIRST_OPTIONS, steps: int = 0) -> Outcome:
        state, value, undefined, unfinished = self._state, None, None, None
        returned, unwound, pointees = True, False, _NO_ALLOCATIONS
        steps = steps or (MAX_STEPS if state.source else 3 * MAX_STEPS)
        state.reset(inputs, choices, steps)
        try:
            try:
                value = self.body.run(inputs.arguments)
            except Unwinding:
                returned, unwound = False, True
            if state.allocations:
                pointees = allocations_left(self.memory, value)
        except Undefined as error:
            undefined = error.args[0]
        except NoReturn:
            returned = False
        except Inconclusive as error:
            unfinished = error.finding
        steps -= max(state.steps, 0)
        self.steps += _RUN_STEPS + steps
        return Outcome(
            value, state.shared, tuple(state.calls), undefined, returned, unwound, unfinished,
            state.writers, pointees, state.pure_calls, state.stores, state.reached, state.written,
            state.options, tuple(state.made), state.all_options, state.notes, steps, state.visited,
            self.body.last,
        )  # fmt: skip

    def runs(
        self,
        inputs: Inputs,
        first: Outcome,
        hints: Sequence[int],
        limit: int,
        *,
        unknown: bool = False,
    ) -> Iterator[Outcome | None]:
        """The outcomes of other choices than `first` made. Ends with None if there are yet more."""
        most = self.steps + MAX_STEPS
        if len(first.choices) > 2:
            # Passes treat the lanes of a vector alike, so the same option for all is tried early.
            for option in range(1, min(max(first.choices) + len(hints), limit // 2)):
                if self.steps > most:
                    break
                limit -= 1
                yield self.run(inputs, Choices((), option, hints, unknown))
        taken: list[int] = []
        sizes = self.run(inputs, Choices(hints=hints)).choices if hints else first.choices
        for _ in range(limit):
            taken += [0] * (len(sizes) - len(taken))
            while taken and taken[-1] + 1 == sizes[len(taken) - 1]:
                taken.pop()
            if not taken:
                return
            if self.steps > most:
                break
            taken[-1] += 1
            outcome = self.run(inputs, Choices(tuple(taken), 0, hints, unknown))
            sizes = outcome.choices
            del taken[len(sizes) :]
            yield outcome
        yield None

    def initializer(self, block: Block) -> Sequence[Byte] | None:
        """The bytes of a constant global, if the module gives them."""
        if block not in self._initializers:
            context, name, data = self._context, block.name[1:], None
            if block.name.startswith("@") and not context.module.is_function(name):
                variable = context.module.variable(name)
                replaceable = not _INTERPOSABLE.isdisjoint(variable.attributes)
                if variable.initializer and (context.world.hardware or not replaceable):
                    weight(context, variable.type, _MAX_INITIALIZER)
                    encode = self.memory.codec.encoder(variable.type)
                    data = encode(value_of(context, variable.initializer))
                    size = context.layout.size(variable.type)
                    if size != block.end - block.start:  # the two modules differ on its type
                        raise Unchecked(Semantic.UNDECLARED, block.name)
                    data += [0] * (size - len(data))
            self._initializers[block] = data
        return self._initializers[block]

    def _body_of(self, name: str) -> Operation | None:
        if not self._follow_calls or name.startswith("llvm."):
            return None
        callee = self._context.module.function(name)
        if not callee.blocks or callee.attributes.keys() & _INTERPOSABLE:
            return None
        if all(function.name != name for function in self.functions):
            if len(self.functions) == _MAX_FUNCTIONS:
                raise Unchecked(Semantic.TOO_LARGE)
            self.functions.append(callee)

        def run(arguments: Sequence[Value]) -> Value:
            if name not in self._bodies:  # an indirect call has only now reached it
                self._compile()
            return self._bodies[name].run(arguments)

        return run


def _is_arithmetic(function: Function) -> bool:
    """Whether it computes with numbers alone: no pointers, and no calls that are recorded."""
    values = [*function.parameters, *(v for i in function.instructions for v in (i, *i.operands))]
    calls = (called_intrinsic(each) for each in function.instructions if each.call)
    numbers = all(v.type == VOID or isinstance(scalar(v.type), IntType | FloatType) for v in values)
    return numbers and all(name in _ARITHMETIC for name in calls)

"""A function, with those that it calls, ready to run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.body import Body
from triage_bot.semantics.interpreter.constants import value_of, weight
from triage_bot.semantics.interpreter.context import Context
from triage_bot.semantics.interpreter.fast_math import MAY_REORDER
from triage_bot.semantics.interpreter.memory import Memory
from triage_bot.semantics.interpreter.run import Inputs, Outcome
from triage_bot.semantics.interpreter.state import MAX_STEPS, Choices, State
from triage_bot.semantics.interpreter.values import (
    Block,
    Byte,
    Inconclusive,
    NoReturn,
    Operation,
    Storage,
    Undefined,
    Unwinding,
)
from triage_bot.semantics.interpreter.world import World
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.unchecked import Unchecked

_MAX_FUNCTIONS = 24
_MAX_INSTRUCTIONS = 10_000
_MAX_INITIALIZER = 20_000  # scalars
_RUN_STEPS = 40  # starting a run takes about as long as this many instructions
# The linker may pick another definition, so these bodies say nothing about a call.
_INTERPOSABLE = frozenset({"weak", "linkonce", "extern_weak", "common"})
_FIRST_OPTIONS = Choices()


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
        for callee in self.functions:  # grows as calls are compiled
            if sum(len(b) for f in self.functions for b in f.blocks.values()) > _MAX_INSTRUCTIONS:
                raise Unchecked(Semantic.TOO_LARGE)
            attributes = dict(callee.attributes)
            # LangRef wants the flag on all instructions of an expression; LLVM often asks only one.
            if any("reassoc" in instruction.flags for instruction in callee.instructions):
                attributes[MAY_REORDER] = "true"
            context = replace(self._context, attributes=attributes)
            self._bodies[callee.name] = Body(context, callee)
        self.body = self._bodies[function.name]
        for name, block in world.globals.items():
            # Alias analysis knows that no other module's function can name such a global.
            if block.storage is Storage.SHARED and module.source_of("@" + name):
                world.calls_see_memory &= not module.variable(name).attributes.keys() & {
                    "internal",
                    "private",
                }

    def run(self, inputs: Inputs, choices: Choices = _FIRST_OPTIONS, steps: int = 0) -> Outcome:
        state = self._state
        state.limit = steps or (MAX_STEPS if state.source else 3 * MAX_STEPS)
        state.reset(inputs, choices)
        value, undefined, returned, finished = None, None, True, True
        try:
            value = self.body(inputs.arguments)
        except Undefined as error:
            undefined = error.args[0]
        except (NoReturn, Unwinding):
            returned = False
        except Inconclusive as error:
            finished, state.doubt = False, error.finding
        steps = state.limit - max(state.steps, 0)
        self.steps += _RUN_STEPS + steps
        return Outcome(
            value,
            state.shared,
            tuple(state.calls),
            undefined,
            returned,
            finished,
            state.doubt,
            state.stores,
            state.reached,
            tuple(state.made),
            state.all_options,
            steps,
            state.visited,
            self.body.last,
        )

    def runs(
        self, inputs: Inputs, first: Outcome, hints: Sequence[int], limit: int
    ) -> Iterator[Outcome | None]:
        """The outcomes of other choices than `first` made. Ends with None if there are yet more."""
        most = self.steps + MAX_STEPS
        if len(first.choices) > 2:
            # Passes treat the lanes of a vector alike, so the same option for all is tried early.
            for option in range(1, min(max(first.choices) + len(hints), limit // 2)):
                if self.steps > most:
                    break
                limit -= 1
                yield self.run(inputs, Choices(then=option, hints=hints))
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
            outcome = self.run(inputs, Choices(tuple(taken), hints=hints))
            sizes = outcome.choices
            del taken[len(sizes) :]
            yield outcome
        yield None

    def initializer(self, block: Block) -> Sequence[Byte] | None:
        """The bytes of a constant global, if the module gives them."""
        if block not in self._initializers:
            context, name, data = self._context, block.name[1:], None
            if not context.module.is_function(name):
                variable = context.module.variable(name)
                if variable.initializer:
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
        return lambda arguments: self._bodies[name](arguments)

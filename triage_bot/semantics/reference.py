"""The test's own function, as the measure for any way of running the new code."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.records.triage import Behaviour, Counterexample, Method
from triage_bot.semantics import showing
from triage_bot.semantics.inputs import shrinking
from triage_bot.semantics.inputs.choosing import Proposals, slots
from triage_bot.semantics.inputs.edge_values import TAME_FLOATS, Pools
from triage_bot.semantics.interpreter.codec import plain_bytes
from triage_bot.semantics.interpreter.program import Program
from triage_bot.semantics.interpreter.run import Inputs, Outcome
from triage_bot.semantics.interpreter.state import MAX_STEPS, MAY_CHOOSE, STEP_LIMIT, Choices
from triage_bot.semantics.interpreter.values import UNKNOWN, Block, Pointer, Storage, Value, leaves
from triage_bot.semantics.interpreter.world import World, arena_addresses
from triage_bot.semantics.ir.floats import FORMATS
from triage_bot.semantics.ir.layout import Layout
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Attributes, Function
from triage_bot.semantics.ir.types import VOID, FloatType, Type, member
from triage_bot.semantics.refinement import Agreement, Answer, Comparison, Mismatch
from triage_bot.semantics.result import Result, unchecked

_ENOUGH_INPUTS = 8
_STEPS = 40_000  # for all runs of the source and the new code
_MOST_STEPS = 130_000  # while there are not enough inputs yet, or all can be tried
_LONG_RUNS = 20_000  # steps. A long loop sees many values, so a few inputs are enough.
_SHORT_RUN = 1500  # steps
_MAX_TOO_LONG = 2  # runs that reach the step limit while no input counts
_MAX_REPEATS = 30  # proposals in a row that were seen before
_MAX_SOURCE_RUNS = 40  # for one outcome of the new code
_MAX_HINTS = 12
_MARGIN = 32  # bytes on each side of what the source touches, in which stray stores are seen
_MAX_WINDOW = 8192


class Reference:
    """With `hardware`, no input is poison, and all objects lie in world.ARENA.

    `attributes` are added to the function's. Without `follow_calls`, a call to a defined function
    is recorded like one to a declared function.
    """

    def __init__(
        self,
        module: Module,
        name: str,
        *,
        vscale: int = 1,
        hardware: bool = False,
        follow_calls: bool = True,
        attributes: Attributes | None = None,
    ) -> None:
        function = module.function(name)
        self.function = replace(function, attributes={**function.attributes, **(attributes or {})})
        self.world = World(module, Layout(module.layout.text, vscale), hardware=hardware)
        self.source = Program(
            module, self.function, self.world, source=True, follow_calls=follow_calls
        )
        self.exhaustive = False  # every input was proposed, and the source ran to its end on each
        self._follow_calls = follow_calls
        self._programs = [self.source]
        self._pools = Pools()
        self._pools.add(self.source.functions)
        self._proposals = Proposals(self.world, self.function, self._pools)
        self._expected: dict[Inputs, Outcome] = {}
        self._void = function.result == VOID
        self._counted_proposals = 0  # repeats too: they show that there are few such inputs
        self._complete = False  # there are no other arguments
        self._lost_in: dict[int, Finding | None] = {}  # blocks of runs that did not finish
        self._unfinished: Finding | None = None

    @property
    def addresses(self) -> dict[str, int]:
        return arena_addresses(self.world.source)

    @property
    def scalable(self) -> bool:
        return self.world.scalable

    @property
    def steps(self) -> int:
        return sum([program.steps for program in self._programs])

    def compile(self, module: Module, function: Function) -> Program:
        """Another version of the function, to run in the same world."""
        program = Program(
            module, function, self.world, source=False, follow_calls=self._follow_calls
        )
        self._programs.append(program)
        self._pools.add(program.functions)
        self._expected.clear()  # it may have told us more about a callee
        return program

    def expected(self, inputs: Inputs) -> Outcome:
        """One of the outcomes that the source allows."""
        if inputs not in self._expected:
            self._expected[inputs] = self.source.run(inputs)
        return self._expected[inputs]

    def counts(self, inputs: Inputs) -> bool:
        """Whether the source is defined on the input, and gives more than poison."""
        outcome = self.expected(inputs)
        if outcome.undefined or not outcome.finished:
            return False
        if outcome.value.__class__ is int or outcome.calls:
            return True
        if any(byte is not None for byte in outcome.memory.values()):
            return True
        if self._void:
            return not outcome.memory
        return any(leaf is not None for leaf in leaves(outcome.value))

    def defined_inputs(self, count: int, every: int = 0, effort: int = 1) -> Iterator[Inputs]:
        """Inputs on which the source is defined, until `count` of them count or the steps run out.

        If the function has no more than `every` inputs, they are all given. `effort`
        multiplies the count and the steps, and only adds to the end of the same sequence.
        """
        listed = self._proposals.every_input(every) or []
        seen: dict[Hashable, bool] = {}  # whether each counts
        counted = repeats = too_long = longest = 0
        count *= effort
        for number, inputs in enumerate(chain(listed, self._proposals), 1):
            ample = number <= len(listed) or counted < _ENOUGH_INPUTS
            if self.steps - MAX_STEPS * bool(too_long) > max(
                _MOST_STEPS * ample, _STEPS * effort
            ) or (too_long > _MAX_TOO_LONG and not counted):
                return
            if number > len(listed) and (
                counted >= count or number > 2 * count + 100 or repeats > _MAX_REPEATS
            ):
                return
            outcome, key = self.expected(inputs), inputs.key
            repeats = repeats + 1 if key in seen else 0
            counts = seen[key] = seen[key] if repeats else self.counts(inputs)
            self._counted_proposals += counts
            if not repeats:
                self._proposals.aim(inputs, self.source.body)
                if not outcome.finished:
                    self._unfinished = outcome.doubt
                    self._lost_in.update(dict.fromkeys(outcome.blocks, outcome.doubt))
                    too_long += outcome.doubt is STEP_LIMIT
                    self._proposals.small = too_long > 0
                    if too_long and counted:  # some inputs end, so the others need less patience
                        self.source.limit_steps(max(_SHORT_RUN, 2 * longest))
                elif not outcome.undefined:
                    if counts:
                        counted += 1
                        longest = max(longest, outcome.steps)
                        self._proposals.learn(inputs, outcome.reached)
                    yield inputs
                    for program in self._programs[1:2]:
                        self._proposals.aim(inputs, program.body)
            if inputs.drawn:
                listed.clear()  # the arguments are not all that goes in
            elif number == len(listed):
                self._complete = True
                self.exhaustive = not (self._unfinished or self.world.globals or self.scalable)
                return

    def sample(self, count: int) -> list[Inputs]:
        if self.world.ordered:  # it can only be found wrong, and such functions come in hundreds
            count = min(count, 2 * _ENOUGH_INPUTS)
        return [inputs for inputs in self.defined_inputs(count, count) if self._fit(inputs)]

    def simpler(self, inputs: Inputs) -> list[Inputs]:
        return list(filter(self._fit, islice(shrinking.simpler(self.function, inputs), 64)))

    def image(self, inputs: Inputs) -> list[tuple[int, bytes]]:
        """The memory that machine code needs before the call, as addresses and bytes."""
        memory, windows = self.source.memory.known(inputs, 0), []
        for block, span in self._windows(inputs):
            constant = block.storage is Storage.CONSTANT and self.source.initializer(block)
            if constant:
                data = constant[span.start - block.start : span.stop - block.start]
            else:  # what the source does not read gets a pattern, in which a stray store shows
                data = [memory.setdefault(address, address * 37 % 251 + 1) for address in span]
            windows.append((span.start, plain_bytes(data, self.world.layout)))
        return windows

    def judge(self, inputs: Inputs, actual: Outcome) -> Answer:
        """Whether the source, by any of its choices, allows what the new code did."""
        first = self.expected(inputs)
        if not actual.finished:
            return actual.doubt or MAY_CHOOSE
        ends_alike = not actual.undefined and (first.value, first.returned) == (
            actual.value,
            actual.returned,
        )
        if ends_alike and first.memory == actual.memory and first.calls == actual.calls:
            return Agreement.YES
        if self.world.hardware:
            hidden = [
                s for block, s in self._windows(inputs) if block.storage is not Storage.SHARED
            ]
            seen = {a: byte for a, byte in actual.memory.items() if not any(a in s for s in hidden)}
            actual = replace(actual, memory=seen) if hidden else actual
        answer = self._compare(inputs, first, actual)
        if isinstance(answer, Agreement):
            return answer
        doubt = first.doubt or actual.doubt
        if first.choices or not first.all_options:
            complete = True
            others = self.source.runs(inputs, first, _hints(actual), _MAX_SOURCE_RUNS)
            for other in others:
                if other and isinstance(found := self._compare(inputs, other, actual), Agreement):
                    if found is not Agreement.UNDECIDED:
                        return found
                    other = None
                complete = complete and other is not None and other.all_options
                doubt = doubt or (other.doubt if other else None)
            if not (complete and first.all_options):
                vague = self.source.run(inputs, Choices(unknown=True))
                answer = self._compare(inputs, vague, actual)
                if not isinstance(answer, Mismatch):
                    return doubt if doubt and doubt != MAY_CHOOSE else Agreement.UNDECIDED
        return Agreement.UNDECIDED if doubt == MAY_CHOOSE else doubt or answer

    def counterexample(self, inputs: Inputs, mismatch: Mismatch) -> Counterexample:
        arguments = showing.inputs(self.world, self.function, inputs)
        return Counterexample(arguments, mismatch.expected, mismatch.actual)

    def conclude(self, judged: Sequence[tuple[Inputs, Answer]], by: Method) -> Result:
        """Wrong, unchecked or tested. Only the caller knows whether it tried every choice."""
        agreed = sum(answer is Agreement.YES and self.counts(inputs) for inputs, answer in judged)
        for inputs, answer in judged:
            if isinstance(answer, Mismatch):
                return Result(
                    Behaviour.WRONG, by, agreed, None, self.counterexample(inputs, answer)
                )
        if self.world.ordered:
            return unchecked(Semantic.ORDERING)
        for inputs, answer in judged:
            # On poison and awkward floats, choices are expected, and such inputs just do not count.
            if answer is Agreement.UNDECIDED and self.is_tame(inputs):
                answer = MAY_CHOOSE
            if isinstance(answer, Finding):
                return Result(Behaviour.UNCHECKED, finding=answer)
        # A block that only ever leads to where we cannot follow has not been tested.
        followed = {block for inputs, _ in judged for block in self.expected(inputs).blocks}
        for block in self._lost_in.keys() - followed:
            return Result(Behaviour.UNCHECKED, finding=self._lost_in[block])
        few = agreed < _ENOUGH_INPUTS and self._counted_proposals < 2 * _ENOUGH_INPUTS
        few &= sum(self.expected(inputs).steps for inputs, _ in judged) < _LONG_RUNS
        if not agreed or (few and not self._complete):
            finding = self._unfinished or Finding(Semantic.FEW_INPUTS)
            return Result(Behaviour.UNCHECKED, finding=finding)
        return Result(Behaviour.TESTED, by, agreed)

    def _compare(self, inputs: Inputs, expected: Outcome, actual: Outcome) -> Agreement | Mismatch:
        if expected.undefined:
            return Agreement.VACUOUS
        if not expected.finished:
            return Agreement.UNDECIDED
        comparison = Comparison(self.world, self.source.memory, inputs, self.function.result)
        return comparison.answer(expected, actual)

    def is_tame(self, inputs: Inputs) -> bool:
        return all(_is_tame(*slot) for slot in slots(self.function, inputs))

    def _fit(self, inputs: Inputs) -> bool:
        return self.counts(inputs) and all(len(s) <= _MAX_WINDOW for _, s in self._windows(inputs))

    def _windows(self, inputs: Inputs) -> Iterator[tuple[Block, range]]:
        reached = dict(self.expected(inputs).reached)
        for pointer in leaves(inputs.arguments):
            if isinstance(pointer, Pointer) and (block := pointer.block):
                whole = block.storage is Storage.BY_VALUE and block.start == block.origin
                low, high = (block.start, block.end) if whole else (pointer.address,) * 2
                reached[block] = (low, high) if whole else reached.get(block, (low, high))
        for block, (low, high) in reached.items():
            if block.storage is not Storage.LOCAL:
                yield block, range(max(low - _MARGIN, block.start), min(high + _MARGIN, block.end))


def _hints(actual: Outcome) -> list[int]:
    """The new code's values are good guesses at what it took undef or freeze to be."""
    values = leaves((actual.value, *actual.registers[:200]))
    return list(dict.fromkeys(v for v in values if isinstance(v, int) and v > 1))[:_MAX_HINTS]


def _is_tame(type_: Type, value: Value) -> bool:
    if isinstance(value, tuple):
        return all(_is_tame(member(type_, index), part) for index, part in enumerate(value))
    if value is None or value is UNKNOWN:
        return False
    return not isinstance(type_, FloatType) or FORMATS[type_.name].decode(value) in TAME_FLOATS

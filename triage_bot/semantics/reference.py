"""The reference: what the test's own function may do on an input."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import chain
from operator import attrgetter

from triage_bot.findings.finding import Finding
from triage_bot.semantics.contract.table import Contract
from triage_bot.semantics.interpreter.aliasing import TAGS
from triage_bot.semantics.interpreter.codec import plain_bytes
from triage_bot.semantics.interpreter.effects import NOT_RETURN
from triage_bot.semantics.interpreter.program import Program
from triage_bot.semantics.interpreter.run import Inputs, Note, Outcome
from triage_bot.semantics.interpreter.state import ADDRESS, MAX_STEPS, MAY_CHOOSE, Choices
from triage_bot.semantics.interpreter.values import Block, Pointer, Storage, leaves
from triage_bot.semantics.interpreter.world import World, arena_addresses
from triage_bot.semantics.ir.layout import Layout
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.ir.types import VOID
from triage_bot.semantics.refinement import Agreement, Answer, Comparison, Mismatch

_MAX_SOURCE_RUNS = 40  # for one outcome of the new code
_MAX_HINTS = 12
_MAX_PATHS = 8
_OBSERVED = attrgetter(
    "value", "returned", "unwound", "memory", "writers", "calls", "pure_calls", "pointees"
)
_STEPS = attrgetter("steps")
_MARGIN = 32  # bytes on each side of what the source touches, in which stray stores are seen


class Reference:
    def __init__(
        self, module: Module, name: str, contract: Contract = Contract(), vscale: int = 1
    ) -> None:
        function = module.function(name)
        self.contract = contract
        self.function = replace(function, attributes={**function.attributes, **contract.attributes})
        self.world = World(
            module,
            Layout(module.layout.text, vscale),
            hardware=contract.hardware,
            callees_write=contract.callees_write,
            optimized=not contract.old_code,
            tagged_callees=[
                each.call.callee
                for each in function.instructions
                if each.call and not TAGS.isdisjoint(each.metadata)
            ],
        )
        self.source = Program(
            module, self.function, self.world, source=True, follow_calls=contract.follows_calls
        )
        self._programs = [self.source]
        self._expected: dict[Inputs, Outcome] = {}
        self._counts: dict[Inputs, bool] = {}
        self._void = function.result == VOID

    @property
    def addresses(self) -> dict[str, int]:
        return arena_addresses(self.world.source)

    @property
    def scalable(self) -> bool:
        return self.world.scalable

    @property
    def steps(self) -> int:
        """Of all versions' runs so far."""
        return sum(map(_STEPS, self._programs))

    def compile(self, module: Module, function: Function) -> Program:
        """Another version of the function, to run in the same world."""
        follows = self.contract.follows_calls
        program = Program(module, function, self.world, source=False, follow_calls=follows)
        self._programs.append(program)
        return program

    def expected(self, inputs: Inputs, steps: int = MAX_STEPS) -> Outcome:
        """One of the outcomes that the source allows."""
        if inputs not in self._expected:
            outcome = self.source.run(inputs, steps=steps)
            # Undefined behaviour after a call excuses nothing if that call does not return.
            if outcome.undefined and (last := self._last_call(outcome)) is not None:
                inputs.last_call = last
                inputs.conduct.clear()
                if outcome.undefined != "unreachable" or isinstance(last, tuple):
                    self._counts[inputs] = False  # the rest of the last block never runs
                outcome = self.source.run(inputs, steps=steps)
            self._expected[inputs] = outcome
        return self._expected[inputs]

    def counts(self, inputs: Inputs) -> bool:
        """Whether the source is defined on the input, and gives more than poison."""
        if inputs not in self._counts:
            self._counts.setdefault(inputs, self._gives_a_result(self.expected(inputs)))
        return self._counts[inputs]

    def _gives_a_result(self, outcome: Outcome) -> bool:
        if outcome.undefined or outcome.unfinished:
            return False
        if outcome.value.__class__ is int or outcome.calls:
            return True
        if any(byte is not None for byte in outcome.memory.values()):
            return True
        if self._void:
            return not outcome.memory
        return any(leaf is not None for leaf in leaves(outcome.value))

    def image(self, inputs: Inputs) -> list[tuple[int, bytes]]:
        """The memory that machine code needs before the call, as addresses and bytes."""
        memory, windows = self.source.memory.known(inputs, 0), []
        for block, span in self.windows(inputs):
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
        if actual.unfinished:
            return actual.unfinished
        same = not actual.undefined and _OBSERVED(first) == _OBSERVED(actual)
        answer = Agreement.YES if same else self._allowed(inputs, first, actual)
        if not (first.notes or actual.notes):
            return answer
        if answer is Agreement.YES and Note.ESCAPED_AS_INTEGER in first.notes:
            return ADDRESS
        if answer is Agreement.YES and Note.ASSUMED_OF_LIBRARY in actual.notes:
            calls = (*actual.calls, *actual.pure_calls.values())
            return next((call.known for call in calls if call.known), answer)
        if isinstance(answer, Mismatch) and Note.APPROXIMATED in actual.notes:
            answer = Agreement.UNDECIDED
        if answer is Agreement.UNDECIDED and Note.SAW_AN_ADDRESS in {*first.notes, *actual.notes}:
            return ADDRESS
        # Without the source's `freeze`, undef may differ at each use, which no run shows.
        lost_freeze = Note.FROZE in first.notes and Note.USED_UNDEF in actual.notes - first.notes
        return MAY_CHOOSE if lost_freeze and answer is Agreement.YES else answer

    def _allowed(self, inputs: Inputs, first: Outcome, actual: Outcome) -> Answer:
        if self.world.hardware:
            hidden = [s for block, s in self.windows(inputs) if block.storage is not Storage.SHARED]
            seen = {a: byte for a, byte in actual.memory.items() if not any(a in s for s in hidden)}
            actual = replace(actual, memory=seen) if hidden else actual
        answer, shown = self._compare(inputs, first, actual), first
        if isinstance(answer, Agreement):
            return answer
        complete = first.all_options
        if not complete:
            natural = self.source.run(inputs, Choices(natural_nans=True))
            if self._compare(inputs, natural, actual) is Agreement.YES:
                return Agreement.YES
        others = self.source.runs(inputs, first, _hints(actual), _MAX_SOURCE_RUNS)
        for other in others if first.choices else ():
            found = self._compare(inputs, other, actual) if other else Agreement.UNDECIDED
            if found in (Agreement.YES, Agreement.VACUOUS):
                return found
            answer = found if isinstance(found, Finding) else answer
            complete &= other is not None and other.all_options and found is not Agreement.UNDECIDED
        if isinstance(answer, Finding):
            return answer
        if not complete:  # what depends on no choice must still agree
            shown = self.source.run(inputs, Choices(unknown=True))
            paths = self.source.runs(inputs, shown, (), _MAX_PATHS, unknown=True)
            for path in chain([shown], paths):
                found = self._compare(inputs, path, actual) if path else Agreement.UNDECIDED
                if not isinstance(found, Mismatch):
                    return found if isinstance(found, Finding) else Agreement.UNDECIDED
        return self._compare(inputs, shown, actual, worded=True)

    def _compare(
        self, inputs: Inputs, expected: Outcome, actual: Outcome, *, worded: bool = False
    ) -> Answer:
        # Pure calls have no order, so one that hangs rules out only undefined behaviour.
        if expected.undefined or (isinstance(inputs.last_call, tuple) and not actual.undefined):
            return Agreement.VACUOUS
        if not expected.finished:
            return Agreement.UNDECIDED
        comparison = Comparison(
            self.world, self.source.memory, inputs, self.function, worded=worded
        )
        return comparison.answer(expected, actual)

    def _last_call(self, outcome: Outcome) -> Hashable:
        """The last call that need not have returned. Machine code's callees always return."""
        if self.world.hardware:
            return None
        for number, call in reversed([*enumerate(outcome.calls)]):
            may = call.conduct.may if call.conduct else 0
            if may & NOT_RETURN and (not call.known or outcome.undefined == "unreachable"):
                return number
        for key, call in reversed([*outcome.pure_calls.items()]):
            if call.conduct and call.conduct.may & NOT_RETURN and not call.known:
                return key.call
        return None

    def windows(self, inputs: Inputs) -> Iterator[tuple[Block, range]]:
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

"""Makes inputs that reach the blocks which drawn inputs have missed, and that run loops long."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from triage_bot.semantics.blocks import reachable, successors
from triage_bot.semantics.inputs.choosing import Proposals, slots, with_slots
from triage_bot.semantics.inputs.edge_values import edges
from triage_bot.semantics.inputs.overlaps import Overlaps
from triage_bot.semantics.interpreter.program import Program
from triage_bot.semantics.interpreter.run import Inputs, Outcome
from triage_bot.semantics.interpreter.values import Pointer, Value, signed
from triage_bot.semantics.interpreter.world import World
from triage_bot.semantics.ir.syntax import Constant, Instruction, Local, Operand
from triage_bot.semantics.ir.types import I1, FloatType, IntType, Type, scalar

_SEEDS = 2  # inputs kept for each block
_PROBE_STEPS = 6000  # of a run that only has to show whether it reaches a block
_EDGE_STEPS = 25_000  # of all such runs, for one edge
_STEPS = 120_000  # and for all edges
_VARIATIONS = 48
_MAX_GOALS = 6
_MAX_SLOTS = 4
_MAX_LOOP_STEP = 512


class _Goal(NamedTuple):
    """A value that decides a branch, and what it must be."""

    value: Operand
    wanted: Value
    compared: Sequence[Operand]  # the two operands that it compares


class Steering:
    """For one version of the function."""

    def __init__(self, program: Program, world: World, proposals: Proposals) -> None:
        self._program = program
        self.function = function = program.function
        self._world = world
        self._proposals = proposals
        self._definitions = {each.name: each for each in function.instructions}
        self._seeds: dict[int, list[Inputs]] = {}
        self._full: set[int] = set()  # the blocks that have all their seeds

    def note(self, inputs: Inputs, outcome: Outcome) -> None:
        """Of an input that counted."""
        for block in outcome.blocks - self._full:
            self._seeds.setdefault(block, []).append(inputs)
            if len(self._seeds[block]) == _SEEDS:
                self._full.add(block)

    def to_missed_blocks(self) -> Iterator[Inputs]:
        """The caller runs each input, and notes it, before it takes the next."""
        if len(self._seeds) == len(self.function.blocks):
            return
        following, tried = successors(self.function), set[tuple[int, int]]()
        limit = self._program.steps + _STEPS
        while self._program.steps < limit:
            wanted = reachable(self.function, self._seeds.keys(), undefined=True).keys()
            missed = wanted - self._seeds.keys()
            ways = ((b, s) for b in self._seeds for s in following[b] if s in missed)
            if not (edge := next((each for each in ways if each not in tried), None)):
                return
            tried.add(edge)
            limit += _EDGE_STEPS // 5  # a switch has many cases, which are quick to reach
            for inputs in self._along(*edge):
                yield inputs
                if edge[1] in self._seeds:
                    break

    def long_loops(self) -> Iterator[Inputs]:
        """An unrolled or vectorized loop must go round twice, with a remainder and without, and
        with arrays that overlap, which its run-time checks are there to find."""
        for block, increment in self._increments():
            seed = self._seeds[block][0]
            step = self.value(outcome := self.probe(seed), increment)
            if step.__class__ is not int:
                continue
            step = abs(signed(step, self._world.layout.bits(increment.type)))
            if not 1 < step <= _MAX_LOOP_STEP:
                continue
            values, longer = slots(self.function, seed), seed
            last = list(self.function.blocks.values())[block][-1]
            for index in self.deciding(last.operands[:1], seed):
                type_, value = values[index]
                if isinstance(type_, IntType) and value is not None:
                    for more in (step + -value % step, step + step // 2 + 1):
                        longer = with_slots(seed, {index: (value + more) % (1 << type_.bits)})
                        yield longer
            if outcome.written:
                longest = self.probe(longer, 2 * outcome.steps + _PROBE_STEPS)
                yield from Overlaps(self._world, self.function, longer, longest).within(step)

    def _along(self, block: int, target: int) -> Iterator[Inputs]:
        limit = self._program.steps + _EDGE_STEPS
        goals = self._goals_of_edge(block, target)[:_MAX_GOALS]

        def met(outcome: Outcome) -> list[bool]:
            here = block in outcome.blocks
            return [here and self.value(outcome, goal.value) == goal.wanted for goal in goals]

        for seed in self._seeds[block]:
            best, outcome = seed, self.probe(seed)
            for number, goal in enumerate(goals):
                moves = () if met(outcome)[number] else self._moves(best, outcome, goal)
                for inputs in moves:
                    if self._program.steps > limit:
                        break
                    if target in (found := self.probe(inputs)).blocks:
                        yield inputs
                    elif sum(met(found)) > sum(met(outcome)):
                        best, outcome = inputs, found
                        break
        limit = max(limit, self._program.steps + _EDGE_STEPS // 2)
        for number in range(_VARIATIONS):
            seed = self._seeds[block][number % len(self._seeds[block])]
            inputs = (self._proposals.redrawn if number % 3 else self._proposals.varied)(seed)
            if self._program.steps > limit:
                return
            if target in self.probe(inputs).blocks:
                yield inputs

    def probe(self, inputs: Inputs, steps: int = _PROBE_STEPS) -> Outcome:
        return self._program.run(inputs, steps=steps)

    def seed(self, block: int) -> Inputs | None:
        return self._seeds[block][0] if block in self._seeds else None

    def value(self, outcome: Outcome, operand: Operand) -> Value:
        return self._program.body.value_in(outcome.registers, operand)

    def _goals_of_edge(self, block: int, target: int) -> list[_Goal]:
        last = list(self.function.blocks.values())[block][-1]
        place = successors(self.function)[block].index(target)
        if last.opcode == "br" and last.operands:
            return list(self._goals(last.operands[0], 1 - place))
        if last.opcode == "switch" and place and isinstance(case := last.operands[place], Constant):
            return [_Goal(last.operands[0], case.value, (last.operands[0], case))]
        return []

    def _goals(self, value: Operand, wanted: int, depth: int = 0) -> Iterator[_Goal]:
        """With all of them met, the i1 is as wanted. Fewer may do."""
        made = self._definitions.get(value.name) if isinstance(value, Local) else None
        opcode = made.opcode if made and depth < _MAX_GOALS else ""
        if made and opcode in ("icmp", "fcmp"):
            yield _Goal(value, wanted, made.operands)
        elif made and opcode in ("and", "or", "select", "freeze", "xor"):
            negates = opcode == "xor" and Constant(I1, 1) in made.operands
            for operand in made.operands:
                if isinstance(operand, Local):
                    yield from self._goals(operand, wanted ^ negates, depth + 1)
        else:
            yield _Goal(value, wanted, (value, Constant(I1, wanted)))

    def _moves(self, inputs: Inputs, outcome: Outcome, goal: _Goal) -> Iterator[Inputs]:
        """With one value changed, so that the two compared may meet or change places."""
        a, b = (self.value(outcome, operand) for operand in goal.compared)
        a, b = (each.address if isinstance(each, Pointer) else each for each in (a, b))
        if a.__class__ is int and b.__class__ is int:
            distance = signed((b - a) % (1 << (bits := self._bits(goal))), bits)
            values = slots(self.function, inputs)
            for index in self.deciding(goal.compared, inputs, (a, b)):
                for value in dict.fromkeys(self._moved(*values[index], a, b, distance)):
                    yield with_slots(inputs, {index: value})

    def _bits(self, goal: _Goal) -> int:
        return self._world.layout.bits(goal.compared[0].type)

    def _moved(self, type_: Type, x: Value, a: int, b: int, distance: int) -> Iterator[Value]:
        if isinstance(x, tuple):
            for lane in self._moved(scalar(type_), x[0], a, b, distance):
                yield (lane,) * len(x)
        elif isinstance(x, Pointer):
            for move in (sign * (distance + past) for past in (0, 8, -4) for sign in (1, -1)):
                if block := self._world.block_at(x.address + move):
                    yield Pointer(x.address + move, block)
        elif isinstance(type_, FloatType):
            yield from (n % (1 << type_.bits) for n in (a, b, b + 1, b - 1, a + 1, *edges(type_)))
        elif isinstance(type_, IntType) and x is not None:
            moves = [distance, distance + 1, distance - 1]
            # What is compared is often the input shifted or multiplied.
            moves += [(distance + (distance > 0)) * k for k in (2, 4, 8)]
            moves += [-(-distance // k) for k in (2, 4, 8)]
            numbers = (*(x + sign * m for m in moves for sign in (1, -1)), x ^ a ^ b, a, b)
            # A large number may be a trip count, which would use up the steps.
            yield from sorted((n % (1 << type_.bits) for n in numbers), key=lambda n: n > 4096)

    def deciding(
        self, operands: Sequence[Operand], inputs: Inputs, likely: Sequence[int] = ()
    ) -> list[int]:
        """The slots that the operands may be computed from."""
        names, waiting, reads = set[str](), list(operands), False
        while waiting:
            if isinstance(operand := waiting.pop(), Local) and operand.name not in names:
                names.add(operand.name)
                if made := self._definitions.get(operand.name):
                    drawn = made.opcode in ("load", "invoke", "call")
                    reads |= drawn
                    waiting += () if made.opcode == "load" else made.operands
        parameters, values = self.function.parameters, slots(self.function, inputs)
        found = [index for index, each in enumerate(parameters) if each.name in names]
        later = range(len(values) - 1, len(parameters) - 1, -1) if reads else ()
        ranked = sorted([*found, *later], key=lambda index: values[index][1] not in likely)
        return ranked[:_MAX_SLOTS]

    def _increments(self) -> Iterator[tuple[int, Operand]]:
        """What a loop that has run adds to a phi each time round, with the block that does so."""
        for number, block in enumerate(self.function.blocks.values()):
            for each in block if number in self._seeds else ():
                if each.opcode == "add" and isinstance(each.type, IntType) and self._counts(each):
                    yield number, each.operands[1]
                    break

    def _counts(self, add: Instruction) -> bool:
        phi = self._definitions.get(getattr(add.operands[0], "name", ""))
        return bool(phi and phi.opcode == "phi" and Local(add.type, add.name or "") in phi.operands)

"""Proposes inputs for a function. The same function always gets the same ones."""

import math
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice, product
from operator import contains
from random import Random

from triage_bot.semantics.inputs import objects
from triage_bot.semantics.inputs.drawing import Drawer
from triage_bot.semantics.inputs.edge_values import Pools, Style, edges, extreme_integers
from triage_bot.semantics.interpreter.attributes import range_bounds
from triage_bot.semantics.interpreter.body import Body
from triage_bot.semantics.interpreter.run import Inputs, Outcome, Stored
from triage_bot.semantics.interpreter.values import Pointer, Storage, Value, leaves, map_leaves
from triage_bot.semantics.interpreter.world import World
from triage_bot.semantics.ir.signatures import called_intrinsic
from triage_bot.semantics.ir.syntax import Function, Parameter
from triage_bot.semantics.ir.types import (
    I8,
    FloatType,
    IntType,
    PointerType,
    Type,
    VectorType,
    scalar,
)

_STYLES = (
    *(Style.SMALL, Style.MIXED, Style.RANDOM, Style.CONSTANTS),
    *(Style.POISON, Style.MIXED, Style.EDGES, Style.RANDOM),
)
_DEFINED_STYLES = (Style.SMALL, Style.CONSTANTS, Style.EDGES, Style.MIXED)
_MAX_EDGE_COMBINATIONS = 144
_LONE_POISONS, _FILLINGS = 24, 6  # inputs with one poison argument: in all, and for each
_MAX_PATHS = 12  # each gets its own variations of objects and callees
_MAX_OPTIONS = 6  # of callees, on one path
_MAX_SPECULATIONS = 4
_COMPARISONS = ("memcmp", "bcmp", "strncmp")
_NARROW = 64
_RECOUNT = 32  # proposals between two looks at which arguments must be small
_MAX_AIMS = 5  # at one comparison


def slots(function: Function, inputs: Inputs) -> list[tuple[Type, Value]]:
    """The arguments, and then all that was drawn later."""
    types = (parameter.type for parameter in function.parameters)
    return [*zip(types, inputs.arguments, strict=True), *inputs.drawn.values()]


def with_slots(inputs: Inputs, changes: Mapping[int, Value]) -> Inputs:
    count = len(inputs.arguments)
    arguments = tuple(changes.get(index, value) for index, value in enumerate(inputs.arguments))
    drawn = {
        place: (type_, changes.get(index, value))
        for index, (place, (type_, value)) in enumerate(inputs.drawn.items(), count)
    }
    draw = inputs.draw.continued() if isinstance(inputs.draw, Drawer) else inputs.draw
    return Inputs(arguments, draw, drawn)


def _is_narrow(value: Value) -> bool:
    return any(leaf is not None and leaf < _NARROW for leaf in leaves(value))


class Proposals:
    """Takes turns between edge values, random values, and variations of inputs that went well."""

    def __init__(self, world: World, function: Function, pools: Pools) -> None:
        self._world = world
        self._function = function
        self._pools = pools
        self._random = Random(0)
        self._styles = cycle(s for s in _STYLES if not (world.hardware and s is Style.POISON))
        self._queue: deque[Inputs] = deque()
        self._defined: list[Inputs] = []
        self._aims: Counter[tuple[Body, int]] = Counter()
        self._met: set[tuple[Body, int]] = set()
        self._may_be_poison = [
            index
            for index, parameter in enumerate(function.parameters)
            if not world.hardware and "noundef" not in parameter.attributes
        ]
        self._speculations = 0
        self._narrow: list[int] = []
        self._paths: set[Hashable] = set()
        self._sees_addresses = any(
            each.call or isinstance(scalar(each.operands[0].type), PointerType)
            for each in function.instructions
            if each.opcode in ("icmp", "ptrtoint") or (each.call and not called_intrinsic(each))
        )
        callees = (each.call.callee for each in function.instructions if each.call)
        self._compares_memory = any(getattr(each, "name", "") in _COMPARISONS for each in callees)
        self.small = False  # set once large values have made a loop too long

    def every_input(self, limit: int) -> list[Inputs] | None:
        """If there are only integers to pass, in no more than `limit` ways."""
        layout, poison = self._world.layout, [] if self._world.hardware else [None]
        lanes = [(scalar(p.type), layout.lanes(p.type)) for p in self._function.parameters]
        widths = [(t.bits, count) for t, count in lanes if isinstance(t, IntType) and t.bits < 16]
        sizes = ((2**bits + len(poison)) ** count for bits, count in widths)
        if len(widths) < len(lanes) or math.prod(sizes) > limit:
            return None
        options: list[list[Value]] = []
        for parameter, (bits, count) in zip(self._function.parameters, widths, strict=True):
            values = [*range(1 << bits), *poison]
            vector = isinstance(parameter.type, VectorType)
            options.append(list(product(values, repeat=count)) if vector else values)
        combinations = list(product(*options))
        self._random.shuffle(combinations)  # the budget may end the list early
        return [Inputs(arguments, self._drawer(Style.MIXED)) for arguments in combinations]

    def __iter__(self) -> Iterator[Inputs]:
        edge_cases = self._edge_cases()
        yield self._fresh(Style.COUNTS)
        for number, turn in enumerate(cycle(range(5))):
            if number % _RECOUNT == _RECOUNT - 1 and not self._world.hardware:
                self._narrow = self._narrow_arguments() if len(self._defined) < 0.6 * number else []
            if self.small and self._random.random() < 0.6:
                yield self._fresh(Style.COUNTS, later=next(self._styles))
            elif self._queue and turn % 2:
                yield self._queue.popleft()
            elif turn in (2, 4) and (inputs := next(edge_cases, None)):
                yield inputs
            elif turn == 3 and self._defined:
                yield self.varied(self._random.choice(self._defined))
            else:
                yield self._fresh(next(self._styles))

    def learn(self, inputs: Inputs, outcome: Outcome) -> None:
        """From an input on which the source is defined."""
        self._defined.append(inputs)
        if len(self._defined) <= _LONE_POISONS and self._may_be_poison:
            # Poison that spreads too far shows only where all else is defined.
            index = self._may_be_poison[len(self._defined) % len(self._may_be_poison)]
            if len(self._defined) <= _FILLINGS * len(self._may_be_poison):
                value = inputs.arguments[index]
                poison = map_leaves(lambda _: None, value)
                if value.__class__ is tuple and value and self._random.random() < 0.75:
                    lane = self._random.randrange(len(value))
                    poison = (*value[:lane], poison[lane], *value[lane + 1 :])
                self._queue.append(with_slots(inputs, {index: poison}))
        if self._world.hardware or objects.WHOLE_PAGES in self._function.attributes:
            return
        path = (frozenset(outcome.blocks), len(outcome.calls))
        novel = path not in self._paths and len(self._paths) < _MAX_PATHS
        if not (novel or len(self._defined) % 8 == 1):
            return
        self._paths.add(path)
        values, world = slots(self._function, inputs), self._world
        changes = [*objects.tightened(values, outcome)]
        if len(self._defined) < 16 and len(self._defined) % 8 == 1:
            changes += objects.at_edge_addresses(world, values, outcome)
        if novel and len(self._paths) <= _MAX_PATHS // 3:
            changes += islice(objects.adjacent(world, values), None if self._sees_addresses else 1)
            changes += objects.misaligned(values)
        if self._compares_memory and len(self._defined) < 16:
            changes += objects.nearly_equal(inputs)
        self._queue += self._with_options(inputs, outcome, _MAX_OPTIONS if novel else 2)
        self._queue += (with_slots(inputs, each) for each in changes)

    def speculated(self, inputs: Inputs, known: int, new: Function) -> None:
        """Only the new code has read the places after the first `known`. They may hold anything."""
        self._speculations += 1
        if self._speculations > _MAX_SPECULATIONS:
            return
        # Bare bytes, which a wider load has drawn, are never poison.
        loads = (each for each in new.instructions if each.opcode == "load")
        types = {each.type for each in loads if each.type != I8 or "noundef" in each.metadata}
        places = [*enumerate(inputs.drawn.items(), len(inputs.arguments))][known:]
        for index, (place, (type_, value)) in places[:2]:
            if isinstance(place, Stored) and type_ in types:
                other = self._drawer(Style.EDGES)(type_)
                for each in (map_leaves(lambda _: None, value), other):
                    self._queue.append(with_slots(inputs, {index: each}))

    def settled(self, body: Body) -> bool:
        """Whether each icmp has been seen with equal operands, the edge between its two results."""
        return all((body, index) in self._met for index in range(len(body.comparisons)))

    def aim(self, inputs: Inputs, body: Body, registers: Sequence[Value]) -> None:
        """Random values are rarely at the point where a comparison turns, so this moves them there.

        It is right when an operand is an input plus, minus or xor something, and harmless if not.
        """
        if not (body.comparisons and registers) or len(self._queue) > 16:
            return
        for index, (left, right) in enumerate(body.comparisons):
            if (key := (body, index)) in self._met:
                continue
            a, b = registers[left], registers[right]
            if a.__class__ is Pointer and b.__class__ is Pointer:
                a, b = a.address, b.address
            if a.__class__ is not int or b.__class__ is not int:
                continue
            if a == b:
                self._met.add(key)
                self._move(inputs, lambda x: (x + 1, x - 1))
                self._queue += (self.varied(inputs) for _ in range(3))
            elif self._aims[key] < _MAX_AIMS:
                self._aims[key] += 1
                self._move(inputs, lambda x, a=a, b=b: (x + b - a, x + a - b, x ^ a ^ b))

    def _move(self, inputs: Inputs, moves: Callable[..., Sequence[int]]) -> None:
        integers = [
            (index, type_.bits, value)
            for index, (type_, value) in enumerate(slots(self._function, inputs))
            if isinstance(type_, IntType) and type_.bits > 1 and value is not None
        ]
        for index, bits, value in self._random.sample(integers, min(len(integers), 2)):
            moved = dict.fromkeys(number % (1 << bits) for number in moves(value))
            self._queue += (with_slots(inputs, {index: number}) for number in moved)

    def _narrow_arguments(self) -> list[int]:
        """Those that were small whenever the source was defined, as a shift amount must be."""
        return [
            index
            for index, parameter in enumerate(self._function.parameters)
            if len(self._defined) >= 4 and isinstance(scalar(parameter.type), IntType)
            if all(_is_narrow(each.arguments[index]) for each in self._defined)
        ]

    def _drawer(self, style: Style) -> Drawer:
        return Drawer(self._world, self._pools, self._random, style)

    def _fresh(
        self, style: Style, later: Style | None = None, given: Mapping[int, Value] | None = None
    ) -> Inputs:
        """`later` is the style of memory and of the results of calls, if not the arguments'.

        `given` sets some arguments, by number.
        """
        draw = self._drawer(style)
        arguments = [self._argument(draw, p) for p in self._function.parameters]
        for index, value in given.items() if given else ():
            arguments[index] = value
        # A large shift amount or index only makes the source poison, which shows nothing.
        if self._narrow and self._random.random() < 0.8:
            defined = self._random.choice(self._defined).arguments
            for index in self._narrow:
                if arguments[index] is not None and not _is_narrow(arguments[index]):
                    arguments[index] = defined[index]
        draw.style = later or style
        return Inputs(tuple(arguments), draw)

    def _argument(self, draw: Drawer, parameter: Parameter) -> Value:
        type_, attributes = parameter.type, parameter.attributes
        if not attributes:
            return draw(type_)
        if isinstance(type_, PointerType) and "byval" in attributes:
            block = draw.buffer(type_.space).block
            if block is None:
                return None
            size = self._world.layout.size(self._world.source.type(attributes["byval"]))
            end = min(block.origin + size, block.end)
            block = replace(block, start=block.origin, end=end, storage=Storage.BY_VALUE)
            return Pointer(block.origin, block)
        value, element = draw(type_), scalar(type_)
        if (
            "range" in attributes
            and isinstance(element, IntType)
            and draw.style is not Style.POISON
        ):
            (low, high), size = range_bounds(attributes["range"]), 1 << element.bits
            return map_leaves(
                lambda x: (low + (x - low) % size % ((high - low) % size or 1)) % size, value
            )
        return value

    def _edge_cases(self) -> Iterator[Inputs]:
        """Every combination of edge values for the first few numbers. Vectors are splats."""
        numbers = [
            (index, parameter.type, element)
            for index, parameter in enumerate(self._function.parameters)
            if isinstance(element := scalar(parameter.type), IntType | FloatType)
        ][:3]
        combinations: list[tuple[Value, ...]] = list(
            product(*(self._pools.admitted(element, edges(element)) for _, _, element in numbers))
        )
        self._random.shuffle(combinations)
        # The sample may end early, so the pairs that overflow or trap, as INT_MIN / -1, come first.
        extremes = [extreme_integers(element) for _, _, element in numbers]
        combinations.sort(key=lambda values: not all(map(contains, extremes, values)))
        # Poison that a zero keeps from being used, as in a loop that never runs
        places = range(len(numbers) if len(numbers) > 1 and not self._world.hardware else 0)
        combinations[:0] = [tuple(None if n == place else 0 for n in places) for place in places]
        for combination in combinations[:_MAX_EDGE_COMBINATIONS] if numbers else ():
            changes = {
                index: (value,) * self._world.layout.lanes(type_) if type_ != element else value
                for (index, type_, element), value in zip(numbers, combination, strict=True)
            }
            yield self._fresh(Style.EDGES, given=changes)
        for index, type_, element in numbers:
            for value in (
                self._pools.rounding_edges(element) if isinstance(element, IntType) else ()
            ):
                lanes = (value,) * self._world.layout.lanes(type_)
                yield self._fresh(Style.MIXED, given={index: lanes if type_ != element else value})

    def redrawn(self, inputs: Inputs) -> Inputs:
        """With the same arguments, and other memory and results of calls."""
        if not inputs.drawn or not isinstance(inputs.draw, Drawer):
            return self.varied(self.varied(inputs))
        draw = inputs.draw.continued()
        draw.style = self._random.choice(_DEFINED_STYLES)
        # A search through memory goes far only if it meets one value again and again.
        draw.repeats = self._random.random() < 0.4
        return Inputs(inputs.arguments, draw)

    def varied(self, inputs: Inputs) -> Inputs:
        """With one number drawn again."""
        numbers = [
            (index, type_)
            for index, (type_, _) in enumerate(slots(self._function, inputs))
            if isinstance(scalar(type_), IntType | FloatType)
        ]
        if not numbers:
            return self._fresh(next(self._styles))
        index, type_ = self._random.choice(numbers)
        # Memory may have been drawn as bare bytes, which are never poison.
        style = next(self._styles) if index < len(inputs.arguments) else Style.MIXED
        return with_slots(inputs, {index: self._drawer(style)(type_)})

    def _with_options(self, inputs: Inputs, outcome: Outcome, count: int) -> Iterator[Inputs]:
        """A callee does one more of the things that it may do."""
        ways = [(option, way + 1) for option, n in outcome.options.items() for way in range(n)]
        for option, way in self._random.sample(ways, min(count, len(ways))):
            changed = with_slots(inputs, {})
            changed.drawn[option] = (I8, way)
            yield changed

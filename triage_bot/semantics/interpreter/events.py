"""Calls to functions whose bodies are not run. Their arguments are compared."""

from collections.abc import Hashable, Sequence

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter import aliasing, effects
from triage_bot.semantics.interpreter.accesses import checker
from triage_bot.semantics.interpreter.context import Context, filled, operand_types
from triage_bot.semantics.interpreter.effects import NOT_RETURN, RETURN, UNWIND, Effects
from triage_bot.semantics.interpreter.footprint import Footprint, Site
from triage_bot.semantics.interpreter.frames import initialized_ranges
from triage_bot.semantics.interpreter.memory import writer_at
from triage_bot.semantics.interpreter.run import Call, Conduct, Option, Returned
from triage_bot.semantics.interpreter.state import STEP_LIMIT
from triage_bot.semantics.interpreter.values import (
    UNKNOWN,
    Byte,
    Inconclusive,
    NoReturn,
    Part,
    Pointer,
    Undefined,
    Unwinding,
    Value,
    is_buffer,
    is_local,
    leaves,
    map_leaves,
)
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Attributes, Fill, Instruction
from triage_bot.semantics.ir.types import I1, VOID, PointerType, Type, member
from triage_bot.semantics.unchecked import Unchecked

RESULT_OF = "the result of @"  # starts the name of an object that a call has allocated
_MAX_CALLS = 300  # in one run
_ALLOCATED = 4096  # bytes at a `noalias` result


def byval_size(context: Context, attributes: Attributes) -> int:
    if not attributes.get("byval"):
        return 0
    return context.layout.size(context.module.type(attributes["byval"]))


def _declared(module: Module, name: str) -> object:
    if not module.is_function(name):
        return None
    callee = module.declaration(name)
    return callee.attributes, callee.result_attributes, [p.attributes for p in callee.parameters]


class Event:
    """One call instruction, whose attributes include its callee's.

    A `pure` call may be moved or merged, so it has no place in the order of calls.
    """

    def __init__(
        self,
        context: Context,
        instruction: Instruction,
        name: str,
        allowed: Effects,
        known: Finding | None = None,
        *,
        pure: bool = False,
        movable: bool = False,
    ) -> None:
        site = instruction.call
        assert site
        self._context, self._state, self._name = context, context.state, name
        self._pure, self._movable, self._result = pure, movable, instruction.type
        self._types = (*operand_types(instruction), *[PointerType()] * (not name))
        parameters = site.argument_attributes
        self._copies = {i: n for i, a in enumerate(parameters) if (n := byval_size(context, a))}
        self._readable = checker(context, instruction, writes=False, user="byval")
        self._returned = next((i for i, own in enumerate(parameters) if "returned" in own), None)
        if self._returned is not None and self._types[self._returned] != self._result:
            raise Unchecked(Semantic.UNSUPPORTED, "returned")  # it implies a bitcast
        self._speculatable = "speculatable" in site.attributes
        self._alignment = max(16, int(site.result_attributes.get("align", 0)))
        self._allocates = "noalias" in site.result_attributes and not context.world.hardware
        limit = ~(effects.RECURSE * ("nocallback" in site.attributes))
        # Calls that may be merged must act alike, so metadata on one of them limits the others.
        tagged = (pure or movable) and site.callee in context.world.tagged_callees
        if context.world.hardware or tagged or not aliasing.TAGS.isdisjoint(instruction.metadata):
            limit &= ~effects.ACCESS
        self._site = Site(
            name,
            allowed,
            known,
            limit if context.world.callees_write else limit & ~effects.WRITE,
            frozenset(self._copies),
            () if context.world.hardware else initialized_ranges(parameters),
            instruction.type != VOID,
            site.tail,
            "mustprogress" in site.attributes,
            "convergent" in site.attributes,
            bool(known)
            and _declared(context.module, name) != _declared(context.world.source, name),
        )

    def __call__(self, *arguments: Value) -> Value:
        state, memory, name = self._state, self._context.memory, self._name
        number = len(state.calls)
        if number == _MAX_CALLS:
            raise Inconclusive(STEP_LIMIT)
        call = Call(name, self._types, arguments, None, None, {}, state.writers)
        call.known, call.movable = self._site.known, self._movable
        identity: Hashable = number
        if self._pure:
            identity = tuple(map(self._identity, self._types, arguments))
            call.movable = self._speculatable
            state.pure_calls[Returned(name, identity)] = call
            for leaf in (None, UNKNOWN):
                if any(each is leaf for each in leaves(identity)):
                    poison = filled(self._context.layout, self._result, Fill.POISON)
                    return map_leaves(lambda _, leaf=leaf: leaf, poison)
        key = Returned(name, (identity, number))
        given = None if state.source else state.inputs.conduct.get(key)
        copies = {index: self._copy(arguments[index], n) for index, n in self._copies.items()}
        initializes = given.initializes if given else self._site.initializes
        for index, low, high in initializes:
            self._initialize(arguments[index], range(low, high), (number, "initializes", index))
        footprint = Footprint(memory, self._site, arguments, given)
        call.memory, pointees = footprint.view(follow=not self._pure)
        call.pointees = {**pointees, **copies} if copies else pointees
        if self._context.world.hardware:
            call.memory = None
        call.conduct = conduct = given or self._conduct(footprint, identity, arguments)
        if state.source:
            state.inputs.conduct.setdefault(key, conduct)
        elif self._returned not in (None, conduct.returns) or self._allocates > conduct.allocates:
            footprint.broken("noalias" if self._allocates else "returned")
        if self._pure:
            identity = (identity, self._view_number(identity, footprint.last_writers(), call))
        else:
            state.calls.append(call)
            footprint.write(number)
        if not conduct.may & RETURN:
            if conduct.may & (NOT_RETURN | UNWIND):
                raise NoReturn if conduct.may & NOT_RETURN else Unwinding
            raise Undefined("noreturn")
        if (freed := footprint.pointers.get(conduct.frees)) and freed[0].block:
            state.freed.add(freed[0].block)
        if self._site.gives_a_value:
            call.result = self._result_of(conduct, footprint, identity, arguments)
        return call.result

    def _conduct(self, footprint: Footprint, call: Hashable, arguments: Sequence[Value]) -> Conduct:
        state, name, may, pointers = self._state, self._name, footprint.may, footprint.pointers
        returns: Hashable = self._returned
        frees: Hashable = None
        if not self._context.world.hardware:
            if may & UNWIND and self._throws(Option(name, call, "throws")):
                may &= ~(RETURN | NOT_RETURN)
            elif state.inputs.last_call == call and (may & NOT_RETURN or not self._pure):
                may &= ~(RETURN | UNWIND)
            elif state.invokes or not may & RETURN:
                may &= ~UNWIND  # a pass may see that unwinding would end in `unreachable`
            if returns is None and isinstance(self._result, PointerType) and not self._allocates:
                returns = self._one_of(self._returnable(footprint), call, "returns a given pointer")
            if pointers and may & effects.FREE:
                frees = self._one_of(self._freeable(footprint), call, "frees its argument")
        uses = {key: each for key, (_, each) in pointers.items()}
        spared = tuple(footprint.spared)
        return Conduct(may, uses, spared, self._site.initializes, returns, frees, self._allocates)

    def _throws(self, option: Option) -> bool:
        inputs = self._state.inputs
        if self._state.invokes and option not in inputs.drawn:
            inputs.drawn[option] = (I1, inputs.draw(I1, True) or 0)
        return bool(self._state.option(option))

    def _returnable(self, footprint: Footprint) -> list[Hashable]:
        """The arguments that it may return, and then the pointers that were captured before."""
        remembers = footprint.may & effects.READ and self._result == PointerType()
        return [
            key
            for key, (_, uses) in footprint.pointers.items()
            if (
                isinstance(key, int)
                and uses & effects.RETURNED
                and self._types[key] == self._result
            )
            or (remembers and self._state.escaped.get(key, (None, 0))[1] & effects.WRITE_PROVENANCE)
        ]

    def _freeable(self, footprint: Footprint) -> list[Hashable]:
        return [
            key
            for key, (pointer, uses) in footprint.pointers.items()
            if uses & effects.FREE and uses & effects.WRITE and isinstance(key, int)
            if is_buffer(pointer.block) and pointer.block not in self._state.unfreeable
        ]

    def _one_of(self, keys: Sequence[Hashable], call: Hashable, action: str) -> Hashable:
        way = self._state.option(Option(self._name, call, action), len(keys)) if keys else 0
        return keys[way - 1] if way else None

    def _result_of(
        self, conduct: Conduct, footprint: Footprint, call: Hashable, arguments: Sequence[Value]
    ) -> Value:
        if isinstance(conduct.returns, int):
            return arguments[conduct.returns]
        if conduct.returns in footprint.pointers:
            return footprint.pointers[conduct.returns][0]
        inputs, key = self._state.inputs, Returned(self._name, call)
        if key not in inputs.drawn:
            inputs.drawn[key] = (self._result, inputs.draw(self._result, True))
        type_, value = inputs.drawn[key]
        if type_ != self._result:
            raise Inconclusive(self._site.known or Finding(Semantic.MISMATCHED_CALL))
        if conduct.allocates and isinstance(type_, PointerType) and value and value.address:
            name = RESULT_OF + self._name
            value = self._context.memory.allocate(_ALLOCATED, self._alignment, type_.space, name)
            self._state.allocations += 1
            assert value.block
            self._state.filled[value.block] = ((call, "result"), value.address)
        return value

    def _copy(self, pointer: Value, size: int) -> dict[int, Byte]:
        self._state.spend(size)
        return dict(enumerate(self._context.memory.read(self._readable(pointer, size, 1), size)))

    def _initialize(self, pointer: Value, offsets: range, writer: Hashable) -> None:
        memory = self._context.memory
        self._state.spend(len(offsets))
        pointer = self._state.required(pointer, PointerType(), "initializes")
        start = pointer.at(pointer.address + offsets.start)
        start = memory.accessible(start, len(offsets), 1, "initializes")
        data = memory.initial(self._state.inputs, writer, offsets.start, len(offsets))
        memory.write(start, data, "initializes")

    def _identity(self, type_: Type, value: Value) -> Hashable:
        """What a pure callee's result depends on. An alloca lies elsewhere in each version."""
        if value.__class__ is tuple:
            return tuple([self._identity(member(type_, i), each) for i, each in enumerate(value)])
        value = self._state.settle(value, type_)
        if is_local(value):
            return f"{value.address - value.block.start} of {value.block.end - value.block.start}"
        identity: Hashable = value.address if value.__class__ is Pointer else value
        return identity

    def _view_number(self, arguments: Hashable, writers: Hashable, call: Call) -> int:
        """The same for two calls of a `readonly` function if they see the same memory."""
        state, memory = self._state, self._context.memory
        views = state.inputs.views.setdefault(Returned(self._name, arguments), [])

        def byte_at(view: Call, address: int) -> Byte:
            if view.memory and address in view.memory:
                return view.memory[address]
            return memory.initial(state.inputs, writer_at(view.writers, address), address, 1)[0]

        def differ(old: Byte, new: Byte) -> bool:
            if old.__class__ is new.__class__ is Part and old.value.__class__ is Pointer:
                comparable = new.value.__class__ is Pointer and not is_local(old.value)
                return comparable and old.value.address != new.value.address
            open_ = new.__class__ is Part or (state.source and new.__class__ is not int)
            return old.__class__ is int and old != new and not open_

        for number, (old_writers, old) in enumerate(views):
            addresses = {*(old.memory or ()), *(call.memory or ())}
            state.spend(1 + len(addresses) // 4)
            if (
                old_writers == writers
                and not any(differ(byte_at(old, a), byte_at(call, a)) for a in addresses)
                and not any(
                    differ(byte, call.pointees[key].get(offset))
                    for key in old.pointees.keys() & call.pointees.keys()
                    for offset, byte in old.pointees[key].items()
                )
            ):
                return number
        views.append((writers, call))
        return len(views) - 1

"""malloc, free, new and delete. A pass may drop an allocation that nothing else can see."""

from triage_bot.semantics.interpreter import effects
from triage_bot.semantics.interpreter.context import Context
from triage_bot.semantics.interpreter.events import RESULT_OF, Event
from triage_bot.semantics.interpreter.library import prototype
from triage_bot.semantics.interpreter.run import Option
from triage_bot.semantics.interpreter.values import (
    NULL,
    UNKNOWN,
    Operation,
    Storage,
    Undefined,
    Value,
)
from triage_bot.semantics.ir.syntax import Instruction

_PROTOTYPES = {
    **dict.fromkeys(("malloc", "_Znwm", "_Znam", "_Znwj", "_Znaj"), "pi"),
    **dict.fromkeys(("free", "_ZdlPv", "_ZdaPv"), "vp"),
    **dict.fromkeys(("_ZdlPvm", "_ZdaPvm"), "vpi"),
    "calloc": "pii",
}
_ALIGNMENT = 16
_FAILS = Option("malloc", None, "fails")
_FIRST_TO_FAIL = 3  # allocations fail from the first, the second or the third on
_FREEING = effects.Effects(effects.RETURN | effects.FREE, (0, 0))


def run_allocation(context: Context, instruction: Instruction, name: str) -> Operation | None:
    if context.world.hardware or instruction.opcode == "invoke":
        return None
    if _PROTOTYPES.get(name) != prototype(instruction):
        return None
    return (_allocating if _PROTOTYPES[name][0] == "p" else _freeing)(context, instruction, name)


def _allocating(context: Context, instruction: Instruction, name: str) -> Operation:
    state, memory = context.state, context.memory

    def allocate(*factors: Value) -> Value:
        size = 1
        for factor, operand in zip(factors, instruction.operands, strict=True):
            size *= state.required(factor, operand.type, name)
        state.allocations += 1
        first = 0 if name.startswith("_Z") else state.option(_FAILS, _FIRST_TO_FAIL)
        fails: Value = 0 < first <= state.allocations
        if first and state.source:  # one that a pass has dropped cannot fail
            fails = state.choose((fails, not fails))
        if fails:
            return UNKNOWN if fails is UNKNOWN else NULL
        pointer = memory.allocate(size, _ALIGNMENT, 0, RESULT_OF + name)
        if name == "calloc":
            state.spend(size)
            memory.write(pointer, [0] * size, name)
        return pointer

    return allocate


def _freeing(context: Context, instruction: Instruction, name: str) -> Operation:
    state, memory = context.state, context.memory
    event = Event(context, instruction, name, _FREEING)

    def free(pointer: Value, *size: Value) -> None:
        pointer = state.required(pointer, instruction.operands[0].type, name)
        if not pointer.address:
            return
        block = memory.accessible(pointer, 0, 1, name).block
        assert block
        if block.depth or block.name.startswith("@") or block.storage is Storage.BY_VALUE:
            raise Undefined(name)
        allocated_here = block.name.removeprefix(RESULT_OF) in _PROTOTYPES
        if allocated_here and pointer.address != block.start:
            raise Undefined(name)
        if any(~f.allows(pointer) & effects.FREE for f in state.frames):
            raise Undefined("nofree")
        memory.write(pointer, [], name)
        if block.name:
            memory.forget(block)
            state.freed.add(block)
        if not allocated_here or any(p.block is block for p, _ in state.escaped.values()):
            event(pointer, *size)

    return free

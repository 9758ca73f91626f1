"""One thread that runs a function's PTX. All state spaces share one memory."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from random import Random

from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.backends.ptx.floats import conversion, float_operation
from triage_bot.semantics.backends.ptx.integers import BINARY, integer_operation
from triage_bot.semantics.backends.ptx.opcodes import (
    PREDICATE,
    Opcode,
    Operation,
    Type,
    read_opcode,
)
from triage_bot.semantics.backends.ptx.reader import Body, Operand, Statement
from triage_bot.semantics.interpreter import world
from triage_bot.semantics.ir.layout import round_up
from triage_bot.semantics.unchecked import Unchecked

_MAX_STEPS = 50_000  # for one input
_STACK, _STACK_SIZE = 0x7000_0000, 1 << 20  # parameters and local memory
_NUMBER = re.compile(r"(-?)(?:0[xXfFdD]([\da-fA-F]{1,32})|(\d{1,40}))U?")  # -1, 0x3340U, 0f3F800000
_VIRTUAL_REGISTER = re.compile(r"%(?:p|rs|r|rd|rq|f|fd|h|hh)\d++|%SPL?")
_NARROW_ADDRESS = re.compile(r"%r\d")  # %r1+8, but not %rd1+8
_VARIABLE = re.compile(r"([\w$]++)(?:\[(\d{1,9})\])?")  # param0[16]
# With one thread, these change no value.
_MEMORY_MODIFIERS = (
    "param", "param::func", "param::entry", "global", "local", "shared", "shared::cta",
    "shared::cluster", "const", "nc", "volatile", "mmio", "weak", "relaxed", "acquire", "release",
    "acq_rel", "cta", "cluster", "gpu", "sys", "v2", "v4", "v8",
)  # fmt: skip
_WITHOUT_EFFECT = ("fence", "membar", ".pragma", ".callprototype", ".branchtargets")
_ATOMIC: dict[str, Callable[..., int]] = {
    **{name: BINARY[name] for name in ("add", "min", "max", "and", "or", "xor")},
    "exch": lambda old, value: value,
    "cas": lambda old, expected, value: value if old == expected else old,
    "inc": lambda old, limit: 0 if old >= limit else old + 1,
    "dec": lambda old, limit: limit if old == 0 or old > limit else old - 1,
}

# Gets the callee's name, the addresses of its arguments, and that of its result if it has one.
Callee = Callable[[str, Sequence[int], int | None], None]


class Fault(Exception):
    """The thread trapped, or touched memory that is not there."""


class Thread:
    """A register or a byte that nothing has written holds garbage."""

    def __init__(self, symbols: Mapping[str, int], callee: Callee, garbage: Random) -> None:
        self.memory: dict[int, int] = {}
        self.written: set[int] = set()
        self.steps = 0
        self.blocks: set[int] = set()  # those that have run, by their first statement
        self._values = dict(symbols)  # registers, and the addresses of variables
        self._declared: set[str] = set()  # registers that inline assembly names
        self._callee = callee
        self._garbage = garbage
        self._top = _STACK
        self._carry = 0

    def allocate(self, name: str, size: int, align: int = 16) -> int:
        address = self._values[name] = round_up(self._top, max(align, 16))
        self._top = address + size
        if self._top > _STACK + _STACK_SIZE:
            raise Unchecked(MachineCode.TOO_LARGE)
        return address

    def load(self, address: int, size: int) -> bytes:
        self._check(address, size)
        for each in range(address, address + size):
            if each not in self.memory:
                self.memory[each] = self._garbage.getrandbits(8)
        return bytes(map(self.memory.__getitem__, range(address, address + size)))

    def store(self, address: int, data: bytes) -> None:
        self._check(address, len(data))
        self.memory.update(enumerate(data, address))
        self.written.update(range(address, address + len(data)))

    def run(self, body: Body) -> bool:
        """Whether it reached a `ret`."""
        index = 0
        while index < len(body.statements):
            statement = guard, text, operands = body.statements[index]
            if index in body.blocks:
                self.blocks.add(index)
            index += 1
            self.steps += 1
            if self.steps > _MAX_STEPS:
                raise Unchecked(MachineCode.STOPPED, "steps")
            try:
                if guard and not self._read(guard, PREDICATE):
                    continue
                if text in ("ret", "ret.uni"):
                    return True
                if text in ("bra", "bra.uni"):
                    index = body.labels[str(operands[0])]
                elif text in ("brx.idx", "brx.idx.uni"):
                    index = body.labels[self._branch_target(body, *operands)]
                else:
                    self._execute(statement)
            except (ValueError, LookupError, TypeError) as error:  # operands of another shape
                raise Unchecked(MachineCode.UNKNOWN_PTX, text) from error
        return False

    def _branch_target(self, body: Body, index: Operand, table: Operand) -> str:
        targets = body.statements[body.labels[str(table)]].operands
        if (number := self._read(index, Type("u", 32))) >= len(targets):
            raise Fault("a jump past the end of its table")
        return str(targets[number])

    def _execute(self, statement: Statement) -> None:
        _, text, operands = statement
        opcode = read_opcode(text)
        if text.startswith(_WITHOUT_EFFECT):
            return
        match opcode.name:
            case "":
                self._declare(text, [str(operand) for operand in operands])
            case "ld" | "ldu" | "st":
                self._access(opcode, *operands)
            case "mov":
                self._move(opcode, *operands)
            case "cvta":
                self._write(operands[0], self._read(operands[1], opcode.types[0]))
            case "atom":
                self._atomic(opcode, *operands)
            case "call":
                self._call(*operands)
            case "alloca":
                size, align = (self._read(each, opcode.types[0]) for each in operands[1:])
                self.allocate(str(operands[0]), size, align)
            case "trap" | "exit":
                raise Fault(f"`{text}`")
            case name if "cc" in opcode.modifiers or name in ("addc", "subc"):
                self._with_carry(opcode, *operands)
            case _:
                self._compute(opcode, *operands)

    def _declare(self, space: str, words: list[str]) -> None:
        """.param .align 4 .b8 param0[16]"""
        if space == ".reg":
            self._declared.update(words)
        elif space in (".param", ".local") and (variable := _VARIABLE.fullmatch(words[-1])):
            size = read_opcode(words[-2]).types[0].bits // 8 * int(variable[2] or 1)
            self.allocate(variable[1], size, int(words[1]) if words[0] == ".align" else 1)
        elif space != ".shared":  # a global variable that only this function uses
            raise Unchecked(MachineCode.UNKNOWN_PTX, space)

    def _access(self, opcode: Opcode, first: Operand, second: Operand) -> None:
        opcode.only(*_MEMORY_MODIFIERS)
        (type_,) = opcode.types
        size = type_.bits // 8
        place, values = (first, second) if opcode.name == "st" else (second, first)
        address = self._address(place)
        for value in values if isinstance(values, tuple) else (values,):
            if opcode.name == "st":
                self.store(address, self._read(value, Type("b", 8 * size)).to_bytes(size, "little"))
            else:
                self._write(value, type_.wrap(int.from_bytes(self.load(address, size), "little")))
            address += size

    def _move(self, opcode: Opcode, destination: Operand, source: Operand) -> None:
        """Also packs a list into one register, or unpacks one."""
        opcode.only()
        (type_,) = opcode.types
        sources = source if isinstance(source, tuple) else (source,)
        part = Type("b", type_.bits // len(sources))
        value = sum(self._read(each, part) << part.bits * n for n, each in enumerate(sources))
        destinations = destination if isinstance(destination, tuple) else (destination,)
        part = Type("b", type_.bits // len(destinations))
        for n, each in enumerate(destinations):
            self._write(each, part.wrap(value >> part.bits * n))

    def _atomic(self, opcode: Opcode, result: Operand, place: Operand, *sources: Operand) -> None:
        (name,) = opcode.modifiers.difference(_MEMORY_MODIFIERS)
        (type_,) = opcode.types
        if type_.floating:
            raise opcode.unknown()
        address, size = self._address(place), type_.bits // 8
        old = type_.wrap(int.from_bytes(self.load(address, size), "little"))
        new = _ATOMIC[name](old, *(self._read(source, type_) for source in sources))
        self.store(address, (new % 2**type_.bits).to_bytes(size, "little"))
        self._write(result, old)

    def _call(self, *operands: Operand) -> None:
        """call.uni (retval0), f, (param0, param1)"""
        result = None
        if isinstance(operands[0], tuple):
            result, operands = self._values[operands[0][0]], operands[1:]
        if len(operands) > 2:
            raise Unchecked(MachineCode.FUNCTION_ADDRESS)
        arguments = [self._values[name] for name in (*operands, ())[1]]
        self._callee(str(operands[0]), arguments, result)

    def _with_carry(self, opcode: Opcode, result: Operand, *sources: Operand) -> None:
        opcode.only("cc")
        type_ = opcode.types[0]._replace(kind="u")
        a, b = (self._read(source, type_) for source in sources)
        sign = {"add": 1, "addc": 1, "sub": -1, "subc": -1}[opcode.name]
        total = a + sign * (b + self._carry * opcode.name.endswith("c"))
        if "cc" in opcode.modifiers:
            self._carry = total >> type_.bits & 1
        self._write(result, type_.wrap(total))

    def _compute(self, opcode: Opcode, destination: Operand, *sources: Operand) -> None:
        result, types, compute = _operation(opcode.text)
        pairs = list(zip(sources, types, strict=True))
        if types[0].lanes == 1:
            self._write(destination, result.wrap(compute(*(self._read(*pair) for pair in pairs))))
            return
        bits = types[0].bits
        packed = [self._read(source, Type("b", 2 * bits)) for source in sources]
        low, high = (
            compute(*(types[0].wrap(value >> shift) for value in packed)) % 2**result.bits
            for shift in (0, bits)
        )
        if isinstance(destination, tuple):  # setp.eq.f16x2 %p1|%p2
            for register, value in zip(destination, (low, high), strict=True):
                self._write(register, value)
        else:
            self._write(destination, high << bits | low)

    def _address(self, place: Operand) -> int:
        return self._read(place, Type("u", 32 if _NARROW_ADDRESS.match(str(place)) else 64))

    def _read(self, operand: Operand, type_: Type) -> int:
        if not isinstance(operand, str):
            raise TypeError(operand)
        if operand in self._values:
            return type_.wrap(self._values[operand])
        if operand.startswith("!"):
            return 1 - self._read(operand[1:], PREDICATE)
        if "+" in operand:  # %rd1+-8
            base, offset = operand.split("+")
            return type_.wrap(self._read(base, type_) + self._read(offset, type_))
        if number := _NUMBER.fullmatch(operand):
            value = int(number[2], 16) if number[2] else int(number[3])
            return type_.wrap(-value if number[1] else value)
        if not (_VIRTUAL_REGISTER.fullmatch(operand) or operand in self._declared):
            raise Unchecked(MachineCode.UNKNOWN_PTX, operand)  # such as %tid.x
        self._values[operand] = self._garbage.getrandbits(128)
        return type_.wrap(self._values[operand])

    def _write(self, register: Operand, value: int) -> None:
        if not isinstance(register, str):
            raise TypeError(register)
        self._values[register] = value

    def _check(self, address: int, size: int) -> None:
        in_arena = world.ARENA <= address <= world.ARENA + world.ARENA_SIZE - size
        if not (in_arena or _STACK <= address <= _STACK + _STACK_SIZE - size):
            raise Fault("an access to memory that is not there")


@lru_cache(maxsize=4096)
def _operation(text: str) -> Operation:
    opcode = read_opcode(text)
    if opcode.name == "cvt":
        return conversion(opcode)
    if opcode.name == "selp":
        opcode.only()
        (type_,) = opcode.types
        return Operation(type_, (type_, type_, PREDICATE), lambda a, b, first: a if first else b)
    if len(opcode.types) != 1:
        raise opcode.unknown()
    return float_operation(opcode) if opcode.types[0].floating else integer_operation(opcode)

"""Scalar ALU instructions, and what each does to SCC."""

import operator
import re

from triage_bot.semantics.backends.amdgpu.integers import Compute, Operation, bit_field, operation
from triage_bot.semantics.backends.amdgpu.memory import CODE
from triage_bot.semantics.backends.amdgpu.operands import (
    Operands,
    ScalarRead,
    Type,
    integer,
    scalar_writer,
)
from triage_bot.semantics.backends.amdgpu.reader import Statement
from triage_bot.semantics.backends.amdgpu.subtarget import Subtarget
from triage_bot.semantics.backends.amdgpu.vector import comparison, operation_named
from triage_bot.semantics.backends.amdgpu.wave import Execute, Wave
from triage_bot.semantics.interpreter.values import signed

_COMPARE = re.compile(r"cmp(k?)_([a-z]+)_([fui](?:16|32|64))")
_SAVE_EXEC = re.compile(r"(\w+)_saveexec_(b32|b64)")
_WITH_CONSTANT = re.compile(r"(mov|cmov|add|mul)k(?:_co)?_i32")  # which is a signed 16 bits

# The last source of these is SCC.
_READING_SCC = {
    "addc_u32": operation("u32 u32 u32", lambda a, b, carry: a + b + carry),
    "cselect_b32": operation("b32 b32 b32", lambda a, b, first: a if first else b),
    "cselect_b64": operation("b64 b64 b64", lambda a, b, first: a if first else b),
    "subb_u32": operation("u32 u32 u32", lambda a, b, borrow: a - b - borrow),
    "cmov_b32": operation("b32 b32 b32", lambda new, old, moves: new if moves else old),
    "cmov_b64": operation("b64 b64 b64", lambda new, old, moves: new if moves else old),
}
_RENAMED = {"add_co_ci_u32": "addc_u32", "sub_co_ci_u32": "subb_u32", "cmov_i32": "cmov_b32"}
_READING_DESTINATION = ("bitset", "cmov_", "fmac_")


def _field(type_: Type) -> Compute:
    return lambda value, place: bit_field(
        value, place % type_.bits, place >> 16 & 0x7F, extend=type_.kind == "i"
    )


def _shifted_sum(amount: int) -> Compute:
    return lambda a, b: (a << amount) + b


_SCALAR_ONLY = {
    **{
        f"bfe_{name}": operation(f"{name} {name} b32", _field(Type.named(name)))
        for name in ("u32", "i32", "u64", "i64")
    },
    "bitset1_b32": operation("b32 u5 b32", lambda bit, value: value | 1 << bit),
    "bitset0_b32": operation("b32 u5 b32", lambda bit, value: value & ~(1 << bit)),
    "bitset1_b64": operation("b64 u6 b64", lambda bit, value: value | 1 << bit),
    "bitset0_b64": operation("b64 u6 b64", lambda bit, value: value & ~(1 << bit)),
    **{f"lshl{n}_add_u32": operation("u32 u32 u32", _shifted_sum(n)) for n in (1, 2, 3, 4)},
    "getpc_b64": operation("b64", lambda: CODE),
    "get_pc_i64": operation("b64", lambda: CODE),
}
_BIT_TESTS = {
    "bitcmp1_b32": operation("b32 b32 u5", lambda value, bit: value >> bit & 1),
    "bitcmp0_b32": operation("b32 b32 u5", lambda value, bit: ~value >> bit & 1),
    "bitcmp1_b64": operation("b32 b64 u6", lambda value, bit: value >> bit & 1),
    "bitcmp0_b64": operation("b32 b64 u6", lambda value, bit: ~value >> bit & 1),
}
# The opcodes that set SCC, from the result's type, the exact result and the sources
_CONDITIONS: dict[str, Compute] = {
    r"(and|x?or|n(ot|and|or)|xnor|(and|or)(n2|_not1)|lsh[lr]|ashr|bfe|abs|bcnt1_i32)_[bui]\d+": (
        lambda type_, result, *_: bool(result & type_.mask)
    ),
    r"(addc?|subb?|lshl\d_add)(_co)?_[ui]32": (
        lambda type_, result, *_: type_.saturated(result) != result
    ),
    r"min_[ui]32": lambda type_, result, *sources: operator.lt(*sources),
    r"max_[ui]32": lambda type_, result, *sources: operator.gt(*sources),
}


def scalar_instruction(statement: Statement, operands: Operands, target: Subtarget) -> Execute:
    statement.only()
    name, texts = statement.opcode.removeprefix("s_"), list(statement.operands)
    if match := _COMPARE.fullmatch(name):
        type_ = Type.named(match[3])
        if match[1] and type_.kind == "i":
            texts[1] = _short_constant(texts[1])
        return _test(comparison(match[2], type_, target, statement), texts, operands)
    if name in _BIT_TESTS:
        return _test(_BIT_TESTS[name], texts, operands)
    if match := _SAVE_EXEC.fullmatch(name):
        return _save_exec(statement, operands, f"{match[1]}_{match[2]}", target)
    destination, *texts = texts
    if match := _WITH_CONSTANT.fullmatch(name):
        name = f"{match[1]}_i32"
        texts = [destination] * (match[1] in ("add", "mul")) + [_short_constant(*texts)]
    name = _RENAMED.get(name, name)
    found = _READING_SCC.get(name) or _SCALAR_ONLY.get(name) or operation_named(name, target)
    if not found:
        raise statement.unknown()
    texts += [destination] * name.startswith(_READING_DESTINATION)
    sources = _sources(found, texts, operands)
    if name in _READING_SCC:
        sources.append(lambda wave: wave.scc)
    write, (type_, _, compute) = scalar_writer(destination, found.result.words), found
    condition = next((c for names, c in _CONDITIONS.items() if re.fullmatch(names, name)), None)

    def execute(wave: Wave) -> None:
        values = [read(wave) for read in sources]
        result = compute(*values)
        write(wave, result & type_.mask)
        if condition:
            wave.scc = condition(type_, result, *values)

    return execute


def _short_constant(text: str) -> str:
    return str(signed(integer(text) & 0xFFFF, 16))


def _sources(found: Operation, texts: list[str], operands: Operands) -> list[ScalarRead]:
    def typed(read: ScalarRead, type_: Type) -> ScalarRead:
        mask, bits = type_.mask, type_.bits
        if type_.kind == "i":
            return lambda wave: signed(read(wave) & mask, bits)
        return (lambda wave: read(wave) & mask) if bits % 32 else read

    pairs = zip(texts, found.sources, strict=True)
    return [typed(operands.scalar(text, type_), type_) for text, type_ in pairs]


def _test(found: Operation, texts: list[str], operands: Operands) -> Execute:
    first, second = _sources(found, texts, operands)

    def execute(wave: Wave) -> None:
        wave.scc = found.compute(first(wave), second(wave))

    return execute


def _save_exec(statement: Statement, operands: Operands, name: str, target: Subtarget) -> Execute:
    found = operation_named(name, target)
    if not found or found.result.bits != target.wave_size or len(found.sources) != 2:
        raise statement.unknown()
    destination, source = statement.operands
    write, read = (
        scalar_writer(destination, found.result.words),
        operands.scalar(source, found.result),
    )

    def execute(wave: Wave) -> None:
        old = wave.exec
        wave.set_exec(found.compute(read(wave), old) & found.result.mask)
        write(wave, old)
        wave.scc = bool(wave.exec)

    return execute

"""Vector ALU instructions: their encodings and modifiers, around the tables' operations."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from triage_bot.findings.gpu import GpuCode
from triage_bot.semantics.backends.amdgpu import floats
from triage_bot.semantics.backends.amdgpu.integers import (
    COMPARISONS,
    Operation,
    integer_operation,
    truth_table,
)
from triage_bot.semantics.backends.amdgpu.modifiers import SDWA, VectorOperands, chained, finish
from triage_bot.semantics.backends.amdgpu.operands import (
    FLOATS,
    Read,
    Type,
    Write,
    integer,
    register,
    write_lanes,
)
from triage_bot.semantics.backends.amdgpu.reader import Statement
from triage_bot.semantics.backends.amdgpu.subtarget import Subtarget
from triage_bot.semantics.backends.amdgpu.wave import WORD, Wave
from triage_bot.semantics.unchecked import Unchecked

_OPCODE = re.compile(r"v_(?:dual_)?(\w+?)(?:_e32|_e64|_sdwa)?")
_COMPARE = re.compile(r"cmp(x?)_([a-z]+)_([fui](?:16|32|64))")
_WITH_CARRY_IN = {
    **dict.fromkeys(("addc_u32", "addc_co_u32", "add_co_ci_u32"), lambda a, b, c: a + b + c),
    **dict.fromkeys(("subb_u32", "subb_co_u32", "sub_co_ci_u32"), lambda a, b, c: a - b - c),
    **dict.fromkeys(
        ("subbrev_u32", "subbrev_co_u32", "subrev_co_ci_u32"), lambda a, b, c: b - a - c
    ),
}
_ACCUMULATING = ("mac_", "fmac_", "dot4c_")  # the destination is also the last source
_MIXED = re.compile(r"(fma|mad)_mix(_f32|lo_f16|hi_f16)")
_U32, _F32 = Type("u", 32), Type("f", 32)

# The halves of a dual-issue instruction both read before either writes, so the steps are apart.
Steps = tuple[Read, Write]


def vector_steps(statement: Statement, operands: VectorOperands) -> Steps:
    match = _OPCODE.fullmatch(statement.opcode)
    name = match[1] if match else ""
    if floats.APPROXIMATE.fullmatch(name):
        raise Unchecked(GpuCode.APPROXIMATE, statement.opcode)
    if name in ("cndmask_b32", "cndmask_b16"):
        return _select(statement, operands, Type.named(name[-3:]))
    if compare := _COMPARE.fullmatch(name):
        return _compare(statement, operands, *compare.groups())
    if name in _WITH_CARRY_IN:
        return _with_carry(statement, operands, Operation(_U32, (_U32,) * 2, _WITH_CARRY_IN[name]))
    if name.startswith("pk_"):
        return _packed(statement, operands, name[3:])
    if mixed := _MIXED.fullmatch(name):
        return _mixed(statement, operands, *mixed.groups())
    return _plain(statement, operands, name)


@lru_cache(maxsize=4096)
def operation_named(name: str, target: Subtarget) -> Operation | None:
    return integer_operation(name) or floats.float_operation(name, target)


def _applied(compute: Callable[..., int], sources: Sequence[Read]) -> Read:
    if compute is int:
        return sources[0]
    return lambda wave: list(map(compute, *[read(wave) for read in sources]))


def _plain(statement: Statement, operands: VectorOperands, name: str) -> Steps:
    found = operation_named(name, operands.target)
    if name in ("bitop3_b32", "bitop3_b16"):
        type_, table = Type.named(name[-3:]), integer(statement.modifiers.get("bitop3", "0"))
        found = Operation(type_, (type_,) * 3, partial(truth_table, table))
    if not found:
        raise statement.unknown()
    destination, *texts = statement.operands
    if len(texts) == len(found.sources) + 1 and found.result.kind in "ui":
        if found.result.bits == 32:  # gfx6 calls the unsigned addition v_add_i32
            found = found._replace(result=_U32, sources=(_U32, _U32))
        return _with_carry(statement, operands, found)
    statement.only(*SDWA, "op_sel", "clamp", "mul", "div", "bitop3")
    if name.startswith(_ACCUMULATING):
        texts.append(destination)
    compute = chained(found.compute, finish(statement, found.result, operands.target))
    write = operands.destination(
        destination, found.result, _keeps_upper_half(name, operands.target)
    )
    return _applied(compute, operands.sources(texts, found.sources)), write


def _keeps_upper_half(name: str, target: Subtarget) -> bool:
    """Whether a 16-bit result leaves the rest of its register alone, or else clears it."""
    if target.generation != 9:
        return target.generation > 9
    with_op_sel = ("mad_", "fma_", "min3_", "max3_", "med3_", "add_i16", "sub_i16", "bitop3")
    return name.startswith(with_op_sel) and "legacy" not in name


def _select(statement: Statement, operands: VectorOperands, type_: Type) -> Steps:
    statement.only(*SDWA, "op_sel")
    destination, *texts = statement.operands
    condition = operands.mask(texts.pop() if len(texts) == 3 else "vcc_lo")
    sources = [*operands.sources(texts, (type_, type_)), condition]
    write = operands.destination(destination, type_, keeps=True)
    return _applied(lambda a, b, second: b if second else a, sources), write


def _compare(
    statement: Statement, operands: VectorOperands, to_exec: str, predicate: str, suffix: str
) -> Steps:
    statement.only(*SDWA, "op_sel")
    type_ = Type.named(suffix)
    if type_.kind == "f" and predicate == "class":
        classify = FLOATS[type_.bits].classify
        classes = Type("b", min(type_.bits, 32))
        found = Operation(_U32, (type_, classes), lambda value, wanted: classify(value) & wanted)
    else:
        found = comparison(predicate, type_, operands.target, statement)
    *destinations, first, second = statement.operands
    if to_exec:
        destinations.append("exec" if operands.target.wave_size == 64 else "exec_lo")
    writes = [operands.mask_destination(text) for text in destinations]

    def write(wave: Wave, values: Sequence[int]) -> None:
        for each in writes:
            each(wave, values)

    return _applied(found.compute, operands.sources([first, second], found.sources)), write


def comparison(predicate: str, type_: Type, target: Subtarget, statement: Statement) -> Operation:
    compare: Callable[..., int] | None = COMPARISONS.get(predicate)
    if type_.kind == "f":
        compare = floats.float_comparison(predicate, FLOATS[type_.bits])
    if not compare:
        raise statement.unknown()
    return floats.flushing(Operation(_U32, (type_, type_), compare), target)


def _with_carry(statement: Statement, operands: VectorOperands, found: Operation) -> Steps:
    statement.only(*SDWA, "clamp")
    destination, carry, *texts = statement.operands
    carry_in = [operands.mask(texts.pop())] if len(texts) > len(found.sources) else []
    if bool(carry_in) != (found.compute in _WITH_CARRY_IN.values()):
        raise statement.unknown()
    write_sum = operands.destination(destination, found.result, keeps=False)
    write_carry, saturated = operands.mask_destination(carry), found.result.saturated
    clamps = "clamp" in statement.modifiers

    def write(wave: Wave, values: Sequence[int]) -> None:
        write_sum(wave, list(map(saturated, values)) if clamps else values)
        write_carry(wave, [saturated(value) != value for value in values])

    return _applied(found.compute, operands.sources(texts, found.sources) + carry_in), write


def _packed(statement: Statement, operands: VectorOperands, name: str) -> Steps:
    statement.only("op_sel", "op_sel_hi", "neg_lo", "neg_hi", "clamp")
    destination, *texts = statement.operands
    found = operation_named(name, operands.target)
    if not found or found.result.bits == 64:
        raise statement.unknown()
    bits, mask = found.result.bits, found.result.mask
    if name == "mov_b32":  # each source gives one half
        low, high = (operands.packed(texts[n], n, _U32, bits, high=False) for n in (0, 1))
    else:
        texts += [destination] * name.startswith(_ACCUMULATING)
        compute = chained(found.compute, finish(statement, found.result, operands.target))
        places = list(enumerate(zip(texts, found.sources, strict=True)))
        low, high = (
            _applied(
                compute, [operands.packed(t, n, type_, bits, high=h) for n, (t, type_) in places]
            )
            for h in (False, True)
        )
    write = operands.destination(destination, Type("b", 2 * bits), keeps=False)
    return _applied(lambda a, b: b << bits | a & mask, [low, high]), write


def _mixed(statement: Statement, operands: VectorOperands, stem: str, form: str) -> Steps:
    """Computes in float. `op_sel_hi` says which sources are halves."""
    statement.only("op_sel", "op_sel_hi", "clamp")
    destination, *texts = statement.operands
    if len(texts) != 3:
        raise statement.unknown()
    target, half = operands.target, Type("f", 16)
    found, widen, narrow = (
        operation_named(name, target) for name in (f"{stem}_f32", "cvt_f32_f16", "cvt_f16_f32")
    )
    assert found and widen and narrow
    sources = [
        _applied(widen.compute, [operands.source(text, n, half)])
        if operands.flag("op_sel_hi", n)
        else operands.source(text, n, _F32)
        for n, text in enumerate(texts)
    ]
    if form == "_f32":
        compute = chained(found.compute, finish(statement, _F32, target))
        return _applied(compute, sources), operands.destination(destination, _F32, keeps=False)
    shift, place = 16 * (form == "hi_f16"), register(destination, 1, vector=True)
    compute = chained(chained(found.compute, narrow.compute), finish(statement, half, target))

    def write(wave: Wave, values: Sequence[int]) -> None:
        write_lanes(wave, place, wave.lanes, [v << shift for v in values], WORD ^ 0xFFFF << shift)

    return _applied(compute, sources), write

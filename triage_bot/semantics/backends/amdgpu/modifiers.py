"""A vector instruction's operands, as SDWA, `op_sel`, true16 and other modifiers shape them."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from triage_bot.semantics.backends.amdgpu import floats
from triage_bot.semantics.backends.amdgpu.integers import Compute
from triage_bot.semantics.backends.amdgpu.operands import (
    FLOATS,
    Operands,
    Read,
    Type,
    Write,
    constant,
    register,
    register_named,
    scalar_writer,
    write_lanes,
)
from triage_bot.semantics.backends.amdgpu.reader import Statement
from triage_bot.semantics.backends.amdgpu.subtarget import Subtarget
from triage_bot.semantics.backends.amdgpu.wave import WORD, Wave
from triage_bot.semantics.interpreter.values import signed

SDWA = ("dst_sel", "dst_unused", "src0_sel", "src1_sel")

_PARTS = {
    "DWORD": range(32),
    **{f"WORD_{n}": range(16 * n, 16 * n + 16) for n in range(2)},
    **{f"BYTE_{n}": range(8 * n, 8 * n + 8) for n in range(4)},
}
_WRAPPED = re.compile(r"(sext|neg|abs)\((.*)\)")
_OUTPUT_FACTORS = {("mul", "2"): 2.0, ("mul", "4"): 4.0, ("div", "2"): 0.5}

Change = Callable[[int], int]


def chained(first: Compute, then: Change | None) -> Compute:
    return first if then is None else lambda *values: then(first(*values))


def finish(statement: Statement, result: Type, target: Subtarget) -> Change | None:
    """What `mul`, `div` and `clamp` do to a result."""
    modifiers, clamps = statement.modifiers, "clamp" in statement.modifiers
    factors = [_OUTPUT_FACTORS[each] for each in modifiers.items() if each[0] in ("mul", "div")]
    if result.kind != "f":
        if factors or (clamps and result.kind == "b"):
            raise statement.unknown()
        return result.saturated if clamps else None
    form = FLOATS[result.bits]
    clamp = partial(floats.clamp, form, target) if clamps else None
    # The hardware ignores a factor in IEEE mode, and where denormals are kept.
    ignored = (target.ieee and target.generation < 12) or result.bits not in target.flushed_results
    if not factors or ignored:
        return clamp
    factor = form.encode(factors[0])
    return chained(lambda bits: form.add(floats.flush(form, form.mul(bits, factor)), 0), clamp)


class VectorOperands(Operands):
    def __init__(self, statement: Statement, target: Subtarget) -> None:
        super().__init__()
        self.target = target
        self._statement = statement
        self._modifiers = statement.modifiers
        self._mask = Type("b", target.wave_size)

    def flag(self, modifier: str, index: int, default: bool = False) -> bool:
        """One of a list such as `op_sel:[0,1,0]`."""
        flags = self._modifiers.get(modifier, "").strip("[]").split(",")
        return flags[index] == "1" if modifier in self._modifiers and flags[index:] else default

    def sources(self, texts: Sequence[str], types: Sequence[Type]) -> list[Read]:
        pairs = enumerate(zip(texts, types, strict=True))
        return [self.source(text, index, type_) for index, (text, type_) in pairs]

    def source(self, text: str, index: int, type_: Type) -> Read:
        text, wrappers = _unwrapped(text)
        part = _PARTS[self._modifiers.get(f"src{index}_sel", "DWORD")]
        if text.endswith(".h") or self.flag("op_sel", index):
            if type_.bits > 16:
                raise self._statement.unknown("op_sel")
            part = _PARTS["WORD_1"]
        used = part[: type_.bits] if type_.bits <= 32 else None
        read = self.vector(text, type_, used)
        changes: list[Change] = []
        if len(part) < 32:
            start, size, mask = part.start, len(part), (1 << len(part)) - 1
            changes.append(lambda value: value >> start & mask)
            if "sext" in wrappers:
                changes.append(lambda value: signed(value, size) & WORD)
        return _changed(read, changes + _as_type(type_, wrappers))

    def packed(self, text: str, index: int, type_: Type, bits: int, *, high: bool) -> Read:
        """A source of the operation that gives the low or the high half of the result."""
        upper = self.flag("op_sel_hi", index, default=True) if high else self.flag("op_sel", index)
        negated = self.flag("neg_hi" if high else "neg_lo", index)
        if negated and type_.kind != "f":
            raise self._statement.unknown("neg_lo")
        if "." in text and not register_named(text):
            text = hex(constant(text, type_ if type_.kind == "f" else Type("b", 32)))
        shift, mask = bits * upper, (1 << bits) - 1
        read = self.vector(text, Type("b", 2 * bits), range(shift, shift + bits))
        changes = [
            lambda value: value >> shift & mask,
            *_as_type(type_, {"neg"} if negated else ()),
        ]
        return _changed(read, changes)

    def mask(self, text: str) -> Read:
        read = self.scalar(text, self._mask)

        def bits(wave: Wave) -> list[int]:
            mask = read(wave)
            return [mask >> lane & 1 for lane in wave.lanes]

        return bits

    def mask_destination(self, text: str) -> Write:
        """A lane that is not active gets a zero."""
        write = scalar_writer(text, self._mask.words)
        return lambda wave, values: write(
            wave, sum([1 << lane for lane, value in zip(wave.lanes, values, strict=True) if value])
        )

    def destination(self, text: str, type_: Type, keeps: bool) -> Write:
        """With `keeps`, a 16-bit result leaves the other half of its register alone."""
        target, modifiers = register(text, type_.words, vector=True), self._modifiers
        if target.half == "h" and type_.bits != 16:
            raise self._statement.unknown(text)
        if "dst_sel" in modifiers:
            part, unused = _PARTS[modifiers["dst_sel"]], modifiers.get("dst_unused")
            if unused not in ("UNUSED_PAD", "UNUSED_PRESERVE"):
                raise self._statement.unknown(str(unused))
            keeps = unused == "UNUSED_PRESERVE"
        elif type_.bits == 16:
            high = target.half == "h" or self.flag("op_sel", len(self._statement.operands) - 1)
            part, keeps = _PARTS["WORD_1" if high else "WORD_0"], keeps or high
        else:
            return lambda wave, values: write_lanes(wave, target, wave.lanes, values)
        shift, mask = part.start, (1 << min(len(part), type_.bits)) - 1
        kept = WORD ^ (1 << len(part)) - 1 << shift if keeps else 0
        return lambda wave, values: write_lanes(
            wave, target, wave.lanes, [(value & mask) << shift for value in values], kept
        )


def _unwrapped(text: str) -> tuple[str, set[str]]:
    """`-|v1|` is v1 with neg and abs. The minus of a number is its own."""
    wrappers = set()
    if text.startswith("-") and not text[1:2].isdigit():
        text, wrappers = text[1:], {"neg"}
    while match := _WRAPPED.fullmatch(text):
        text, wrappers = match[2], wrappers | {match[1]}
    return (text.strip("|"), wrappers | {"abs"}) if text.startswith("|") else (text, wrappers)


def _as_type(type_: Type, wrappers: set[str] | tuple[()]) -> list[Change]:
    sign, mask, bits = 1 << type_.bits - 1, type_.mask, type_.bits
    changes: list[Change] = []
    if "abs" in wrappers:
        changes.append((mask ^ sign).__and__)
    elif bits % 32:
        changes.append(mask.__and__)
    if "neg" in wrappers:
        changes.append(sign.__xor__)
    if type_.kind == "i":
        changes.append(lambda value: signed(value, bits))
    return changes


def _changed(read: Read, changes: Sequence[Change]) -> Read:
    def changed(wave: Wave) -> list[int]:
        values = read(wave)
        for change in changes:
            values = list(map(change, values))
        return values

    return changed if changes else read

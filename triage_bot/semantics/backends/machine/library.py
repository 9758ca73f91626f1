"""The library functions that back ends call, in IR: there is no libc or compiler-rt to link.

They take and return values as the test's code passes them, and compute with arithmetic.ll.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import permutations
from typing import NamedTuple

from triage_bot.semantics.backends.machine import addresses, libm
from triage_bot.semantics.backends.machine.arithmetic import FORMATS, ROUNDINGS, called_by, number
from triage_bot.targets.abis.abi import Abi


class Routine(NamedTuple):
    result: str
    parameters: tuple[str, ...]  # types, of %a, %b and %c
    body: str  # defines %r
    convention: str = ""


_Routines = Iterator[tuple[str, Routine]]

# The interpreter runs a call to these, so they need no stub.
INTERPRETED = frozenset(
    {"memcmp", "bcmp"}
    | {
        name + suffix
        for name in ("sqrt", "floor", "ceil", "trunc", "round", "rint", "nearbyint", "fmin", "fmax")
        for suffix in ("", "f")
    }
)
# By their letters in compiler-rt's names. PowerPC has `kf` for fp128.
_FLOATS = {"sf": "float", "df": "double", "tf": "fp128", "kf": "fp128"}
_SHORT_FLOATS = {"hf": "half", "bf": "bfloat"}
_INTEGERS = {"si": "i32", "di": "i64", "ti": "i128"}
# ARM's run-time ABI has these names for the same routines, and passes floats as integers.
_AEABI = {
    **{f"f{name}": f"__{name}sf3" for name in ("add", "sub", "mul", "div")},
    **{f"d{name}": f"__{name}df3" for name in ("add", "sub", "mul", "div")},
    "f2d": "__extendsfdf2", "d2f": "__truncdfsf2",
    "h2f": "__extendhfsf2", "f2h": "__truncsfhf2", "d2h": "__truncdfhf2",
    "f2iz": "__fixsfsi", "f2uiz": "__fixunssfsi", "f2lz": "__fixsfdi", "f2ulz": "__fixunssfdi",
    "d2iz": "__fixdfsi", "d2uiz": "__fixunsdfsi", "d2lz": "__fixdfdi", "d2ulz": "__fixunsdfdi",
    "i2f": "__floatsisf", "ui2f": "__floatunsisf", "l2f": "__floatdisf", "ul2f": "__floatundisf",
    "i2d": "__floatsidf", "ui2d": "__floatunsidf", "l2d": "__floatdidf", "ul2d": "__floatundidf",
    "idiv": "__divsi3", "uidiv": "__udivsi3", "lmul": "__muldi3",
    "llsl": "__ashldi3", "llsr": "__lshrdi3", "lasr": "__ashrdi3",
    "fcmpun": "__unordsf2", "dcmpun": "__unorddf2",
    **{f"{name}{align}": name for name in ("memcpy", "memmove") for align in ("", 4, 8)},
}  # fmt: skip


def routines(abi: Abi) -> dict[str, Routine]:
    return _routines(f"i{abi.bits}", abi.fp128_suffix, abi.half_as_integer, abi.aeabi)


def definitions(abi: Abi, names: Iterable[str]) -> str:
    """Weak, since a test may define a function of the same name."""
    lines = []
    for name in names:
        result, parameters, body, convention = routines(abi)[name]
        unsigned = name.startswith(("__fixuns", "__udiv", "__umod"))
        extension = {"i32": abi.unsigned_int if unsigned else "signext", "i16": "zeroext"}.get(
            result, ""
        )
        named = ", ".join(f"{t} %{value}" for value, t in zip("abc", parameters, strict=False))
        lines.append(f"define weak {convention} {extension} {result} @{name}({named}) #0 {{")
        lines += [body, f"ret {result} %r\n}}"]
    return "\n".join([*lines, *called_by("\n".join(lines))])


@cache
def _routines(
    word: str, fp128_suffix: str, half_as_integer: bool, aeabi: bool
) -> dict[str, Routine]:
    found = dict(
        (
            *_memory(word),
            *_integers(),
            *_approximate(),
            *_soft_floats(word),
            *_mathematics(word, fp128_suffix),
        )
    )
    for name, routine in _conversions():
        if half_as_integer and "half" in (routine.result, *routine.parameters):
            result, *parameters = (
                "i16" if t == "half" else t for t in (routine.result, *routine.parameters)
            )
            body = routine.body.replace("bitcast half", "bitcast i16").replace("to half", "to i16")
            found[name] = Routine(result, tuple(parameters), body, "arm_aapcscc" * aeabi)
        elif not (half_as_integer and routine.result == "bfloat"):
            found[name] = routine
    if half_as_integer:
        found |= {"__gnu_h2f_ieee": found["__extendhfsf2"], "__gnu_f2h_ieee": found["__truncsfhf2"]}
    if aeabi:
        own = {name: found[other] for name, other in _AEABI.items()} | dict(_aeabi())
        found |= {
            f"__aeabi_{n}": each._replace(convention="arm_aapcscc") for n, each in own.items()
        }
    return found


def _memory(word: str) -> _Routines:
    move = f"call void @soft.move.{word}(ptr %a, ptr %b, {word} %c)\n%r = freeze ptr %a"
    for name in ("memcpy", "memmove"):
        yield name, Routine("ptr", ("ptr", "ptr", word), move)
    fill = f"call void @soft.set.{word}(ptr %a, i32 %b, {word} %c)\n%r = freeze ptr %a"
    yield "memset", Routine("ptr", ("ptr", "i32", word), fill)
    compare = f"%r = call i32 @soft.compare.{word}(ptr %a, ptr %b, {word} %c)"
    for name in ("memcmp", "bcmp"):
        yield name, Routine("i32", ("ptr", "ptr", word), compare)


def _division(name: str, type_: str, value: str) -> str:
    return f"{value} = call {{ {type_}, {type_} }} @soft.{name}.{type_}({type_} %a, {type_} %b)"


def _integers() -> _Routines:
    for mode, type_ in _INTEGERS.items():
        both = (type_, type_)
        body = f"%r = call {type_} @soft.product.{type_}({type_} %a, {type_} %b)"
        yield f"__mul{mode}3", Routine(type_, both, body)
        for sign in ("", "u"):
            for index, name in enumerate(("div", "mod")):
                body = _division(f"{sign}divmod", type_, "%pair")
                body += f"\n%r = extractvalue {{ {type_}, {type_} }} %pair, {index}"
                yield f"__{sign}{name}{mode}3", Routine(type_, both, body)
        body = f"%r = call i32 @soft.leading_zeros.{type_}({type_} %a)"
        yield f"__clz{mode}2", Routine("i32", (type_,), body)
        for name, opcode in {"ashl": "shl", "lshr": "lshr", "ashr": "ashr"}.items():
            body = f"""%n = and i32 %b, 255
                %r = call {type_} @soft.{opcode}.{type_}({type_} %a, i32 %n)"""
            yield f"__{name}{mode}3", Routine(type_, (type_, "i32"), body)


def _wide(*types: str) -> str:
    """The integer type that arithmetic.ll needs for these."""
    return "i256" if "fp128" in types else "i128"


def _on_numbers(result: str, parameters: tuple[str, ...], body: str) -> Routine:
    """`body` gets each float as the number %a.n, and gives a float as %r.n.

    In it, NUMBER stands for their type and WIDE for that of their significand.
    """
    wide, lines = _wide(result, *parameters), []
    for value, type_ in zip("abc", parameters, strict=False):
        if type_ in FORMATS:
            bits = f"i{FORMATS[type_][0]}"
            lines.append(f"%{value}.bits = bitcast {type_} %{value} to {bits}")
            lines.append(
                f"%{value}.n = call NUMBER @soft.unpack.WIDE.{type_}({bits} %{value}.bits)"
            )
    lines.append(body)
    if result in FORMATS:
        bits = f"i{FORMATS[result][0]}"
        lines.append(f"%r.bits = call {bits} @soft.pack.WIDE.{result}(NUMBER %r.n)")
        lines.append(f"%r = bitcast {bits} %r.bits to {result}")
    text = "\n".join(lines).replace("NUMBER", number(wide)).replace("WIDE", wide)
    return Routine(result, parameters, text)


def _operation(name: str, type_: str, *parameters: str) -> Routine:
    arguments = (
        f"NUMBER %{value}.n" if each == type_ else f"{each} %{value}"
        for value, each in zip("abc", parameters, strict=False)
    )
    body = f"%r.n = call NUMBER @soft.{name}.WIDE({', '.join(arguments)})"
    return _on_numbers(type_, parameters, body)


def _to_integer(type_: str, integer: str, rounding: str) -> Routine:
    cast = "bitcast" if integer == _wide(type_) else "trunc"
    body = f"""%whole = call WIDE @soft.to_integer.WIDE(NUMBER %a.n, i32 {ROUNDINGS[rounding]})
        %r = {cast} WIDE %whole to {integer}"""
    return _on_numbers(integer, (type_,), body)


def _from_integer(integer: str, type_: str, signed: bool) -> Routine:
    cast = "bitcast" if integer == _wide(type_) else "zext"
    body = f"""%negative = icmp {"slt" if signed else "ult"} {integer} %a, 0
        %negated = sub {integer} 0, %a
        %size = select i1 %negative, {integer} %negated, {integer} %a
        %bits = {cast} {integer} %size to WIDE
        %r.n = call NUMBER @soft.number.WIDE(i1 %negative, i1 false, i32 0, WIDE %bits)"""
    return _on_numbers(type_, (integer,), body)


def _ordering(type_: str, *, zeros_differ: bool = False) -> str:
    """Defines %less and %greater, which mean nothing if %unordered; and %a.nan and %b.nan."""
    bits, fraction = FORMATS[type_]
    sign, integer, lines = 1 << bits - 1, f"i{bits}", []
    for x in ("%a", "%b"):
        lines.append(f"""{x}.bits = bitcast {type_} {x} to {integer}
            {x}.size = and {integer} {x}.bits, {sign - 1}
            {x}.nan = icmp ugt {integer} {x}.size, {sign - (1 << fraction)}
            {x}.negative = icmp slt {integer} {x}.bits, 0
            {x}.negated = sub {integer} {-zeros_differ}, {x}.size
            {x}.key = select i1 {x}.negative, {integer} {x}.negated, {integer} {x}.size""")
    lines.append(f"""%unordered = or i1 %a.nan, %b.nan
        %less = icmp slt {integer} %a.key, %b.key
        %greater = icmp sgt {integer} %a.key, %b.key\n""")
    return "\n".join(lines)


def _comparison(type_: str, word: str, *results: int) -> Routine:
    """`results` are for less, equal, greater and unordered."""
    less, equal, greater, unordered = (f"{word} {result}" for result in results)
    body = f"""%at_least = select i1 %greater, {greater}, {equal}
        %ordered = select i1 %less, {less}, {word} %at_least
        %r = select i1 %unordered, {unordered}, {word} %ordered"""
    return Routine(word, (type_, type_), _ordering(type_) + body)


def _soft_floats(word: str) -> _Routines:
    for mode, type_ in _FLOATS.items():
        for name in ("add", "sub", "mul", "div"):
            yield f"__{name}{mode}3", _operation(name, type_, type_, type_)
        for name in ("eq", "ne", "lt", "le", "gt", "ge"):  # a NaN makes the named one false
            yield f"__{name}{mode}2", _comparison(type_, word, -1, 0, 1, -1 if "g" in name else 1)
        yield f"__unord{mode}2", _comparison(type_, word, 0, 0, 0, 1)
        for width, integer in _INTEGERS.items():
            for fix in ("fix", "fixuns"):
                yield f"__{fix}{mode}{width}", _to_integer(type_, integer, "trunc")
            yield f"__float{width}{mode}", _from_integer(integer, type_, signed=True)
            yield f"__floatun{width}{mode}", _from_integer(integer, type_, signed=False)


def _conversions() -> _Routines:
    for (old, source), (new, result) in permutations((_FLOATS | _SHORT_FLOATS).items(), 2):
        if FORMATS[source][0] != FORMATS[result][0] and source != "bfloat":
            name = "extend" if FORMATS[source][0] < FORMATS[result][0] else "trunc"
            yield (
                f"__{name}{old}{new}2",
                _on_numbers(result, (source,), "%r.n = freeze NUMBER %a.n"),
            )


def _mathematics(word: str, fp128_suffix: str) -> _Routines:
    for suffix, type_ in {
        "f": "float",
        "": "double",
        "f128": "fp128",
        fp128_suffix: "fp128",
    }.items():
        for name, table in ROUNDINGS.items():
            body = f"%r.n = call NUMBER @soft.round.WIDE(NUMBER %a.n, i32 0, i32 {table})"
            yield name + suffix, _on_numbers(type_, (type_,), body)
        for name in ("round", "rint"):
            yield f"l{name}{suffix}", _to_integer(type_, word, name)
            yield f"ll{name}{suffix}", _to_integer(type_, "i64", name)
        others = {
            "sqrt": (),
            "fmod": (type_,),
            "fma": (type_, type_),
            "ldexp": ("i32",),
            "frexp": ("ptr",),
        }
        for name, parameters in others.items():
            yield name + suffix, _operation(name, type_, type_, *parameters)
        for name, wins in (("min", "%less"), ("max", "%greater")):
            body = f"""%first = select i1 %unordered, i1 %b.nan, i1 {wins}
                %r = select i1 %first, {type_} %a, {type_} %b"""
            routine = Routine(type_, (type_, type_), _ordering(type_, zeros_differ=True) + body)
            yield f"f{name}{suffix}", routine
            yield f"f{name}imum_num{suffix}", routine


def _look_up(name: str, result: str) -> str:
    """Defines `result` as what this function of libm gives for %a and %b."""
    parameters, lines, keys = libm.FUNCTIONS[name].parameters, [], ["i64 0", "i64 0"]
    for index, (value, type_) in enumerate(zip("ab", parameters, strict=False)):
        key, bits = f"{result}.{value}", "i64" if type_ == "double" else "i32"
        lines.append(f"{key}.bits = bitcast {type_} %{value} to {bits}")
        lines.append(f"{key} = {'bitcast' if bits == 'i64' else 'zext'} {bits} {key}.bits to i64")
        keys[index] = f"i64 {key}"
    arguments = f"ptr inttoptr (i32 {addresses.LIBM} to ptr), i64 {libm.NUMBERS[name]}"
    cast, bits = ("bitcast", "i64") if parameters[0] == "double" else ("trunc", "i32")
    lines.append(f"""{result}.wide = call i64 @soft.look_up.i64({arguments}, {", ".join(keys)})
        {result}.bits = {cast} i64 {result}.wide to {bits}
        {result} = bitcast {bits} {result}.bits to {parameters[0]}""")
    return "\n".join(lines)


def _approximate() -> _Routines:
    for name, (_, parameters) in libm.FUNCTIONS.items():
        yield name, Routine(parameters[0], parameters, _look_up(name, "%r"))
    for suffix, type_ in (("f", "float"), ("", "double")):
        lines = [_look_up(f"sin{suffix}", "%sin"), _look_up(f"cos{suffix}", "%cos")]
        lines += [
            f"store {type_} %sin, ptr %b",
            f"store {type_} %cos, ptr %c",
            "%r = freeze ptr %b",
        ]
        yield f"sincos{suffix}", Routine("ptr", (type_, "ptr", "ptr"), "\n".join(lines))


def _aeabi() -> _Routines:
    """Those that have no twin in compiler-rt."""
    truths = {"eq": (0, 1, 0), "lt": (1, 0, 0), "le": (1, 1, 0), "ge": (0, 1, 1), "gt": (0, 0, 1)}
    for type_ in ("float", "double"):
        for name, results in truths.items():
            yield f"{type_[0]}cmp{name}", _comparison(type_, "i32", *results, 0)
    for sign in ("", "u"):
        for letter, type_ in (("i", "i32"), ("l", "i64")):
            body = _division(f"{sign}divmod", type_, "%r")
            yield f"{sign}{letter}divmod", Routine(f"{{ {type_}, {type_} }}", (type_, type_), body)
    for align in ("", "4", "8"):
        body = "call void @soft.set.i32(ptr %a, i32 {}, i32 %b)\n%r = freeze ptr %a"
        yield f"memset{align}", Routine("ptr", ("ptr", "i32", "i32"), body.format("%c"))
        yield f"memclr{align}", Routine("ptr", ("ptr", "i32"), body.format(0))

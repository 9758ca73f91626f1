"""The driver's IR. llc compiles it with the RUN line's options, so it has the test's ABI."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from string import Template

from triage_bot.semantics.backends.machine import addresses, library
from triage_bot.semantics.backends.machine.script import Step
from triage_bot.semantics.backends.machine.signature import Passed, Signature, with_spare_lanes
from triage_bot.semantics.ir.types import VOID, VectorType
from triage_bot.targets.abis.abi import Abi

_SIGNAL_STACK = 1 << 17  # bytes; a frame holds all vector registers


def driver(
    abi: Abi,
    attributes: str,
    callers: Sequence[Signature],
    stubs: Mapping[str, Signature],
    routines: Iterable[str],
    marks: int,
) -> str:
    """`attributes` are those of the functions under test that bear on the ABI."""
    word = f"i{abi.bits}"
    lines = ['module asm ".include \\22harness.s\\22"', _main(abi, word, marks)]
    lines += [f"attributes #0 = {{ nounwind {attributes} }}", *_dispatch(word, len(callers))]
    for number, signature in enumerate(callers):
        lines += _caller(number, signature)
    for number, (name, signature) in enumerate(stubs.items()):
        lines += _stub(word, number, name, signature)
    return "\n".join([*lines, library.definitions(abi, routines)])


def _main(abi: Abi, word: str, marks: int) -> str:
    common = {"word": word, "size": _SIGNAL_STACK}
    return Template(files(__package__).joinpath("main.ll").read_text()).substitute(
        common | abi.syscalls._asdict() | {step.name: step.value for step in Step},
        SIGILL=abi.signals.numbers["SIGILL"],
        sigaction=Template(abi.signals.sigaction).substitute(common, handler="@triage.on_signal"),
        stack_t=Template(abi.signals.stack_t).substitute(common, stack="@triage.signal_stack"),
        sigset_size=abi.signals.sigset_size,
        pc_at=abi.signals.pc_at,
        step_size=4 * abi.bits // 8,
        marks=_pointer(addresses.MARKS),
        marks_size=marks,
        timer=_pointer(addresses.EXCHANGE + addresses.TIMER),
        label=_pointer(addresses.EXCHANGE + addresses.LABEL),
    )


def _dispatch(word: str, callers: int) -> Iterator[str]:
    """With no function pointer, which some ABIs sign and others make a descriptor."""
    yield f'define void @triage.call({word} %number) nounwind "no-jump-tables"="true" {{'
    cases = " ".join(f"{word} {number}, label %case{number}" for number in range(callers))
    yield f"switch {word} %number, label %end [ {cases} ]"
    for number in range(callers):
        yield f"case{number}:\ncall void @triage.caller.{number}()\nbr label %end"
    yield "end:\nret void\n}"


def _caller(number: int, signature: Signature) -> Iterator[str]:
    """Loads the arguments, calls the function under test, and stores its result."""
    yield f"define void @triage.caller.{number}() #0 {{"
    yield "call void @triage.scramble()"
    passed = []
    for index, argument in enumerate(signature.arguments):
        yield from _load(f"%a{index}", argument, _pointer(addresses.ARGUMENTS))
        passed.append(f"{_widened(argument)} {_other_attributes(argument)} %a{index}")
    result = signature.result
    types = ", ".join([*map(_widened, signature.arguments), *["..."] * signature.variadic])
    yield (
        f"{'%r =' if result.type != VOID else ''} call {signature.convention}"
        f" {' '.join(result.attributes)} {result.type} ({types}) @triage.enter({', '.join(passed)})"
    )
    yield from _store("%r", result, _pointer(addresses.RESULT))
    yield "ret void\n}"


def _stub(word: str, number: int, name: str, signature: Signature) -> Iterator[str]:
    """Stands for a declared function: notes its arguments, and returns what the script says."""
    parameters = ", ".join(
        f"{argument.type} {' '.join(argument.attributes)} %a{index}"
        for index, argument in enumerate(signature.arguments)
    )
    result = signature.result
    yield (
        f"define {signature.convention} {_other_attributes(result)} {_widened(result)}"
        f' @"{name}"({parameters}) #0 {{'
    )
    yield from _take(word, "%call", addresses.CALLS, addresses.SLOT + signature.arguments_size)
    yield f"store {word} {number}, ptr %call"
    yield f"%arguments = getelementptr i8, ptr %call, i32 {addresses.SLOT}"
    for index, argument in enumerate(signature.arguments):
        yield from _store(f"%a{index}", argument, "%arguments")
    if not signature.returns:  # go on with the script from here
        yield "call void @triage.main()"
    yield "call void @triage.scramble()"
    yield from _take(word, "%reply", addresses.REPLIES, signature.result_size)
    yield from _load("%r", result, "%reply")
    yield "ret void\n}" if result.type == VOID else f"ret {_widened(result)} %r\n}}"


def _take(word: str, name: str, area: int, size: int) -> Iterator[str]:
    """Points `name` at the next bytes of an area that starts with its length so far."""
    yield f"{name}.at = load {word}, ptr {_pointer(area)}"
    yield f"{name}.next = add {word} {name}.at, {size}"
    yield f"store {word} {name}.next, ptr {_pointer(area)}"
    yield f"{name} = getelementptr i8, ptr {_pointer(area)}, {word} {name}.at"


def _load(name: str, value: Passed, base: str) -> Iterator[str]:
    if value.type == VOID:
        return
    whole = "zeroinitializer"
    for index, (path, type_, stored, offset) in enumerate(value.parts):
        part = f"{name}.{index}"
        yield f"{part}.at = getelementptr i8, ptr {base}, i32 {offset}"
        loaded = with_spare_lanes(stored)
        yield f"{part} = load {loaded}, ptr {part}.at, align {addresses.SLOT}"
        if isinstance(stored, VectorType) and loaded != stored:  # leaves garbage in the others
            lanes = ", ".join(f"i32 {lane}" for lane in range(stored.count))
            mask = f"<{stored.count} x i32> <{lanes}>"
            yield f"{part}.used = shufflevector {loaded} {part}, {loaded} poison, {mask}"
            part += ".used"
        if stored != type_ and not value.narrow:
            yield f"{part}.cut = trunc {stored} {part} to {type_}"
            part += ".cut"
        if path:
            indices = ", ".join(map(str, path))
            yield f"{part}.in = insertvalue {value.type} {whole}, {type_} {part}, {indices}"
            part += ".in"
        whole = part
    yield f"{name} = freeze {_widened(value)} {whole}"


def _store(name: str, value: Passed, base: str) -> Iterator[str]:
    # Where the ABI promises an extension, llc leaves this one out, and so a broken promise shows.
    extension = "sext" if value.narrow and "signext" in value.attributes else "zext"
    for index, (path, type_, stored, offset) in enumerate(value.parts):
        prefix, part = f"{name}.{index}", name
        if path:
            part = f"{prefix}.out"
            yield f"{part} = extractvalue {value.type} {name}, {', '.join(map(str, path))}"
        if stored != type_:
            yield f"{prefix}.wide = {extension} {type_} {part} to {stored}"
            part = f"{prefix}.wide"
        yield f"{prefix}.at = getelementptr i8, ptr {base}, i32 {offset}"
        yield f"store {stored} {part}, ptr {prefix}.at, align {addresses.SLOT}"


def _widened(value: Passed) -> str:
    """The driver passes a narrow integer as a whole register, to choose the unused bits."""
    return str(value.parts[0].stored if value.narrow else value.type)


def _other_attributes(value: Passed) -> str:
    dropped = ("signext", "zeroext") if value.narrow else ()
    return " ".join(name for name in value.attributes if name not in dropped)


def _pointer(address: int) -> str:
    return f"inttoptr (i32 {address} to ptr)"

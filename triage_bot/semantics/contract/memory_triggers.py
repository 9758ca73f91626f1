"""What the contract's rows about memory and calls look for, as in triggers.py."""

from collections.abc import Iterable, Iterator, Sequence

from triage_bot.semantics.contract.triggers import Setting
from triage_bot.semantics.interpreter import aliasing
from triage_bot.semantics.interpreter.attributes import UNFOLLOWED_METADATA
from triage_bot.semantics.interpreter.effects import (
    ADDRESS_CAPTURED,
    effects_of,
    effects_of_call,
    only_reads,
)
from triage_bot.semantics.interpreter.library import is_library_function
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.signatures import called_intrinsic
from triage_bot.semantics.ir.syntax import Constant, Fill, Global, Instruction, Local, walk
from triage_bot.semantics.ir.types import PointerType, scalar


def attributor(setting: Setting) -> Iterable[str]:
    """It also reasons from what we do not model, such as !callback."""
    return (name for name in setting.pipeline.passes if name.startswith("attributor"))


def pointer_from_integer(setting: Setting) -> Iterable[str]:
    """LLVM folds inttoptr(ptrtoint p) to p, although the integer may stand for p's neighbour."""
    return (each.opcode for each in _in_ir(setting) if each.opcode == "inttoptr")


def pointer_compared_with_global(setting: Setting) -> Iterator[str]:
    """Where a pointer equals a global, GVN uses the global, whatever the pointer is based on."""
    for each in _in_ir(setting):
        if each.opcode == "icmp" and isinstance(scalar(each.operands[0].type), PointerType):
            yield from ("@" + part.name for part in walk(each) if isinstance(part, Global))


def weak_symbol(setting: Setting) -> Iterator[str]:
    """Its address may be null, which no input makes it."""
    module = setting.module
    for each in setting.instructions if "extern_weak" in module.text else ():
        parts = (part for operand in each.operands for part in walk(operand))
        for name in (part.name for part in parts if isinstance(part, Global)):
            if "extern_weak" in (module.source_of("@" + name) or "").partition("\n")[0].split():
                yield "@" + name


def unfollowed_metadata(setting: Setting) -> Iterable[str]:
    kinds = (kind for each in _in_ir(setting) for kind in each.metadata)
    return ("!" + kind for kind in kinds if kind in UNFOLLOWED_METADATA)


def argument_that_may_be_captured(setting: Setting) -> Iterator[str]:
    """The source breaks `captures` if a callee or an integer keeps it, which we cannot tell."""
    parameters = setting.function.parameters if not setting.machine_code else ()
    uses = effects_of({}, (each.attributes for each in parameters)).arguments
    names = {p.name for p, own in zip(parameters, uses, strict=True) if ~own & ADDRESS_CAPTURED}
    for each in setting.function.instructions if names else ():
        given = [n for n, o in enumerate(each.operands) if isinstance(o, Local) and o.name in names]
        if given and each.opcode in ("getelementptr", "select", "phi"):
            names.add(each.name or "")
        elif given and (each.opcode == "ptrtoint" or _may_capture(setting.module, each, given)):
            yield "captures"


def _may_capture(module: Module, call: Instruction, numbers: Sequence[int]) -> bool:
    if not (call.call and is_call(call)):
        return False
    name = call.call.callee.name if isinstance(call.call.callee, Global) else ""
    if name in module.defined or is_library_function(name):
        return False
    callee = module.declaration(name) if module.is_function(name) else None
    allowed = effects_of_call(call, call.call, callee)
    captures = any(allowed.arguments[number] & ADDRESS_CAPTURED for number in numbers)
    return captures and not only_reads(allowed)


def invariant_memory(setting: Setting) -> Iterable[str]:
    """No callee may write it, and we learn where it lies only when it is read."""
    tagged = (each.metadata for each in _in_ir(setting) if each.metadata)
    found = any(aliasing.is_invariant(setting.module, metadata) for metadata in tagged)
    return ["!invariant.load"] * (found and any(map(is_call, setting.instructions)))


def call_with_alias_metadata(setting: Setting) -> Iterable[str]:
    calls = (each for each in _in_ir(setting) if each.metadata and is_call(each))
    return ("!" + kind for call in calls for kind in call.metadata if kind in aliasing.TAGS)


def call_in_machine_code(setting: Setting) -> Iterable[str]:
    """The callees that it is linked with only record their arguments."""
    callees = (each.call.callee for each in setting.instructions if each.call and is_call(each))
    names = (getattr(callee, "name", "") for callee in callees) if setting.machine_code else ()
    return ("" for name in names if name not in setting.module.defined)


def bytes_copied_or_left(setting: Setting) -> Iterator[str]:
    """LLVM copies bytes as one integer, which spreads poison and loses provenance. It also drops
    a store of undef, although that may leave poison."""
    for each in _in_ir(setting):
        if each.call and (name := called_intrinsic(each)).startswith(("memcpy", "memmove")):
            yield "llvm." + name
        elif each.opcode == "store" and isinstance(value := each.operands[0], Constant):
            yield from ["undef"] * (value.value is Fill.UNDEF)


def reads_to_the_end_of_a_page(setting: Setting) -> Iterable[str]:
    """This pass reads past a loop's early exit, once it has checked that no page ends there."""
    return {"loop-idiom-vectorize"}.intersection(setting.pipeline.passes)


def overaligned_access(setting: Setting) -> Iterator[str]:
    """Passes widen a load to its alignment, which no processor minds."""
    for each in _in_ir(setting):
        if each.opcode in ("load", "store") and each.align > 1:
            type_ = each.type if each.opcode == "load" else each.operands[0].type
            if each.align > setting.module.layout.store_size(type_):
                yield f"align {each.align}"


def is_call(instruction: Instruction) -> bool:
    """To anything but an intrinsic."""
    return bool(instruction.call) and not called_intrinsic(instruction)


def _in_ir(setting: Setting) -> list[Instruction]:
    return [] if setting.machine_code else setting.instructions

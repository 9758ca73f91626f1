"""What each line reads and writes, erring towards more."""

import re
from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import NamedTuple

from triage_bot.review.lines import LOCAL_LABEL, MIR_NAME, VALUE, Line, Role
from triage_bot.review.machines import Machine

# Units that no line names. Each starts with a space, and none is ever renamed.
MEMORY = " memory"
FLAGS = " flags"


class Exit(Enum):
    """How a line ends a run of lines that may be reordered."""

    BRANCH = auto()
    CALL = auto()
    RETURN = auto()
    UNKNOWN = auto()  # may read any register


class Step(NamedTuple):
    template: str  # the line without its names; two steps match only if these are equal
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    exit: Exit | None = None
    label: bool = False


_VALUE = re.compile(rf"{VALUE}|(?<=[ \[])\^\w++")  # with the uses of MLIR's labels
_IR_PURE = re.compile(
    r"f?(?:add|sub|mul)|fdiv|frem|fneg|shl|[la]shr|and|x?or|[if]cmp|select|freeze|getelementptr"
    r"|(?:fp)?trunc|(?:[sz]|fp)ext|fpto[su]i|[su]itofp|ptrtoint|inttoptr|(?:bit|addrspace)cast"
    r"|(?:extract|insert)(?:element|value)|shufflevector"
    r"|@llvm\.(?:f?abs|[su]m(?:in|ax)|fma|ctpop|ct[lt]z|bswap|fsh[lr]|vscale)"
)
_IR_TERMINATORS = ("br", "switch", "indirectbr", "callbr", "ret", "unreachable")
_MIR_NAME = re.compile(MIR_NAME)
_MIR_PURE = re.compile(
    r"COPY|REG_SEQUENCE|G_(?:F?CONSTANT|IMPLICIT_DEF|ADD|SUB|MUL|AND|X?OR|SHL|[AL]SHR|PTR_ADD|ICMP"
    r"|SELECT|TRUNC|[SZ]EXT|ANYEXT|BITCAST|(?:UN)?MERGE_VALUES|BUILD_VECTOR|FRAME_INDEX)"
)
_ASSEMBLY_NAME = re.compile(rf"{LOCAL_LABEL}|\$p(?:ush|op)\d++")  # with WebAssembly's stack slots
_LOCAL_LABEL = re.compile(LOCAL_LABEL)
_BLOCK_LABEL = re.compile(r"BB\d++_\d")
_JUMP = re.compile(r"j.*|b|b\..*|[ct]bn?z|bc?(?:eq|ne|lt|ge|gt|le)[uz]?")
_WORD = re.compile(rf"{LOCAL_LABEL}|(?<![\w.$%@])[%$]?[a-z]\w*+")
_PTX_NAME = re.compile(rf"{LOCAL_LABEL}|%(?:p|rs|rd|rq|r|fd|f|hh|h)\d++\b|%SPL?\b")
_PTX_PURE = re.compile(
    r"(?:mov|add|sub|mul|mad|fma|div|rem|neg|abs|min|max|and|x?or|not|sh[lrf]|cvta?|setp|selp"
    r"|prmt|bf[ei]|popc|clz|brev|sqrt|rcp)(?:\.(?!cc\b)\w++)++ (?:[^a-zA-Z%]|(?<=\d)\w++)*+$"
)
_PTX_LOAD = re.compile(r"ld(?:\.(?:global|shared|local|const|nc|v\d|[bsuf]\d++))++ ")
_PTX_PARAMETER = re.compile(
    r"(ld|st)\.param(?:\.v([248]))?\.[bsuf](8|16|32|64|128) [^\[]*+\[([\w$]++)(?:\+(\d{1,9}))?\]"
)


def ir_step(line: Line) -> Step:
    if line.role is Role.LABEL and not _VALUE.search(line.code):
        # Older checks spell a label out where it stands, and as a variable where it is used.
        name, _, rest = line.code.partition(":")
        variable = f"TMP{name}" if name.isdigit() else re.sub(r"[.-]", "_", name).upper()
        names = [name if name.startswith("^") else f"%{name}", f"[[{variable}]]"]
        return _ordered(f":{rest}", (), names)._replace(label=True)
    names = [name.removeprefix("%") if "[[" in name else name for name in _VALUE.findall(line.code)]
    template = _VALUE.sub("\0", line.code)
    if line.role is Role.LABEL:
        return _ordered(template, names[1:], names[:1])._replace(label=True)
    results = int(line.role is Role.INSTRUCTION and template.startswith("\0 = "))
    if line.opcode == "define" or (template.startswith("@") and " = " not in template):
        return _signature(template, names)
    if _IR_PURE.fullmatch(line.opcode):
        return Step(template, tuple(names[results:]), tuple(names[:results]))
    if line.opcode == "load" and " volatile " not in template and " atomic " not in template:
        return Step(template, (*names[results:], MEMORY), tuple(names[:results]))
    step = _ordered(template, names[results:], names[:results])
    return step._replace(exit=Exit.BRANCH) if line.opcode in _IR_TERMINATORS else step


def _signature(template: str, names: list[str]) -> Step:
    """A signature defines its arguments, and only mentions its types."""
    arguments, types = list[str](), list[str]()
    pieces = template.split("\0")
    for name, left, right in zip(names, pieces, pieces[1:], strict=False):
        named = left.endswith(" ") and left[-2:-1] not in ",x{" and right.startswith((",", ")"))
        (arguments if named else types).append(name)
    return _ordered(template, types, arguments)


def mir_step(line: Line) -> Step:
    names = [name.removeprefix("%") for name in _MIR_NAME.findall(line.code)]
    template = _MIR_NAME.sub("\0", line.code)
    if line.role is Role.LABEL:
        return _ordered(template, names[1:], names[:1])._replace(label=True)
    left, equals, _ = template.partition(" = ")
    results = left.count("\0") if equals else 0
    # A write to a subregister keeps the rest, and inline assembly has results on its right.
    if (equals and "\0." in left) or line.opcode.startswith("INLINEASM"):
        return _ordered(template, names, [name for name in names if name[:3] != "bb."])
    if _MIR_PURE.fullmatch(line.opcode) and "$" not in template:
        return Step(template, tuple(names[results:]), tuple(names[:results]))
    return _ordered(template, names[results:], names[:results])


def assembly_step(line: Line) -> Step:
    """For a target that we do not know: labels may be renamed, and nothing may move."""
    names = [name.replace("$push", "$pop") for name in _ASSEMBLY_NAME.findall(line.code)]
    template = _ASSEMBLY_NAME.sub("\0", line.code)
    if line.role is Role.LABEL:
        defined = int(template.startswith("\0:"))
        return _ordered(template, names[defined:], names[:defined])._replace(label=True)
    results = line.code.count("$push")
    return _ordered(template, names[results:], names[:results])


def ptx_step(line: Line) -> Step:
    if line.role is Role.LABEL:
        return assembly_step(line)
    names = _PTX_NAME.findall(line.code)
    template = _PTX_NAME.sub("\0", line.code)
    key = template + "".join(name.rstrip("0123456789") for name in names if name[0] == "%")
    if template in ("{", "}") or template.startswith(".param "):
        return Step(key, (), (), Exit.BRANCH if template == "}" else None)
    operands = template.partition(" ")[2]
    results = operands.partition("}" if operands.startswith("{") else ",")[0].count("\0")
    sources, targets = tuple(names[results:]), tuple(names[:results])
    if parameter := _PTX_PARAMETER.match(template):
        # Each byte of a parameter is a unit, so that stores to different bytes may swap.
        kind, lanes, bits, symbol, offset = parameter.groups()
        start = int(offset or 0)
        end = start + int(lanes or 1) * int(bits) // 8
        units = tuple(f" {symbol}+{byte}" for byte in range(start, end))
        return Step(key, tuple(names), units) if kind == "st" else Step(key, units, targets)
    if _PTX_PURE.match(template):
        return Step(key, sources, targets)
    if _PTX_LOAD.match(template):
        return Step(key, (*sources, MEMORY), targets)
    if template.startswith(("@", "{", "bra", "brx", "call", "ret", "exit")) or ".param" in template:
        registers = [name for name in names if name[0] == "%"]
        return _ordered(key, names, registers)._replace(exit=Exit.BRANCH)
    return _ordered(key, names, () if operands.startswith("[") else targets)


def machine_step(machine: Machine) -> Callable[[Line], Step]:
    def step(line: Line) -> Step:
        if line.role is Role.LABEL:
            return assembly_step(line)
        units: list[str] = []
        labels: list[str] = []

        def mask(match: re.Match[str]) -> str:
            if register := machine.registers.get(match[0]):
                units.append(register[1])
                return f"\0{register[0]}"
            if _LOCAL_LABEL.match(match[0]):
                labels.append(match[0])
                return "\0"
            return match[0]

        return _machine_step(machine, line, _WORD.sub(mask, line.code), units, labels)

    return step


def _machine_step(
    machine: Machine, line: Line, template: str, units: list[str], labels: list[str]
) -> Step:
    code = line.code
    # The first operand may be a zero register, which is not a unit.
    operand = template.rpartition(" ")[2] if machine.result_last else template.partition(" ")[2]
    if units and operand.startswith("\0"):
        result = units[-1 if machine.result_last else 0]
        sources = (*(units[:-1] if machine.result_last else units[1:]), *labels)
        # A push moves the stack pointer unnamed, and unwinding tracks the preserved registers.
        waits = () if machine.scratch.issuperset(units) else (MEMORY,)
        order = () if result in machine.scratch else (MEMORY,)
        if machine.computes.match(code):
            return Step(template, sources + waits, (result, *order))
        if machine.loads.match(code):
            return Step(template, (*sources, MEMORY), (result, *order))
        if machine.updates and machine.updates.match(code):
            zeroes = line.opcode.startswith("xor") and sources == (result,)
            reads = () if zeroes else (*sources, result)
            return Step(template + "=0" * zeroes, reads + waits, (result, FLAGS, *order))
    if machine.returns.match(code):
        return _ordered(template, (), ())._replace(exit=Exit.RETURN)
    if machine.calls.match(code):
        # Thunks, stack probes and outlined code keep to no convention.
        helper = "__" in code or "OUTLINED" in code
        return _ordered(template, units + labels, ())._replace(
            exit=Exit.UNKNOWN if helper else Exit.CALL
        )
    branch = any(_BLOCK_LABEL.search(label) for label in labels)
    leaves = _JUMP.fullmatch(line.opcode) and not branch
    if line.role is not Role.INSTRUCTION:
        exit = None if code.startswith(".cfi_") else Exit.UNKNOWN
    elif machine.hides.match(code) or leaves or " " not in code:
        exit = Exit.UNKNOWN
    else:
        exit = Exit.BRANCH if branch else None
    written = () if machine.reads.match(code) else units
    return _ordered(template, (*units, *labels, FLAGS), (*written, FLAGS))._replace(exit=exit)


def _ordered(template: str, reads: Iterable[str], writes: Iterable[str]) -> Step:
    """A step that keeps its place among loads, stores and all that we do not know."""
    return Step(template, (*reads, MEMORY), (*writes, MEMORY))

"""One line of compiler output, or the check pattern that stands for it."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple


class Dialect(Enum):
    ASSEMBLY = auto()
    IR = auto()  # LLVM IR, and MLIR
    MIR = auto()
    COST = auto()
    TEXT = auto()  # other analyses, llvm-mca, remarks

    __hash__ = object.__hash__  # Enum's own is slow, and every line's cache key holds one.


class Role(Enum):
    INSTRUCTION = auto()
    LABEL = auto()
    OTHER = auto()  # directives, signatures, attributes, comments that say something
    NOISE = auto()  # blank lines, register declarations, the printer's own remarks


class Line(NamedTuple):
    text: str  # with single spaces, and each `[[NAME:regex]]` as `[[NAME]]`
    role: Role
    code: str = ""  # the text without a comment that says nothing about behaviour
    opcode: str = ""  # for a direct call, `@callee`; for a directive or label, its first word
    shape: str = ""  # the code with the names of registers, values and labels masked


# Patterns here run on a pull request's text, so every repeat is possessive or bounded.
VARIABLE_DEFINITION = re.compile(r"\[\[(\w++):((?:[^\[\]]|\[[^\]]{0,40}+\]){0,80}+)\]\]")
VALUE = r'%?\[\[\w++\]\]|%"[^"]{0,200}+"|%[\w.$-]++'
LOCAL_LABEL = r"(?<![\w.$])(?:\.L|\$L__|\$(?=BB|tmp)|L?(?=BB\d)|L(?=tmp|loh))[\w$]++"
MIR_NAME = r"\[\[\w++\]\]|%?\bbb\.\d++(?:\.[\w.-]++)?|%(?!(?:ir|stack|subreg)\.)\w++(?![.-]\w*+\d)"

_COMMENT = re.compile(r"(?:^| )(?:#{1,2}|//|[@;!])(?: |$)")
_IDLE_COMMENT = re.compile(
    r"%bb\.\d++:|%[\w.$-]*+(?: |$)|@[\w.$]++$|$|=>| ?in Loop:|(?:Parent|Child) Loop|kill: "
    r"|implicit-def: |(?:\d++-byte|Unknown-size|vscale x \d++-byte) (?:Folded )?(?:Spill|Reload)$"
    r"|callseq |\d++: (?:up|down) to label|label\d++:$|-- (?:Begin|End) function"
)
_DECLARATION = re.compile(r"\.reg \.\w++ %\w++(?:<\d++>)?;$|\.local [fiv]\d++(?:, \w++)*+$")
_ASSEMBLY_LABEL = re.compile(r'[\w.$"]++:(?: |$)')
_PTX_HEADER = re.compile(r" : \.(?:callprototype|branchtargets)|\(\)?$")
_ASSIGNMENT = re.compile(r"[rwpv]\d[\d:]*+ \S{0,3}= ")
_DIRECT_CALL = re.compile(
    r"(?:call[lq]?|bl|jal|tail) (?:\$\w++=, )?([A-Za-z_][\w.]{2,}+)(?:$|[@,])"
)
_MNEMONIC = re.compile(r"(?:\{ )?(?:@!?%\w++ |(?:lock|rep|repne);? )?([A-Za-z][\w.:]*+)")
# Any target's registers, roughly: this only tells a changed register from a changed constant.
_ASSEMBLY_NAME = re.compile(
    rf"{LOCAL_LABEL}|[%$]\w++(?!\()|\[\[\w++\]\]"
    r"|(?<=[ ,(\[{|-])(?:[a-z]{1,3}\d{1,3}\b|[asv]\[\d++:\d++\]|(?:lr|ip)\b)"
)
_IR_NAME = re.compile(VALUE)
_IR_LABEL = re.compile(r'(?:[\w.$-]++|"[^"]*+"|\[\[\w++\]\]|\^\w++):(?: |$)')
_IR_OPCODE = re.compile(
    rf"(?:(?:{VALUE})(?::\d++)? = )?(?:(?:must|no)?tail )?\"?([a-z][\w.]*+)(?![=:])"
)
_CALLEE = re.compile(r'@"?([\w.$-]++)"?\(')
_OVERLOAD = re.compile(r"\.(?:(?:nx)?v\d++)?(?:[ifp]\d++|bf16|ppcf128)(?![a-z]).*")
_IR_NON_INSTRUCTIONS = re.compile(
    r"define|declare|attributes|target|source_filename|module|\w++\.func|distinct|type"
    r"|to|cleanup|catch|filter|label|ptr|i\d++"  # the rest of an invoke or a switch
)
_MIR_NAME = re.compile(rf"{MIR_NAME}|\$\w++")
_MIR_FLAGS = re.compile(r"\b(?:killed|renamable|dead) ")
_MIR_OPCODE = re.compile(r"(?:[a-z-]++ )*+((?:t2?|[a-z]{1,3}(?=[A-Z]))?[A-Z]\w*+)(?: |$)")
_MIR_PSEUDOS = ("CFI_", "DBG_", "EH_LABEL", "KILL", "IMPLICIT_DEF", "BUNDLE")
_HEADING = re.compile(r"(?:Loop \S++ )?([A-Za-z][A-Za-z -]{2,50}?)(?::| is )")
COST = re.compile(
    r"Cost Model: (?:Found an estimated cost of (\S++) for instruction"
    r"|Found costs of ((?:\S++ ){1,4}?)for|(Invalid) cost for instruction): "
)
TOOL = re.compile(
    r"(?<![\w.-])(llc|opt(?![\w-])|clang|mlir-\w++|llvm-(?:dis|link|mca?|objdump|readobj))"
)
_MIR_OUTPUT = re.compile(r"-(?:run-pass|stop-after|stop-before|passes)\b")
_ANALYSIS_OUTPUT = re.compile(r"print<|-disable-output|-debug-only|-fsyntax-only|-ast-")


def dialect_of(command: str) -> Dialect:
    """What a RUN line's last tool prints."""
    if "cost-model" in command:
        return Dialect.COST
    tools = list(TOOL.finditer(command))
    if not tools:
        return Dialect.TEXT
    tool, options = tools[-1][1], command[tools[-1].end() :]
    if _ANALYSIS_OUTPUT.search(options) or tool in ("llvm-mca", "llvm-objdump", "llvm-readobj"):
        return Dialect.TEXT
    if tool == "llc":
        return Dialect.MIR if _MIR_OUTPUT.search(options) else Dialect.ASSEMBLY
    if tool == "llvm-mc" or (tool == "clang" and not re.search("-emit-(?:llvm|cir)", options)):
        return Dialect.ASSEMBLY
    return Dialect.IR


@lru_cache(maxsize=1 << 16)
def parse_line(text: str, dialect: Dialect) -> Line:
    text = " ".join(text.split())
    if "[[" in text:
        text = VARIABLE_DEFINITION.sub(_variable, text)
    if text in ("", "{{ $}}", "{{.*}}"):
        return Line(text, Role.NOISE)
    return _PARSERS[dialect](text)


def _variable(match: re.Match[str]) -> str:
    # `[[ENTRY:.*:]]` is a label that holds its own colon.
    return f"[[{match[1]}]]:" if match[2].endswith(":") else f"[[{match[1]}]]"


def _assembly(text: str) -> Line:
    code = text
    comment = _COMMENT.search(text)
    if comment and _IDLE_COMMENT.match(text, comment.end()):
        code = text[: comment.start()]
    if not code or _DECLARATION.match(code):
        return Line(text, Role.NOISE)
    shape = _ASSEMBLY_NAME.sub("_", code)
    if _ASSEMBLY_LABEL.match(code):
        return Line(text, Role.LABEL, code, "label", shape)
    if code.startswith(("*(", "if ")) or _ASSIGNMENT.match(code):  # BPF and Hexagon
        opcode = {"*": "store", "i": "if"}.get(code[0]) or code.split()[1]
        return Line(text, Role.INSTRUCTION, code, opcode, shape)
    if (mnemonic := _MNEMONIC.match(code)) and not _PTX_HEADER.search(code):
        callee = _DIRECT_CALL.match(code)
        return Line(text, Role.INSTRUCTION, code, f"@{callee[1]}" if callee else mnemonic[1], shape)
    return Line(text, Role.OTHER, code, code.partition(" ")[0], shape)


def _ir(text: str) -> Line:
    if label := _IR_LABEL.match(text):
        code = label[0].rstrip() if text.startswith("; preds", label.end()) else text
        return Line(text, Role.LABEL, code, "label", "_:")
    shape = _IR_NAME.sub("_", text)
    match = _IR_OPCODE.match(text)
    if not match or _IR_NON_INSTRUCTIONS.fullmatch(match[1]):
        word = match[1] if match else "metadata" if " = " in text and "!" in text else ""
        return Line(text, Role.OTHER, text, word, shape)
    opcode = match[1]
    if opcode in ("call", "invoke") and (callee := _CALLEE.search(text, match.end())):
        name = callee[1]
        opcode = "@" + (_OVERLOAD.sub("", name) if name.startswith("llvm.") else name)
    return Line(text, Role.INSTRUCTION, text, opcode, shape)


def _mir(text: str) -> Line:
    shape = _MIR_NAME.sub("_", _MIR_FLAGS.sub("", text))
    if text.startswith("bb."):
        return Line(text, Role.LABEL, text, "label", shape)
    results, equals, rest = text.partition(" = ")
    if not (match := _MIR_OPCODE.match(rest if equals else results)):
        return Line(text, Role.OTHER, text, text.partition(" ")[0], shape)
    role = Role.OTHER if match[1].startswith(_MIR_PSEUDOS) else Role.INSTRUCTION
    return Line(text, role, text, match[1], shape)


def _cost(text: str) -> Line:
    if not (cost := COST.match(text)):
        return _text(text)
    costed = _ir(text[cost.end() :])
    return Line(text, Role.OTHER, text, costed.opcode, cost[0] + costed.shape)


def _text(text: str) -> Line:
    heading = _HEADING.match(text)
    return Line(text, Role.OTHER, text, heading[1] if heading else "", text)


_PARSERS = {
    Dialect.ASSEMBLY: _assembly,
    Dialect.IR: _ir,
    Dialect.MIR: _mir,
    Dialect.COST: _cost,
    Dialect.TEXT: _text,
}


def cost_of(line: Line) -> str | None:
    """What the cost model printed for this line: "2", "Invalid" or "RThru:1 CodeSize:2 …"."""
    cost = COST.match(line.text)
    return next(filter(None, cost.groups())).strip() if cost else None

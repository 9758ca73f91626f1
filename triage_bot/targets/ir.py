"""LLVM IR, and MLIR, whose lines read alike."""

import re
from dataclasses import replace

from triage_bot.filecheck.runlines import Prints
from triage_bot.findings.review import Worse
from triage_bot.targets import vectorizer
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.literals import respelt
from triage_bot.targets.steps import MEMORY, Exit, Flow, Step, ordered
from triage_bot.targets.target import Metrics, Target

_VALUE = r'%?\[\[\w++\]\]|%"[^"]{0,200}+"|%[\w.$-]++'  # [[SUM]], %"a b", %sum
_VALUE_OR_BLOCK = rf"{_VALUE}|(?<=[ \[])\^\w++"  # with MLIR's ^bb1, where it is used
_LABEL = r'(?:[\w.$-]++|"[^"]*+"|\[\[\w++\]\]|\^\w++):(?: |$)'
# `%r = tail call`, `%0:2 = "arith.addui_extended"`
_OPCODE = rf"(?:(?:{_VALUE})(?::\d++)? = )?(?:(?:must|no)?tail )?\"?([a-z][\w.]*+)(?![=:])"
_CALLEE = r'@"?([\w.$-]++)"?(?:\(|\{\{)'
_OVERLOAD = r"\.(?:(?:nx)?v\d++)?(?:[ifp]\d++|bf16|ppcf128)(?![a-z]).*"  # of an intrinsic: .v4i32
_NO_INSTRUCTION = (
    r"define|declare|attributes|target|source_filename|module|\w++\.func|distinct|type"
    r"|to|cleanup|catch|filter|label|ptr|i\d++"  # the later lines of an invoke or a switch
)
# The words of an intrinsic that name its target or its group, then the one for its operation
_INTRINSIC_FAMILY = (
    r"@llvm\.(?>(?:(?:x86|aarch64|arm|amdgcn|nvvm|riscv|loongarch|ppc|wasm|experimental|vector|vp"
    r"|sve|sme|neon|mve|la?sx|s?sse\d*+|avx\d*+)\.)*)[^.]*+"
)
_PURE = (
    r"f?(?:add|sub|mul)|fdiv|frem|fneg|shl|[la]shr|and|x?or|[if]cmp|select|freeze|getelementptr"
    r"|(?:fp)?trunc|(?:[sz]|fp)ext|fpto[su]i|[su]itofp|ptrtoint|inttoptr|(?:bit|addrspace)cast"
    r"|(?:extract|insert)(?:element|value)|shufflevector"
    r"|@llvm\.(?:f?abs|[su]m(?:in|ax)|fma|ctpop|ct[lt]z|bswap|fsh[lr]|vscale)"
)
# nuw, dereferenceable(8), !range
_PROMISES = (
    r"(?<![\w.@!\"-])(?:n[us]w|nusw|exact|disjoint|nneg|samesign|inbounds|nnan|ninf|nsz|arcp"
    r"|contract|afn|reassoc|fast|noundef|nonnull|noalias|nocapture|readonly|readnone|writeonly"
    r"|writable|dead_on_(?:unwind|return)|nofree|nosync|nounwind|noreturn|willreturn|mustprogress"
    r"|norecurse|speculatable|align \d++"
    r"|(?:dereferenceable(?:_or_null)?|range|inrange|nofpclass|captures|memory)\([^()]{0,80}+\))"
    r"(?![\w.\"-])"
    r"|!(?:noundef|nonnull|range|align|dereferenceable|nofpclass|invariant\.load|tbaa|noalias)\b"
)
_TERMINATORS = ("br", "switch", "indirectbr", "callbr", "ret", "unreachable")


def parse(text: str) -> Line:
    if label := re.match(_LABEL, text):
        code = label[0].rstrip() if text.startswith("; preds", label.end()) else text
        return Line(text, Role.LABEL, code, "_:", "label", "label")
    code = respelt(text)
    shape = re.sub(_VALUE, "_", code)
    match = re.match(_OPCODE, text)
    if not match or re.fullmatch(_NO_INSTRUCTION, match[1]):
        word = match[1] if match else "metadata" if " = " in text and "!" in text else ""
        return Line(text, Role.OTHER, code, shape, word, word)
    opcode = match[1]
    if opcode in ("call", "invoke") and (callee := re.search(_CALLEE, text[match.end() :])):
        opcode = f"@{callee[1]}"
    if opcode == "br":  # `br i1` or `br label`
        return Line(text, Role.INSTRUCTION, code, shape, " ".join(code.split(" ")[:2]), opcode)
    if not (family := re.match(_INTRINSIC_FAMILY, opcode)):
        return Line(text, Role.INSTRUCTION, code, shape, opcode, opcode)
    rest = re.sub(_OVERLOAD, "", opcode[family.end() :])
    modifiers = tuple(rest.split(".")[1:])
    return Line(text, Role.INSTRUCTION, code, shape, family[0] + rest, family[0], modifiers)


def _step(line: Line) -> Step:
    found = re.findall(_VALUE_OR_BLOCK, line.code)
    if line.role is Role.LABEL and not found:
        # Older checks spell a label out where it stands, and as a variable where it is used.
        name, _, rest = line.code.partition(":")
        variable = f"TMP{name}" if name.isdigit() else re.sub(r"[.-]", "_", name).upper()
        names = [name if name.startswith("^") else f"%{name}", f"[[{variable}]]"]
        return ordered(f":{rest}", (), names)._replace(label=True)
    names = [name.removeprefix("%") if "[[" in name else name for name in found]
    template = re.sub(_VALUE_OR_BLOCK, "\0", line.code)
    if line.role is Role.LABEL:
        return ordered(template, names[1:], names[:1])._replace(label=True)
    results = int(line.role is Role.INSTRUCTION and template.startswith("\0 = "))
    if line.opcode == "define" or (template.startswith("@") and " = " not in template):
        return _signature(template, names)
    if re.fullmatch(_PURE, line.opcode):
        return Step(template, tuple(names[results:]), tuple(names[:results]))
    if line.opcode == "load" and " volatile " not in template and " atomic " not in template:
        return Step(template, (*names[results:], MEMORY), tuple(names[:results]))
    step = ordered(template, names[results:], names[:results])
    return step._replace(exit=Exit.BRANCH) if line.family in _TERMINATORS else step


def _signature(template: str, names: list[str]) -> Step:
    """A signature defines its arguments, and only mentions its types."""
    arguments, types = list[str](), list[str]()
    pieces = template.split("\0")
    for name, left, right in zip(names, pieces, pieces[1:], strict=False):
        named = left.endswith(" ") and left[-2:-1] not in ",x{" and right.startswith((",", ")"))
        (arguments if named else types).append(name)
    return ordered(template, types, arguments)


IR = Target(
    "IR",
    Prints.IR,
    parse,
    names=_VALUE,
    types=r"[ifsp]\d++|[a-z]|vscale|ptr|half|bfloat|float|double|void"
    r"|true|false|null|zeroinitializer|splat",
    callee=rf'(?:call|invoke)\b[^@]{{0,400}}+@"?([\w.$-]++)|^{_CALLEE}',
    promises=_PROMISES,
    like_input=True,
    # `, align 4`, `#0`, `, !prof !0` and comments
    incidental=r", align \d++| #[\w\[\]]++|, ![\w.]++ [^,]++| ?;.*",
    flow=lambda _: Flow(_step),
    costs={
        Worse.FIRST_CALL: r"(?:\S++ = )?(?:\w{0,4}tail )?(?:call|invoke) (?!.*?@llvm\.)",
        Worse.FIRST_BRANCH: r"br i1 |switch |indirectbr ",
        Worse.FIRST_POISON: r"unreachable$|ret .*? poison$|store .*? ptr poison,",
        Worse.FIRST_ALLOCA: r"\S++ = alloca ",
    },
    ordering=r"\b(?:fence|volatile|seq_cst|acq_rel|acquire|release)(?![\w(])",
    metrics=Metrics(vectorizer.counted, vectorizer.worse_metrics),
    features=r"atomicrmw|cmpxchg",
    routine=r"getelementptr|bitcast|[sz]ext|trunc|phi|(?:extract|insert)value|load|store|ret|br"
    r"|@llvm\.(?:lifetime|dbg)|add|sub|and|x?or|shl|[la]shr",
)

TARGETS = (IR, replace(IR, name="MLIR", prints=Prints.MLIR, like_input=False, metrics=None))

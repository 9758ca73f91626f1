"""Machine IR, of any processor."""

import re

from triage_bot.filecheck.runlines import Prints
from triage_bot.findings.review import Worse
from triage_bot.targets.assembly import ROUTINE
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.literals import respelt
from triage_bot.targets.steps import Flow, Step, ordered
from triage_bot.targets.target import Safeguard, Target

# [[COPY]], %bb.1.exit, %3; but not %stack.0 or %ir.p
_VIRTUAL = r"\[\[\w++\]\]|%?\bbb\.\d++(?:\.[\w.-]++)?|%(?!(?:ir|stack|subreg)\.)\w++(?![.-]\w*+\d)"
_NAME = rf"{_VIRTUAL}|\$\w++"
_LIVENESS = r"\b(?:killed|renamable|dead) "
# `nsw G_ADD`, `frame-setup t2ADDri`
_OPCODE = r"(?>(?:[a-z-]++ )*)((?:t2?|[a-z]{1,3}(?=[A-Z]))?[A-Z]\w*+)(?: |$)"
_NO_CODE = ("CFI_", "DBG_", "EH_LABEL", "KILL", "IMPLICIT_DEF", "BUNDLE")
_PURE = (
    r"COPY|REG_SEQUENCE|G_(?:F?CONSTANT|IMPLICIT_DEF|ADD|SUB|MUL|AND|X?OR|SHL|[AL]SHR|PTR_ADD|ICMP"
    r"|SELECT|TRUNC|[SZ]EXT|ANYEXT|BITCAST|(?:UN)?MERGE_VALUES|BUILD_VECTOR|FRAME_INDEX)"
)


def _parse(text: str) -> Line:
    code = respelt(text)
    shape = re.sub(_NAME, "_", re.sub(_LIVENESS, "", code))
    if text.startswith("bb."):
        return Line(text, Role.LABEL, text, shape, "label", "label")
    results, equals, rest = text.partition(" = ")
    match = re.match(_OPCODE, rest if equals else results)
    opcode = match[1] if match else text.partition(" ")[0]
    role = Role.INSTRUCTION if match and not opcode.startswith(_NO_CODE) else Role.OTHER
    return Line(text, role, code, shape, opcode, opcode)


def _step(line: Line) -> Step:
    names = [name.removeprefix("%") for name in re.findall(_VIRTUAL, line.code)]
    template = re.sub(_VIRTUAL, "\0", line.code)
    if line.role is Role.LABEL:
        return ordered(template, names[1:], names[:1])._replace(label=True)
    left, equals, _ = template.partition(" = ")
    results = left.count("\0") if equals else 0
    # A write to a subregister keeps the rest, and inline assembly has results on its right.
    if (equals and "\0." in left) or line.opcode.startswith("INLINEASM"):
        return ordered(template, names, [name for name in names if name[:3] != "bb."])
    if re.fullmatch(_PURE, line.opcode) and "$" not in template:
        return Step(template, tuple(names[results:]), tuple(names[:results]))
    return ordered(template, names[results:], names[:results])


MIR = Target(
    "MIR",
    Prints.MIR,
    _parse,
    names=_NAME,
    types=r"[ifsp]\d++|[a-z]|vscale|ptr|half|float|double",
    callee=r"[@&]([\w.$]++), csr_",
    like_input=True,
    incidental=r"(?<=_):\w++|(?<=[_)])\(\w++\)| ?;.*",  # `_:gpr(s32)`, and comments
    flow=lambda _: Flow(_step),
    costs={
        Worse.FIRST_CALL: r"ADJCALLSTACKDOWN|.*? csr_",
        Worse.FIRST_BRANCH: r"(?!successors|.*?PHI ).*?%bb\.\d",
        Worse.FIRST_SPILL: r".*? into %stack\.",
    },
    safeguards=(
        Safeguard(Worse.SIGNING_LOST, r"frame-setup (?:PACI[AB]SP|PAUTH_PROLOGUE)"),
        Safeguard(Worse.JUMP_TABLE_LOST, r".*?%jump-table\."),
        Safeguard(Worse.CFI_LOST, r"(?:frame-\w++ )?CFI_", r".*?frame-setup (?!CFI_)"),
    ),
    ordering=r"\b(?:volatile|seq_cst|acq_rel|acquire|release)(?![\w(])",
    features=r"JMP64m|G_ATOMIC\w++",
    routine=rf"{ROUTINE}|COPY|G_(?:CONSTANT|\w+EXT|TRUNC)",
    copies="COPY",
)

TARGETS = (MIR,)

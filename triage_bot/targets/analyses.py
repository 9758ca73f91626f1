"""Output that is no code: the cost model's, and any other text, such as llvm-mca's or remarks."""

import re

from triage_bot.filecheck.runlines import Prints
from triage_bot.findings.review import Worse
from triage_bot.targets.ir import IR
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.target import Target

# `Trip multiple is 1`, `Loop %l: backedge-taken count is 7`
_HEADING = r"(?:Loop \S++ )?([A-Za-z][A-Za-z -]{2,50}?)(?::| is )"
_COST = (
    r"Cost Model: (?:Found an estimated cost of (\S++) for instruction"
    r"|Found costs of ((?:\S++ ){1,4}?)for|(Invalid) cost for instruction): "
)


def _text(text: str) -> Line:
    heading = match[1] if (match := re.match(_HEADING, text)) else ""
    return Line(text, Role.OTHER, text, text, heading, heading)


def _cost(text: str) -> Line:
    if not (match := re.match(_COST, text)):
        return _text(text)
    instruction = IR.parse(text[match.end() :])
    cost = next(filter(None, match.groups())).strip()
    shape = match[0] + instruction.shape
    return instruction._replace(text=text, role=Role.OTHER, code=text, shape=shape, cost=cost)


TARGETS = (
    Target(
        "cost model",
        Prints.COST,
        _cost,
        names=IR.names,
        types=IR.types,
        rising_costs={Worse.INVALID_COSTS: r"Cost Model: (?:(?! for).){0,100}?Invalid"},
    ),
    Target("text", Prints.TEXT, _text),
)

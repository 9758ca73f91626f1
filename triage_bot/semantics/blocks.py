"""Which blocks of a function some input may reach."""

from collections.abc import Set

from triage_bot.semantics.ir.syntax import (
    Aggregate,
    Constant,
    Function,
    Instruction,
    Local,
    Operand,
)

# Their results may differ between two runs with equal operands.
_VARYING = ("load", "alloca", "freeze", "landingpad", "atomicrmw", "cmpxchg", "invoke")
_WITHOUT_EFFECT = ("llvm.assume", "llvm.lifetime.", "llvm.dbg.")
_LONG_COUNTS = range(500, 4200)

Edges = Set[tuple[str, str]]  # by the blocks' labels


def successors(function: Function) -> list[list[int]]:
    """By the blocks' numbers, as `Outcome.blocks` has them."""
    numbers = {label: number for number, label in enumerate(function.blocks)}
    return [[numbers[label] for label in block[-1].labels] for block in function.blocks.values()]


def reachable(function: Function, ran: Set[int], *, undefined: bool = False) -> dict[int, str]:
    """Each block's name, by its number. A branch that no input bears on goes where it went.

    Blocks that lead only to `unreachable` are left out, unless `undefined` asks for them.
    """
    labels = list(function.blocks)
    if len(labels) == 1:
        return {0: "%" + labels[0]}
    edges, fewer = None, _live_edges(function, ran, _fixed_values(function, None))
    while fewer != edges:  # a phi that has lost an input may decide another branch
        edges, fewer = fewer, _live_edges(function, ran, _fixed_values(function, fewer))
    entered = {labels[0], *(target for _, target in fewer)}
    found = {number for number, label in enumerate(labels) if label in entered}
    found -= set() if undefined else undefined_blocks(function)
    return {number: "%" + labels[number].strip("=()") for number in sorted(found)}


def may_loop(function: Function) -> bool:
    following = dict(enumerate(successors(function)))
    while exits := [n for n, targets in following.items() if following.keys().isdisjoint(targets)]:
        for number in exits:
            del following[number]
    return bool(following)


def has_long_counted_loop(function: Function) -> bool:
    """Whether a block that branches back compares with a constant such as 1024."""
    ends = zip(function.blocks.values(), successors(function), strict=True)
    return any(
        isinstance(bound := each.operands[1], Constant) and bound.value in _LONG_COUNTS
        for number, (block, targets) in enumerate(ends)
        if any(target <= number for target in targets)
        for each in block
        if each.opcode == "icmp" and isinstance(getattr(each.operands[1], "value", None), int)
    )


def _live_edges(function: Function, ran: Set[int], fixed: Set[str | None]) -> Edges:
    labels, blocks = list(function.blocks), list(function.blocks.values())
    following, edges = successors(function), set[tuple[str, str]]()
    found, waiting = {0}, [0]
    while waiting:
        last, targets = blocks[number := waiting.pop()][-1], following[number]
        if last.opcode in ("br", "switch") and last.operands:
            condition = last.operands[0]
            if last.opcode == "br" and isinstance(condition, Constant):
                targets = {1: targets[:1], 0: targets[1:]}.get(condition.value, targets)  # type: ignore[arg-type]
            elif number in ran and _is_fixed(condition, fixed):
                targets = [target for target in targets if target in ran]
        waiting += set(targets) - found
        found.update(targets)
        edges.update((labels[number], labels[target]) for target in targets)
    return edges


def undefined_blocks(function: Function) -> set[int]:
    """From these, every path ends in `unreachable` with no call that might not return."""
    following, found = successors(function), set[int]()
    quiet = [
        number
        for number, block in enumerate(function.blocks.values())
        if block[-1].opcode not in ("ret", "resume") and not any(map(_may_not_return, block))
    ]
    while more := {n for n in quiet if n not in found and found.issuperset(following[n])}:
        found |= more
    return found


def _may_not_return(instruction: Instruction) -> bool:
    return bool(instruction.call) and not instruction.callee.startswith(_WITHOUT_EFFECT)


def _fixed_values(function: Function, edges: Edges | None) -> set[str | None]:
    """Those that are computed from constants and vscale alone, if only these edges are taken."""
    fixed: set[str | None] = set()
    for label, block in function.blocks.items():
        for each in block:
            operands = set(each.operands)
            pure = not each.call or each.callee.startswith(("llvm.vscale", "llvm.um", "llvm.sm"))
            if each.opcode == "phi":
                incoming = zip(each.labels, each.operands, strict=True)
                operands = {o for source, o in incoming if not edges or (source, label) in edges}
                pure = len(operands) <= 1
            if pure and each.opcode not in _VARYING and all(_is_fixed(o, fixed) for o in operands):
                fixed.add(each.name)
    return fixed


def _is_fixed(operand: Operand, fixed: Set[str | None]) -> bool:
    if isinstance(operand, Aggregate):
        return all(_is_fixed(element, fixed) for element in operand.elements)
    if isinstance(operand, Constant):
        return isinstance(operand.value, int)
    return isinstance(operand, Local) and operand.name in fixed

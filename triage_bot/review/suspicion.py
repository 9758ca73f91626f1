"""Signs that a test passes again but no longer shows what it was written for."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from triage_bot.review.delta import Delta
from triage_bot.review.lines import Dialect, Line, Role, cost_of
from triage_bot.review.listings import Function, Listing, parse_lines
from triage_bot.review.opcodes import family, untyped

# A function grows markedly when it passes any one (ratio, instructions) pair.
_MARKED_GROWTH = ((2.0, 6), (1.5, 10), (1.25, 40))

_CALL = (
    r"(?:call[lq]?|call\.uni|call_indirect|tail|bl|blx|jalr?|jalrc|balc?|brasl|[ri]call"
    r"|s_swappc_b64|pcaddu18i \$\w++, %call36|jirl \$ra,)(?![\w.])"
)
_STACK = (
    r"sub[lq] \$\d++, %[er]sp|sub(?:\.w|w)? sp, |d?addiu?(?:\.[wd])? \$?sp, \$?sp, -"
    r"|st[pr] .{0,20}?\[sp, #-\d++\]!|st[dw]u r?1, -|(?:aghi|lay) %r15, -|save %sp|push[lq]? "
    r"|\.local .{0,30}?__local_depot|global\.set __stack_pointer|scratch_store"
)
# What is a cost wherever it appears in a function that had none.
_COSTS: dict[Dialect, dict[str, re.Pattern[str]]] = {
    Dialect.ASSEMBLY: {
        "calls": re.compile(_CALL),
        "branches": re.compile(r"(?![.$]|L?BB\d|[#/@;!] ).*?BB\d++_\d|br(?:_if|_table|x\.idx) "),
        "spills": re.compile(r".*?(?:byte|size) (?:Folded )?Spill"),
        "stack frame": re.compile(_STACK),
    },
    Dialect.IR: {
        "calls": re.compile(r"(?:\S++ = )?(?:\w{0,4}tail )?(?:call|invoke) (?!.*?@llvm\.)"),
        "branches": re.compile(r"br i1 |switch |indirectbr "),
        "poison or unreachable": re.compile(r"unreachable$|ret .*? poison$|store .*? ptr poison,"),
        "allocas": re.compile(r"\S++ = alloca "),
    },
    Dialect.MIR: {
        "calls": re.compile(r"ADJCALLSTACKDOWN|.*? csr_"),
        "branches": re.compile(r"(?!successors|.*?PHI ).*?%bb\.\d"),
        "spills": re.compile(r".*? into %stack\."),
    },
}
# Losing the last of these in a function is never just an optimisation to wave through.
_ORDERING = re.compile(
    r"\b(?:[msl]?fence|membar|dmb|dsb|dbar|lwsync|sync|s_barrier|lock|volatile|seq_cst|acq_rel"
    r"|acquire|release|ldar[bh]?|stlr[bh]?)(?![\w(])"
)
# Fused arithmetic, jump tables and atomics: losing these matters even if the code gets shorter.
_FEATURES = re.compile(
    r"fma|v?fn?m(?:add|sub)\w*+|fml[as]|v_fmac?|brx|br_table|tb[bh]|JMP64m"
    r"|atom|red|atomicrmw|cmpxchg\w*+|xadd|casp?a?l?[bh]?|amo\w++|ld[ar]?[xe][rx][bh]?|G_ATOMIC\w++"
)
# Moves, addresses, plain loads and stores and the simplest arithmetic come and go with any change.
_PLUMBING = re.compile(
    r"\w{0,7}?mov[a-z]{0,4}|f?mv|mr|li|lis|lui|lu\d\di|ldi|(?:s_)?nop|COPY|local\.\w++|const"
    r"|adrp?|auipc|pca\w++|lea|getelementptr|bitcast|[sz]ext|trunc|phi|G_(?:CONSTANT|\w+EXT|TRUNC)"
    r"|slti?u?|jirl|[fv]?(?:ld|st)u?[rp]?[bh]?|f?[ls][bhwd][uz]?|lf[sd]|stf?[bhwsd]"
    r"|load|store|push|pop|ret|@llvm\.(?:lifetime|dbg)"
    r"|v?(?:add|sub|and|x?orr?|eor|sh[lr]|[la]s[lr]|[la]shr|d?s[lr][la])(?:i?[uw]?|is)"
)


class Finding(NamedTuple):
    rank: int  # lower is graver
    size: int  # of findings of one rank, the larger comes first
    subject: str  # findings with one subject are summed up as one
    about: str  # an opcode or a function
    text: str
    example: tuple[str, ...] = ()


def findings(listing: Listing, deltas: dict[Function, Delta]) -> Iterator[Finding]:
    functions = {f: deltas[f] for f in listing.changed if f in deltas and f.old and f.new}
    if listing.dialect is Dialect.COST:
        yield from _invalid_costs(functions)
    elif listing.dialect is not Dialect.TEXT:
        yield from _vanished(listing, functions)
        for function, delta in functions.items():
            if function.name and listing.complete and delta.before:
                yield from _worse(function, delta)


def growth(delta: Delta) -> str:
    return f"{delta.before} → {delta.after} instructions"


def _vanished(listing: Listing, functions: dict[Function, Delta]) -> Iterator[Finding]:
    """Families that this RUN line no longer emits, where that is no plain improvement."""
    grown: Counter[str] = Counter()
    named = set()
    for function, delta in functions.items():
        words = set(re.split(r"[\W_]", function.name.lower()))
        for name in _families(delta.removed):
            grown[name] += delta.after - delta.before
            if name.rpartition(".")[2].lower() in words and delta.after >= delta.before:
                named.add(name)
    longer = sum(delta.after - delta.before for delta in functions.values()) > 0
    lost = {
        name
        for name, by in grown.items()
        if _FEATURES.fullmatch(name)
        or ((name in named or (longer and by > 0)) and not _PLUMBING.fullmatch(name))
    }
    for function in listing.changed:
        lost = lost and lost - _families(function.new)
    for texts in listing.unchanged:
        lost = lost and lost - _families(parse_lines(texts, listing.dialect))
    lines: dict[str, list[Line]] = {name: [] for name in sorted(lost)}
    for function in functions if lost else ():
        for line in function.old:
            if line.role is Role.INSTRUCTION and family(line.opcode) in lost:
                lines[family(line.opcode)].append(line)
    for name, gone in lines.items():
        spellings = {untyped(line.opcode) for line in gone}
        shown = spellings.pop() if len(spellings) == 1 else name
        yield Finding(0, len(gone), "vanished", shown, f"{len(gone)} → 0", (gone[0].text,))


def _worse(function: Function, delta: Delta) -> Iterator[Finding]:
    more = delta.after - delta.before
    if any(delta.after >= delta.before * r and more >= n for r, n in _MARKED_GROWTH):
        yield Finding(2, more, "grows", function.name, growth(delta))
    if any(_orders(line) for line in delta.removed) and not any(map(_orders, function.new)):
        words = [word for line in function.old if (word := _orders(line))]
        text = f"{words[0]} {words.count(words[0])} → 0"
        yield Finding(1, len(words), "ordering", function.name, text)
    added = {line.text for line in delta.added}
    for name, pattern in _COSTS[function.dialect].items():
        if any(map(pattern.match, added)) and not any(pattern.match(x.text) for x in function.old):
            count = sum(1 for line in function.new if pattern.match(line.text))
            what = "gains a stack frame" if name == "stack frame" else f"{name} 0 → {count}"
            yield Finding(3, count, name, function.name, what)


def _invalid_costs(functions: dict[Function, Delta]) -> Iterator[Finding]:
    for function, delta in functions.items():
        was, now = (
            [line for line in lines if "Invalid" in (cost_of(line) or "")]
            for lines in (function.old, function.new)
        )
        if len(now) > len(was):
            shapes = {line.shape for line in delta.added}
            gained = next((line for line in now if line.shape in shapes), now[0])
            text = f"invalid costs {len(was)} → {len(now)} ({gained.opcode})"
            yield Finding(0, len(now) - len(was), "invalid", function.name, text)


def _orders(line: Line) -> str | None:
    match = _ORDERING.search(line.shape) if line.role is Role.INSTRUCTION else None
    return match[0] if match else None


def _families(lines: list[Line]) -> set[str]:
    return set(map(family, {line.opcode for line in lines if line.role is Role.INSTRUCTION}))

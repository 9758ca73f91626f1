"""Signs that a test passes again, but with worse code than it was written for."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Metric, Worse
from triage_bot.review.listings import Function, Listing
from triage_bot.review.metrics import Measured
from triage_bot.targets import parse_line
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.target import NOTHING, Safeguard, Target

# A function grows markedly when it passes any one (ratio, instructions) pair.
_MARKED_GROWTH = ((2.0, 6), (1.5, 10), (1.25, 40))
# One family often replaces another at about the same cost. This much growth says that it did not.
_GROWTH_WITHOUT_FAMILY = ((1.3, 1), (1.2, 2), (1.1, 5))
# Beside these, "no longer emitted: `select`" says less, and reads as an improvement.
_SAY_MORE = (Worse.LEFT_AS_INPUT, Worse.FOLD_LOST, Worse.JUMP_TABLE_LOST)
# Calls that a compiler expands inline on purpose, which takes more instructions and branches:
# memcmp, llvm.memset.p0.i64, fmaxf, and the run-time library's __umoddi3 or __aeabi_ldivmod
_LIBRARY_CALL = (
    r"_?(?:(?:llvm\.|__aeabi_)?mem(?:cmp|cpy|move|set|chr)[\w.]*+|bcmp|bzero|str(?:n?(?:len|cmp|cpy)|chr)"
    r"|(?:fm(?:in|ax)\w{0,8}?|fmod|fma|fabs|sqrt|cbrt|pow|exp2?|ldexp|frexp|copysign|ceil|floor|trunc"
    r"|l{0,2}(?:round|rint)|roundeven|nearbyint)(?:[fl]|f128)?"
    r"|__[a-z]+[sdtxhb][if][234]?|__(?:aeabi|atomic|sync|gnu)_\w++)"
)


def worse_code(listings: list[Listing], numbers: list[Measured]) -> list[Finding]:
    """The gravest first."""
    found = [finding for each in numbers for finding in each.worse]
    # Another width or interleave count rewrites a loop, so its size and opcodes say nothing.
    rebuilt = {m.function for m in numbers if Metric.VECTORIZED in m.before}
    seen: set[Function] = set()
    for listing in listings:
        functions = [f for f in listing.changed if f.comparable and f.delta]
        for function in (f for f in functions if f not in seen):
            found += _losses(function)
            found += () if function in rebuilt else _costs(function)
        seen.update(functions)
        explained = {finding.function for finding in found if finding.kind in _SAY_MORE}
        functions = [f for f in functions if f not in rebuilt]
        if rest := [f for f in functions if f.name not in explained and not _expands_call(f)]:
            found += _families_gone(listing, rest)
    return sorted(found, key=lambda f: (f.kind.value, -abs(f.numbers[1] - f.numbers[0])))


def _families_gone(listing: Listing, functions: list[Function]) -> Iterator[Finding]:
    """Families that this RUN line no longer emits, where that is no plain improvement."""
    target = functions[0].target
    grown: Counter[str] = Counter()
    named, costlier = set(), set()
    for function in functions:
        words = set(re.split(r"[\W_]", function.name.lower()))
        # `@llvm.clmul` is still what a function named after `@llvm.riscv.clmul` is about.
        words -= set(map(_last_word, _families(function.delta.added)))
        growth = function.delta.after - function.delta.before
        # Removing an instruction of its own input is what a pass is for.
        given = _families(function.input.code) if target.like_input else set()
        for name in _families(function.delta.removed):
            if name in given and not re.fullmatch(target.features, name):
                continue
            grown[name] += growth
            if _last_word(name) in words and growth >= 0:
                named.add(name)
            if function.complete and _grows(function, _GROWTH_WITHOUT_FAMILY):
                costlier.add(name)
    longer = sum(f.delta.after - f.delta.before for f in functions) > 0
    missed = named | {name for name in costlier if longer and grown[name] > 0}
    lost = {name for name in grown if re.fullmatch(target.features, name)}
    lost |= {name for name in missed if not re.fullmatch(target.routine, name)}
    texts = [*(t for f in listing.changed for t in f.new.texts), *listing.unchanged] if lost else []
    for name in sorted(lost):
        word = max(re.split(r"[._]", name), key=len)  # Parsing every line would be slow.
        if any(name in _families([parse_line(text, target)]) for text in texts if word in text):
            continue
        gone = [(f, line) for f in functions for line in f.old.code if line.family == name]
        spellings = {line.untyped for _, line in gone}
        shown = spellings.pop() if len(spellings) == 1 else name
        function, line = gone[0]
        yield function.finding(Worse.FAMILY_GONE, (len(gone), 0), shown, line.text)


def _last_word(family: str) -> str:
    return family.rpartition(".")[2].lower()


def _losses(function: Function) -> Iterator[Finding]:
    target, delta = function.target, function.delta
    lost: dict[tuple[str, ...], Finding] = {}  # by line: `paciasp` is a landing pad too
    for safeguard in target.safeguards:
        if _matching(safeguard.lines, delta.removed):
            for finding in _lost(safeguard, function):
                lost.setdefault(finding.texts, finding)
    yield from lost.values()
    if target.losses:
        for loss in target.losses(function.subject(function.old), function.subject(function.new)):
            yield function.finding(loss.kind, loss.numbers, *loss.texts)
    for kind, pattern in target.rising_costs.items():
        if gained := _matching(pattern, delta.added):
            was, now = (len(_matching(pattern, s.code)) for s in (function.old, function.new))
            if now > was:
                yield function.finding(kind, (was, now), gained[0].opcode)
    if (
        _whole(function)
        and _orderings(delta.removed, target)
        and not _orderings(function.new.code, target)
    ):
        words = _orderings(function.old.code, target)
        yield function.finding(Worse.ORDERING_LOST, (words.count(words[0]), 0), words[0])


def _whole(function: Function) -> bool:
    return bool(function.name and function.complete and function.delta.before)


def _costs(function: Function) -> Iterator[Finding]:
    if not _whole(function):
        return
    found = [*_growth(function), *_first_costs(function)]
    if function.target.like_input:
        found += _lost_fold(function)
    kinds = {finding.kind for finding in found}
    implied = {Worse.GROWS, Worse.FIRST_BRANCH} if found and _expands_call(function) else set()
    if Worse.FIRST_CALL in kinds:  # It has to save its return address.
        implied |= {Worse.FIRST_SPILL, Worse.FIRST_STACK_FRAME, Worse.FIRST_SCRATCH}
    if any(finding.texts == ("alloca",) for finding in found):  # A lost fold names it already.
        implied.add(Worse.FIRST_ALLOCA)
    yield from (finding for finding in found if finding.kind not in implied)


def _growth(function: Function) -> Iterator[Finding]:
    if _grows(function, _MARKED_GROWTH):
        yield function.finding(Worse.GROWS, (function.delta.before, function.delta.after))


def _grows(function: Function, limits: Iterable[tuple[float, int]]) -> bool:
    before, after = function.delta.before, function.delta.after
    return any(after >= before * ratio and after - before >= n for ratio, n in limits)


def _first_costs(function: Function) -> Iterator[Finding]:
    for kind, pattern in function.target.costs.items():
        if _matching(pattern, function.delta.added) and not _matching(pattern, function.old.code):
            yield function.finding(kind, (0, len(_matching(pattern, function.new.code))))


def _expands_call(function: Function) -> bool:
    """Whether inline code replaces calls of a library, and size is no aim."""
    was, now = Counter(function.old.callees), Counter(function.new.callees)
    lost = [name for name in was - now if re.fullmatch(_LIBRARY_CALL, name)]
    gained = [name for name in now - was if not name.startswith("llvm.")]
    return bool(lost) and not gained and not _for_size(function)


def _for_size(function: Function) -> bool:
    return bool(re.search("optsize|minsize", function.subject(function.new).attributes))


def _lost(safeguard: Safeguard, function: Function) -> Iterator[Finding]:
    sides, delta = (function.old.code, function.new.code), function.delta
    was, now = (_how_many(safeguard, code) for code in sides)
    if now >= was:
        return
    needed, needs = (
        sorted(line.shape for line in _matching(safeguard.needed_by, code)) for code in sides
    )
    guarded, to_guard = (len(_matching(safeguard.one_for_each, code)) for code in sides)
    removed = _matching(safeguard.lines, delta.removed)
    if (
        (not now and (needs or not needed))  # All are gone, but not the need for them.
        or (needs and needs == needed)
        or 0 < guarded <= to_guard
        or safeguard.name != NOTHING
        or (removed == delta.removed and not delta.added)  # Nothing else changes.
    ):
        yield function.finding(safeguard.lost, (was, now), removed[0].code)


def _how_many(safeguard: Safeguard, code: list[Line]) -> int:
    lines = _matching(safeguard.lines, code)
    names = {name for line in lines for name in re.findall(safeguard.name, line.code)}
    return len(lines) if safeguard.name == NOTHING else len(names) or min(len(lines), 1)


def _lost_fold(function: Function) -> Iterator[Finding]:
    """The pass used to change this function, and now leaves it, or a part of it, as it came."""
    given, old, new = (_instructions(s.code) for s in (function.input, function.old, function.new))
    if not given:
        return
    counts = len(old), len(new)
    incidental = function.target.incidental
    inputs, was, now = (
        [re.sub(incidental, "", line.shape) for line in side] for side in (given, old, new)
    )
    if now == inputs and sorted(was) != sorted(inputs):
        yield function.finding(Worse.LEFT_AS_INPUT, counts)
    elif len(new) > len(old):
        # It grew by the input's own instructions, and by no others.
        limit, before, after = (Counter(x.opcode for x in side) for side in (given, old, new))
        more = after - before
        returned = Counter(now) & Counter(inputs)
        returned -= Counter(was)
        back = [x.opcode for x, shape in zip(new, now, strict=True) if shape in returned]
        back = [opcode for opcode in back if opcode in more]
        if back and all(after[opcode] <= limit[opcode] for opcode in more):
            yield function.finding(Worse.FOLD_LOST, counts, back[0])


def _matching(pattern: str, lines: Iterable[Line]) -> list[Line]:
    match = re.compile(pattern).match
    return [line for line in lines if match(line.text)]


def _orderings(lines: Iterable[Line], target: Target) -> list[str]:
    found = (re.search(target.ordering, line.shape) for line in _instructions(lines))
    return [match[0] for match in found if match]


def _instructions(lines: Iterable[Line]) -> list[Line]:
    return [line for line in lines if line.role is Role.INSTRUCTION]


def _families(lines: Iterable[Line]) -> set[str]:
    return {line.family for line in lines if line.role is Role.INSTRUCTION}

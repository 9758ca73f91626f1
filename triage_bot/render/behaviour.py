"""The behaviour check's results in words. No word is stronger than what was shown."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from triage_bot.records.triage import Behaviour, FunctionBehaviour, HeldTo, Method, Semantics
from triage_bot.render.groups import count
from triage_bot.render.text import listed, quoted

# Weakest first. A function that several RUN lines compile has the weakest of its results.
_OUTCOMES = (
    "wrong", "wrong before this change too", "differs", "unchecked", "as before", "tested",
    "proved", "renamed",
)  # fmt: skip
_IN_A_TALLY = {
    "differs": "unchecked and not doing what the old code did",
    "as before": "tested to do what the old code did",
    "tested": "tested against the IR on sample inputs",
    "renamed": "only renamed or reordered",
}
_METHODS = {
    Method.INTERPRETER: "in the interpreter",
    Method.ALIVE2: "by Alive2",
    Method.NATIVE: "natively",
    Method.QEMU: "under qemu",
    Method.PTX: "in the PTX interpreter",
    Method.AMDGPU: "in the AMDGPU interpreter",
}
_VALUE_WIDTH = 300


def _outcome(function: FunctionBehaviour) -> str:
    if function.status is Behaviour.WRONG and function.old_code_too:
        return "wrong before this change too"
    if function.status is Behaviour.PROVED and function.by is Method.RENAMING:
        return "renamed"
    if function.reference is HeldTo.OLD_CODE and function.status is Behaviour.TESTED:
        return "as before"
    if function.status is Behaviour.UNCHECKED and function.counterexample:
        return "differs"
    return function.status.value if function.status in _OUTCOMES else "unchecked"


def weakest(semantics: Semantics | None) -> list[FunctionBehaviour]:
    """Each function once, under the RUN line for which least was shown; the weakest first."""
    functions = semantics.functions if semantics else ()
    by_name: dict[str, FunctionBehaviour] = {}
    for function in sorted(functions, key=lambda f: _OUTCOMES.index(_outcome(f))):
        by_name.setdefault(function.name, function)
    return list(by_name.values())


def newly_wrong(semantics: Semantics | None) -> list[FunctionBehaviour]:
    """The simplest counterexample first."""
    wrong = (function for function in weakest(semantics) if _outcome(function) == "wrong")
    return sorted(wrong, key=_length)


def _length(function: FunctionBehaviour) -> float:
    example = function.counterexample
    return len("".join((*example.arguments, example.expected))) if example else math.inf


def wrong_before(semantics: Semantics | None) -> list[FunctionBehaviour]:
    return [f for f in weakest(semantics) if f.status is Behaviour.WRONG and f.old_code_too]


def unchecked(semantics: Semantics | None) -> list[FunctionBehaviour]:
    """Those that differ from the old code come first."""
    return [f for f in weakest(semantics) if _outcome(f) in ("differs", "unchecked")]


def differing(semantics: Semantics | None) -> list[FunctionBehaviour]:
    return [function for function in weakest(semantics) if _outcome(function) == "differs"]


def with_counterexamples(semantics: Semantics | None) -> list[FunctionBehaviour]:
    return [*newly_wrong(semantics), *wrong_before(semantics), *differing(semantics)]


def tally(tests: Iterable[Semantics | None]) -> str | None:
    """None if no function was looked at."""
    outcomes = Counter(_outcome(f) for semantics in tests for f in weakest(semantics))
    if not outcomes:
        return None
    parts = [f"{outcomes[o]:,} {_IN_A_TALLY.get(o, o)}" for o in _OUTCOMES if outcomes[o]]
    return f"{count(outcomes.total(), 'changed function')}: {', '.join(parts)}."


def why_unchecked(semantics: Semantics | None) -> str | None:
    """A difference from the old code, or else the commonest reason."""
    functions = unchecked(semantics)
    if not functions:
        return None
    if functions[0].counterexample:
        more = f" {len(functions) - 1:,} more unchecked." * (len(functions) > 1)
        return f"unchecked: {counterexample(functions[0])}{more}"
    reason = Counter(function.reason for function in functions).most_common(1)[0][0]
    names = [function.name for function in functions if function.reason == reason]
    others = len(functions) - len(names)
    because = f" ({reason})" if reason else ""
    more = f"; {others:,} more for other reasons" if others else ""
    which = quoted(names[0]) if len(names) == 1 else count(len(names), "function")
    return f"unchecked: {which}{because}{more}"


def counterexample(function: FunctionBehaviour) -> str:
    """`@f(i16 2)`: the IR gives `i32 6`, the new x86-64 code gives `i32 0` (RUN at line 2)."""
    code = f"the new {function.target} code" if function.target else "the new code"
    where = f"(RUN at line {function.run_line})."
    before = " The old code is wrong there too." if function.old_code_too else ""
    if function.old_code_unknown:
        before = " The old code could not be run, so the bug may be older than this change."
    if not (example := function.counterexample):
        why = function.reason or f"{code} does not compute what the IR says"
        return f"{quoted(f'@{function.name}')}: {why} {where}{before}"
    call, expected, actual = (
        quoted(text, _VALUE_WIDTH)
        for text in (
            f"@{function.name}({', '.join(example.arguments)})",
            example.expected,
            example.actual,
        )
    )
    if function.status is Behaviour.WRONG and function.reason:
        before += f" Note that {function.reason}."
    gives = "may give" if example.permitted else "gives"
    reference = "the old code" if function.reference is HeldTo.OLD_CODE else "the IR"
    return f"{call}: {reference} gives {expected}, {code} {gives} {actual} {where}{before}"


def first_counterexample(functions: list[FunctionBehaviour]) -> str:
    """The first in full, and the others by name."""
    others = [f"@{function.name}" for function in functions[1:]]
    return counterexample(functions[0]) + (f" Also wrong: {listed(others, 3)}." if others else "")


def results(semantics: Semantics | None) -> list[str]:
    """The functions that are not wrong, by what was shown of them."""
    alike: dict[str, list[FunctionBehaviour]] = {}
    for function in weakest(semantics):
        if function.status is not Behaviour.WRONG:
            alike.setdefault(result(replace(function, inputs=0)), []).append(function)
    return [
        f"{result(*functions)}: {listed([function.name for function in functions], 20)}"
        for functions in alike.values()
    ]


def result(function: FunctionBehaviour, *alike: FunctionBehaviour) -> str:
    """tested under qemu on 24 inputs"""
    outcome = _outcome(function)
    if outcome == "differs":
        return f"unchecked ({counterexample(function)})"
    if outcome == "unchecked" and function.reason:
        return f"unchecked ({function.reason})"
    if outcome not in ("as before", "tested", "proved"):
        return _IN_A_TALLY.get(outcome, outcome)
    if function.by is Method.INPUT:
        return "proved, being the test's input unchanged"
    how = _METHODS.get(function.by) if function.by else None
    tried = {each.inputs for each in (function, *alike)}
    least = f"on {'at least ' if len(tried) > 1 else ''}{count(min(tried), 'input')}"
    assuming = f"(assuming that {'; '.join(function.assumed)})" if function.assumed else ""
    said = "does what the old code did, tested" if outcome == "as before" else outcome
    parts = (said, how, least if outcome != "proved" and min(tried) else "", assuming)
    return " ".join(filter(None, parts))


def extent(function: FunctionBehaviour) -> str:
    """tested natively on 24 inputs (assuming that …); 3 of 3 blocks ran"""
    parts = [result(function)]
    if function.assumed and _outcome(function) not in ("as before", "tested", "proved"):
        parts.append(f"assuming that {'; '.join(function.assumed)}")
    if blocks := function.blocks:
        parts.append(f"{blocks.run:,} of {count(blocks.total, 'block')} ran")
    return "; ".join(parts)

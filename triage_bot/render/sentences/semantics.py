"""The behaviour check in words. A reason to leave a function unchecked is a short phrase."""

from collections.abc import Iterable, Sequence
from enum import Enum

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Assumed, Semantic
from triage_bot.records.triage import Behaviour, FunctionBehaviour, HeldTo, Semantics
from triage_bot.render import sentences as all_areas
from triage_bot.semantics.result import Checked, wrong_findings

_PHRASES: dict[Enum, str] = {
    Semantic.TOOL: "the output of `{}` cannot be run",
    Semantic.PIPELINE: "the RUN line does not show what the compiler read and printed",
    Semantic.NO_CODE: "the RUN line prints no IR or assembly to run",
    Semantic.PASS: "`{}` is not known to preserve behaviour",
    Semantic.OPTION: "`{}` may change what the IR means",
    Semantic.INTERNAL: "`{}` may change what an internal function or global does",
    Semantic.NO_FUNCTION: "the changed checks belong to no function of the test",
    Semantic.NOT_IN_OUTPUT: "the output has no such function",
    Semantic.PARTIAL_CHECKS: "the check lines do not spell out the whole function",
    Semantic.UNNAMED_ARGUMENTS: "the check lines do not say which argument or block is which",
    Semantic.SIGNATURE: "the function's type has changed",
    Semantic.NO_LAYOUT: "the data layout of `{}` is not known",
    Semantic.UNREADABLE: "the IR could not be read at `{}`",
    Semantic.INVALID: "the IR is not valid at `{}`",
    Semantic.UNSUPPORTED: "the interpreter does not know `{}`",
    Semantic.UNDECLARED: "the definition of `{}` is not shown",
    Semantic.MISMATCHED_CALL: "a call does not match its callee's type or calling convention",
    Semantic.TOO_LARGE: "too large for the interpreter",
    Semantic.OUT_OF_TIME: "the check ran out of time",
    Semantic.INTERNAL_ERROR: "a bug in triage-bot stopped the check; `triage-bot -v` shows it",
    Semantic.ORDERING: "uses atomics, fences or volatile accesses",
    Semantic.FEW_INPUTS: "the IR is undefined or poison on nearly all inputs tried",
    Semantic.STEP_LIMIT: "runs past the step limit",
    Semantic.GAINED_FLAG: "the new code has `{}`, which the IR has nowhere",
    Semantic.SOURCE_MAY_CHOOSE: "results differ where `undef`, `freeze` or fast-math may allow it",
    Semantic.LIBRARY_CALL: "depends on what `@{}` does",
    Semantic.ADDRESS: "depends on where objects lie in memory",
    Semantic.PROVENANCE: "a pointer's provenance changes, in a way that LLVM has long allowed",
    Semantic.UNCONFIRMED: "the new code adds `{}`, which no run can confirm",
    Semantic.ASSUMPTION: "results differ where `{}` may allow it",
    Semantic.UNKNOWN_OPTION: "results differ, and the check does not know what `{}` allows",
    Semantic.NO_OUTPUT: "clang's IR can be run only where clang ran",
    Semantic.NO_OLD_CODE: "there is no old code to compare it with",
    Semantic.NOT_AS_OLD_CODE: "does not do what the old code did",
    Semantic.BLOCK_NEVER_RAN: "no input reached the block `{}`",
    Semantic.ROUNDED_TWICE: "results differ, perhaps because `{}` is rounded twice",
    Assumed.SMALL_WHOLE_NUMBERS: "floats are small whole numbers, since `{}` allows other rounding",
    Assumed.NO_SIGNALLING_NAN: "no float is a signalling NaN",
    Assumed.ATTRIBUTE: "every function has the attribute `{}`",
    Assumed.MEMORY_NEAR_POINTERS: "the code writes only within a kilobyte of its pointer arguments",
    Assumed.SAME_GLOBALS: "globals that the old checks do not show have not changed",
    Assumed.REORDERED: "a reduction may be reordered, since the vector width is forced",
    Assumed.NO_SIGNED_ZEROS: "the sign of a zero does not matter in a vectorized reduction",
    Assumed.DEFAULT_ENVIRONMENT: "floats round to nearest, and their status flags are not read",
    Assumed.CALLEES_ONLY_READ: "no callee writes memory, since a load has `{}`",
    Assumed.TAGGED_CALLEE: "a call with `{}` accesses no memory",
    Assumed.CALLEES_LEAVE_MEMORY: "callees access no memory",
    Assumed.PLAIN_BYTES: "memory that is only copied or left as it is holds no poison or pointer",
    Assumed.WHOLE_UNITS: "an object is no smaller than the alignment of an access to it",
    Assumed.SHORT_LOOPS: "the loop that has gone runs at most a few thousand times",
    Assumed.WHOLE_PAGES: "the rest of a page may be read, as `{}` takes for granted",
    Assumed.HIDDEN_METADATA: "the `{}` metadata, which the checks do not spell out, is right",
    Assumed.HIDDEN_ATTRIBUTES: "the attributes that the checks do not spell out are right",
}


def sentences(findings: Iterable[Finding]) -> Iterable[str]:
    for finding in findings:
        if finding.kind in (Semantic.WRONG, Semantic.WRONG_BEFORE):
            arguments, expected, actual, target, may = finding.texts
            code = f"{target} code" if target else "code"
            before = ", and the old code is wrong there too" * (
                finding.kind is Semantic.WRONG_BEFORE
            )
            yield (
                f"`@{finding.function}({arguments})`: the IR gives `{expected}`, "
                f"the new {code} {'may give' if may else 'gives'} `{actual}`{before}"
            )
        else:
            others = finding.numbers[0] - 1 if finding.numbers else 0
            yield _PHRASES[finding.kind].format(*finding.texts) + f" or {others} more" * bool(
                others
            )


def listing(functions: Iterable[Checked]) -> Iterable[str]:
    """A line for each function and RUN line."""
    for function in functions:
        result = function.result
        if findings := wrong_findings([function]) or list(filter(None, [result.finding])):
            detail = ": " + all_areas.sentences(findings)[0]
            if (example := result.counterexample) and result.status is Behaviour.UNCHECKED:
                given = ", ".join(example.arguments)
                detail += f": on `({given})`, `{example.expected}` became `{example.actual}`"
        elif result.reference is HeldTo.OLD_CODE:
            detail = f": does what the old code did on {result.inputs} inputs ({result.by})"
        else:
            detail = (
                f" on {result.inputs} inputs ({result.by})" if result.inputs else f" ({result.by})"
            )
        yield f"@{function.name}, RUN line {function.run_line}: {result.status}{detail}"
        yield from (f"  assumed: {each}" for each in all_areas.sentences(result.assumed))
        if result.counterexample and result.counterexample.source:
            yield from (f"  {line}" for line in result.counterexample.source.split("\n"))


def to_model(functions: Sequence[Checked]) -> Semantics:
    statuses = {function.result.status for function in functions}
    if Behaviour.WRONG in statuses:
        status = Behaviour.WRONG
    elif statuses <= {Behaviour.UNCHECKED}:
        status = Behaviour.UNCHECKED
    elif Behaviour.UNCHECKED in statuses:
        status = Behaviour.PARTIAL
    else:
        status = Behaviour.TESTED if Behaviour.TESTED in statuses else Behaviour.PROVED
    return Semantics(status, tuple(map(_worded, functions)))


def _worded(function: Checked) -> FunctionBehaviour:
    result = function.result
    return FunctionBehaviour(
        function.name,
        function.run_line,
        result.status,
        result.by,
        result.inputs,
        all_areas.sentences([result.finding])[0] if result.finding else None,
        result.counterexample,
        function.line,
        result.target,
        result.old_code_too,
        old_code_unknown=result.old_code_unknown,
        blocks=result.blocks,
        reference=result.reference,
        assumed=all_areas.sentences(result.assumed),
    )

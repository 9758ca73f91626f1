"""What comparing old and new code showed, in words."""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum

from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Evidence, Metric, Unread, Worse
from triage_bot.records.triage import MetricChange
from triage_bot.render.sentences.quoting import arrow
from triage_bot.render.text import clipped, quoted, some_of

_FAMILIES_SHOWN = 4
_PROMISES_SHOWN = 6

# {0}, {1} and {2} are the finding's texts as code, and {counts} is its numbers: `2 → 0`.
_SENTENCES: dict[Enum, str] = {
    Worse.NOT_COMPARED: "the bot could not compare the old checks with the new; read the diff",
    Worse.CALLEE_REWRITTEN: "a check now expects a call to {1}, and no longer to {0}",
    Worse.SIGNING_LOST: "no longer signs or authenticates its return address: {0} is gone",
    Worse.LANDING_PAD_LOST: "loses its landing pad for indirect branches: {0} is gone",
    Worse.STACK_PROTECTOR_LOST: "loses its stack protector: {0} is gone",
    Worse.READ_BEFORE_WAIT: "loses a wait, so {0} reads a load's result before it is there",
    Worse.INVALIDATE_LOST: "cache invalidates {counts}: {0} is gone",
    Worse.WRITE_BACK_LOST: "cache write-backs {counts}: {0} is gone",
    Worse.BARRIER_LOST: "barriers {counts}: {0} is gone",
    Worse.WAIT_LOST: "loses a wait around an atomic, fence or barrier: {0} is gone",
    Worse.WAIT_STATES_LOST: "wait states for a hazard {counts}: {0} is gone",
    Worse.NO_LONGER_VECTORIZED: "a loop is no longer vectorized",
    Worse.LOWER_OCCUPANCY: "occupancy falls, {counts}",
    Worse.MORE_SPILLS: "spills {counts}",
    Worse.FIRST_SCRATCH: "starts to use scratch memory",
    Worse.JUMP_TABLE_LOST: "loses its jump table",
    Worse.INVALID_COSTS: "invalid costs {counts} ({0})",
    Worse.ORDERING_LOST: "{0} {counts}",
    Worse.VZEROUPPER_LOST: "`vzeroupper` {counts}",
    Worse.CFI_LOST: "loses unwind information: `.cfi_` lines {counts}",
    Worse.LEFT_AS_INPUT: "now left as its input, so a fold no longer fires",
    Worse.FOLD_LOST: "{counts} instructions; the input's {0} is no longer folded away",
    Worse.GROWS: "{counts} instructions",
    Worse.FIRST_CALL: "calls {counts}",
    Worse.FIRST_BRANCH: "branches {counts}",
    Worse.FIRST_SPILL: "spills {counts}",
    Worse.FIRST_STACK_FRAME: "gains a stack frame",
    Worse.FIRST_ALLOCA: "allocas {counts}",
    Worse.FIRST_POISON: "poison or unreachable {counts}",
    Evidence.GROWS_MOST: "{counts} instructions",
    Evidence.COSTS_IN_ALL: "{counts} costs change",
    Evidence.SAME_COSTS: "no cost is seen to change",
    Evidence.PROMISE: "{0} on {1} (×{counts})",
    Evidence.LITERALS: "floating-point literals are spelled differently, with equal values",
    Evidence.MOVED: "{0} now comes before {1}",
    Evidence.NOT_PROVED: "not shown to be equivalent",
    Evidence.REWORDED: "a diagnostic is reworded, which is no worse and yours to decide",
    Evidence.SAME_OUTPUT: "the two compilers' outputs are equivalent",
    Evidence.FAILS_WITH_BUILD: "it does not pass with this build, so only its checks were read",
    Evidence.REORDERED: "reordered, with every dependency kept",
    Evidence.RENAMED: "registers, values or labels renamed consistently",
    Evidence.LAYOUT: "only declarations, comments or the layout of the checks change",
    Metric.OCCUPANCY: "occupancy {counts}",
    Metric.VGPRS: "VGPRs {counts}",
    Metric.AGPRS: "AGPRs {counts}",
    Metric.SGPRS: "SGPRs {counts}",
    Metric.SPILLS: "spills {counts}",
    Metric.SCRATCH: "scratch {counts} bytes",
    Metric.LDS: "LDS {counts} bytes",
    Metric.VECTORIZED: "vectorized loops {counts}",
    Metric.EPILOGUES: "vector epilogues {counts}",
    Metric.WIDTH: "width {counts}",
    Metric.INTERLEAVE: "interleave count {counts}",
    Unread.OUT_OF_TIME: "the time ran out",
    Unread.FAILED: "the bot could not compare its old checks with the new",
}


def sentences(findings: Iterable[Finding]) -> Iterator[str]:
    """Of each kind that names functions, the first, and how many more there are."""
    kinds: dict[object, list[Finding]] = {}
    for finding in findings:
        key = Metric if isinstance(finding.kind, Metric) else finding.kind
        kinds.setdefault(key, []).append(finding)
    for kind, found in kinds.items():
        if kind is Metric:  # All are of one function.
            yield f"{_code(found[0].function or '')}: {', '.join(map(_sentence, found))}"
        elif kind is Evidence.PROMISE:
            promises = some_of(list(map(_sentence, found)), _PROMISES_SHOWN)
            yield f"the new IR promises more: {promises}"
        elif kind in (Worse.FAMILY_GONE, Evidence.COUNT):
            counts = {f.texts[0]: _counts(f) for f in reversed(found)}
            names = list(dict.fromkeys(f.texts[0] for f in found))[:_FAMILIES_SHOWN]
            lead = "no longer emitted: " if kind is Worse.FAMILY_GONE else ""
            yield lead + ", ".join(f"{_code(name)} {counts[name]}" for name in names)
        elif found[0].function:
            more = len({finding.function for finding in found}) - 1
            others = f" (and {more} more function{'s' * (more > 1)})" if more else ""
            yield f"{_code(found[0].function)}: {_sentence(found[0])}{others}"
        else:
            yield from dict.fromkeys(map(_sentence, found[:2]))


def about_one_function(findings: Sequence[Finding]) -> str:
    """The function's name, then the first finding of each kind."""
    firsts: dict[Enum, Finding] = {}
    for finding in findings:
        firsts.setdefault(finding.kind, finding)
    return f"{_code(findings[0].function or '')}: {'; '.join(map(_sentence, firsts.values()))}"


def worded_metrics(findings: Iterable[Finding]) -> tuple[MetricChange, ...]:
    return tuple(
        MetricChange(f.function or "", f.run_line or 0, f.kind.value, *f.numbers) for f in findings
    )


def _sentence(finding: Finding) -> str:
    match finding.kind, finding.texts:
        case Worse.CHECK_REWRITTEN, [old, new]:
            return f"no autogenerated test shows this edit: {_line(old, new)}"
        case Worse.JUMP_TABLE_LOST, _ if finding.numbers[1]:
            return f"jump tables {_counts(finding)}"
        case Unread.PAST_LIMIT, [error]:
            return error
        case Metric.SCALABLE, _:
            return "now scalable" if finding.numbers[1] else "no longer scalable"
        case Metric.VECTORIZED, _ if finding.numbers == (0, 1):
            return "now vectorized"
        case Evidence.LINE, [old, new]:
            return _line(old, new)
        case Evidence.COST, [instruction, old, new]:
            return f"cost of {_code(instruction)}: {clipped(old, 50)} → {clipped(new, 50)}"
        case Evidence.NEW_INPUT, _:
            [count] = finding.numbers
            functions = "1 function has" if count == 1 else f"{count} functions have"
            return f"{functions} new input or a new RUN line, and so no old code to compare with"
    return _SENTENCES[finding.kind].format(*map(_code, finding.texts), counts=_counts(finding))


def _line(old: str, new: str) -> str:
    if old and new:
        return arrow(old, new)
    return f"adds {_code(new)}" if new else f"drops {_code(old)}"


def _code(text: str) -> str:
    return quoted(text, 70)


def _counts(finding: Finding) -> str:
    return " → ".join(map(str, finding.numbers))

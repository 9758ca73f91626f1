"""Holds new IR against the test's own, by running both in the interpreter."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from triage_bot.findings.semantics import Semantic
from triage_bot.records.triage import Behaviour, Method
from triage_bot.semantics.inputs.shrinking import shrink
from triage_bot.semantics.interpreter.fast_math import MAY_REORDER
from triage_bot.semantics.interpreter.program import Program
from triage_bot.semantics.interpreter.run import Inputs
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.passes import Pipeline
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.refinement import Agreement, Answer, Mismatch
from triage_bot.semantics.result import Result, unchecked
from triage_bot.semantics.unchecked import Unchecked

INPUTS = 256
EVERY_INPUT = 1100  # an i8 and an i1, or two i5, each also poison
_MAX_NEW_RUNS = 8  # on one input, where the new code has choices
_MAX_NEW_RUNS_TO_PROVE = 32
_SHRINKING_STEPS = 200_000
SECONDS = 10  # of CPU. The limits on steps end every function that we know of much sooner.

Version = tuple[Module, Function]


def check_function(
    source: Module,
    name: str,
    new: Version,
    old: Callable[[], Version | None] = lambda: None,
    pipeline: Pipeline | None = None,
    effort: int = 1,
) -> Result:
    """`old` gives the code before the change, and is only asked once the new code is wrong."""
    function, pipeline = source.function(name), pipeline or Pipeline()
    if _type_of(function) != _type_of(new[1]):
        return unchecked(Semantic.SIGNATURE)
    # A forced vector width, by option or by metadata, lets the loop vectorizer reorder reductions.
    reorders = pipeline.forces_width or (pipeline.vectorizes and "loop.vectorize" in source.text)
    # It also computes `start + 0 * step`, which differs for zeros, infinities and NaNs.
    rearranges = pipeline.vectorizes and any(
        i.opcode in ("fadd", "fsub", "fmul") and (reorders or "reassoc" in i.flags)
        for i in function.instructions
    )
    result = None
    for vscale in _vscales(function, pipeline.least_vscale):
        reference = Reference(
            source,
            name,
            vscale=vscale,
            # Any other pass knows only a callee's attributes.
            follow_calls=bool(pipeline.across_functions),
            attributes={**pipeline.attributes, MAY_REORDER: "true" if reorders else "false"},
        )
        found = _Search(reference, new, old, only_tame=rearranges).result(effort)
        if result and found.status is Behaviour.TESTED:
            found = replace(found, inputs=found.inputs + result.inputs)
        result = found
        if not reference.scalable or result.status is not Behaviour.TESTED:
            break
    assert result
    return result


def _type_of(function: Function) -> object:
    return function.result, [parameter.type for parameter in function.parameters]


def _vscales(function: Function, least: int) -> list[int]:
    if "vscale_range" not in function.attributes:
        return [least, 2 * least]
    bounds = [int(word) for word in function.attributes["vscale_range"].split(",")]
    return list(dict.fromkeys((bounds[0], min(2 * bounds[0], bounds[-1] or 2 * bounds[0]))))


class _Search:
    def __init__(
        self,
        reference: Reference,
        new: Version,
        old: Callable[[], Version | None],
        *,
        only_tame: bool,
    ) -> None:
        self._only_tame = only_tame
        self.reference = reference
        self._new = reference.compile(*new)
        self._old = cache(lambda: self._compiled(old))
        self._all_choices = True
        self._deadline = time.thread_time() + SECONDS

    def result(self, effort: int) -> Result:
        reference = self.reference
        judged: list[tuple[Inputs, Answer]] = []
        known: Inputs | None = None  # a counterexample that the old code fails on too
        for inputs in reference.defined_inputs(
            INPUTS // (1 + reference.scalable), EVERY_INPUT, effort
        ):
            if time.thread_time() > self._deadline:
                raise Unchecked(Semantic.OUT_OF_TIME)
            answer = self._judge(self._new, inputs)
            if not isinstance(answer, Mismatch):
                judged.append((inputs, answer))
            elif not self._old_fails(inputs):
                return self._wrong(inputs, len(judged), old_code_too=False)
            else:
                known = known or inputs
        if known:
            return self._wrong(known, len(judged), old_code_too=True)
        result = reference.conclude(judged, Method.INTERPRETER)
        decided = all(answer in (Agreement.YES, Agreement.VACUOUS) for _, answer in judged)
        if (
            result.status is Behaviour.TESTED
            and reference.exhaustive
            and decided
            and self._all_choices
        ):
            return replace(result, status=Behaviour.PROVED)
        return result

    def _judge(self, program: Program, inputs: Inputs) -> Answer:
        answer = self._worst(program, inputs)
        if self._only_tame and isinstance(answer, Mismatch) and not self.reference.is_tame(inputs):
            return Agreement.UNDECIDED
        return answer

    def _worst(self, program: Program, inputs: Inputs) -> Answer:
        """The worst answer among the program's choices."""
        first, expected = program.run(inputs), self.reference.expected(inputs)
        answer = self.reference.judge(inputs, first)
        exact = first.all_options and not (first.doubt or expected.doubt)
        # Without a choice to show for it, the source's run has guessed in the new code's favour.
        self._all_choices &= exact and (expected.all_options or bool(expected.choices))
        if first.choices and self._only_tame:
            self._all_choices = False  # a vectorized reduction puts `nsz` on its start value too
            return answer
        if not first.choices:
            return answer
        limit = _MAX_NEW_RUNS_TO_PROVE if self._all_choices else _MAX_NEW_RUNS
        for other in program.runs(inputs, first, (), limit):
            if isinstance(answer, Mismatch):
                break
            self._all_choices &= other is not None and other.all_options
            found = self.reference.judge(inputs, other) if other else Agreement.YES
            answer = found if isinstance(found, Mismatch) or answer is Agreement.YES else answer
        return answer

    def _compiled(self, old: Callable[[], Version | None]) -> Program | None:
        try:
            version = old()
            if version and _type_of(version[1]) == _type_of(self.reference.function):
                return self.reference.compile(*version)
        except Unchecked:
            pass
        return None

    def _old_fails(self, inputs: Inputs) -> bool:
        program = self._old()
        return program is not None and isinstance(self._judge(program, inputs), Mismatch)

    def _wrong(self, inputs: Inputs, tried: int, *, old_code_too: bool) -> Result:
        reference = self.reference
        limit = reference.steps + _SHRINKING_STEPS

        def fails(candidate: Inputs) -> bool:
            # Where the source gives only poison, the example would show little.
            return (
                (reference.counts(candidate) or not reference.counts(inputs))
                and isinstance(self._judge(self._new, candidate), Mismatch)
                and self._old_fails(candidate) == old_code_too
            )

        small = shrink(reference.function, inputs, fails, lambda: reference.steps < limit)
        result = reference.conclude([(small, self._judge(self._new, small))], Method.INTERPRETER)
        if result.status is not Behaviour.WRONG:
            return result
        unknown = self._old() is None
        return replace(
            result, inputs=tried + 1, old_code_too=old_code_too, old_code_unknown=unknown
        )

"""Checks the functions that one opt RUN line changes."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.semantics import Semantic
from triage_bot.records.triage import Behaviour, Method
from triage_bot.semantics.changed import input_of
from triage_bot.semantics.check_lines.rebuild import CheckedFunction
from triage_bot.semantics.interpreter.state import STEP_LIMIT
from triage_bot.semantics.interpreting import SECONDS, Version, check_function
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function, Global, Local, Operand, walk
from triage_bot.semantics.job import Job
from triage_bot.semantics.passes import Pipeline, compilers_of, pipeline_of
from triage_bot.semantics.result import Result, guarded, unchecked
from triage_bot.semantics.unchecked import Unchecked


class OptCheck:
    """The new IR comes from opt's output where there is one, and else from the check lines."""

    def __init__(self, job: Job, known: dict[object, Result], effort: int = 1) -> None:
        self._effort = effort
        self._job = job
        self._known = known  # shared by the test's RUN lines, which often give the same code

    @cached_property
    def pipeline(self) -> Pipeline:
        return pipeline_of(self._job.run, compilers_of(self._job.after, self._job.run))

    @cached_property
    def output(self) -> Module | None:
        return None if self._job.output is None else Module(self._job.output)

    @cached_property
    def source(self) -> Module:
        # opt prints the layout that it has taken from the triple.
        layout = self.pipeline.layout or (self.output.layout_text if self.output else "")
        return Module(self._job.after.text, layout, self.pipeline.triple)

    def result(self, name: str) -> Result:
        return guarded(lambda: self._from_output(name) if self.output else self._from_checks(name))

    def _from_output(self, name: str) -> Result:
        assert self.output
        if name not in self.output.defined:
            return unchecked(Semantic.NOT_IN_OUTPUT)
        return self._check(name, (self.output, self.output.function(name)), whole=True)

    def _from_checks(self, name: str) -> Result:
        job = self._job
        checked = self._checked(job.after, job.run.prefixes, name)
        first = checked.reading()
        if self.pipeline.across_functions and any(
            g in self.source.defined for g in _globals(first)
        ):
            return unchecked(Semantic.INTERNAL, self.pipeline.across_functions)
        result = self._check(name, (checked.module, first), whole=checked.whole)
        if result.status is not Behaviour.WRONG:
            return result
        old = job.before.view(job.old_prefixes).get(name)
        deadline = time.thread_time() + SECONDS
        for other in checked.other_readings(None if result.old_code_too else old):
            if time.thread_time() > deadline:
                return unchecked(Semantic.OUT_OF_TIME)
            try:
                again = self._check(name, (checked.module, other), whole=False)
            except Unchecked:
                continue  # that reading is not even valid IR
            # With its blocks mixed up, a reading often has a loop that never ends.
            if again.status is not Behaviour.WRONG and again.finding != STEP_LIMIT:
                return unchecked(Semantic.UNNAMED_ARGUMENTS)
        return result

    def _checked(self, test: TestFile, prefixes: tuple[str, ...], name: str) -> CheckedFunction:
        view = test.view(prefixes)
        if name not in view or (test.scripts and not test.complete):
            raise Unchecked(Semantic.PARTIAL_CHECKS)
        return CheckedFunction(self.source, name, view[name], view.get("", ()))

    def _check(self, name: str, new: Version, *, whole: bool) -> Result:
        function, across = self.source.function(name), self.pipeline.across_functions
        plain = _without_names(function) if whole and not across else None
        if plain and plain == _without_names(new[1]):
            return Result(Behaviour.PROVED, Method.RENAMING)
        if across and (function.internal or any(self._internal_variables(function, set()))):
            return unchecked(Semantic.INTERNAL, across)
        module, code = new
        used = [module.source_of("@" + each) for each in sorted(_globals(code))]
        key = repr((replace(code, text=""), used, self.pipeline, self.source.layout.text))
        result = self._known.get(key) or check_function(
            self.source, name, new, lambda: self._old(name), self.pipeline, self._effort
        )
        # Another RUN line may have other old code, other metadata, or other callees of callees.
        hidden = across or any(instruction.metadata for instruction in code.instructions)
        if result.status is not Behaviour.WRONG and not hidden:
            self._known[key] = result
        return result

    def _internal_variables(self, function: Function, seen: set[str]) -> Iterator[str]:
        """A pass that sees all of their uses may rely on what they can hold."""
        for name in _globals(function) - seen:
            seen.add(name)
            if self.source.is_function(name):
                yield from self._internal_variables(self.source.function(name), seen)
            elif self.source.source_of("@" + name):
                attributes = self.source.variable(name).attributes
                if "global" in attributes and attributes.keys() & {"internal", "private"}:
                    yield name

    def old_module_text(self, name: str) -> str | None:
        """A whole module with the function's old code, for another tool to read."""
        if self._job.base_output is not None:
            return self._job.base_output
        try:
            checked = self._old_checks(name)
            own = self.source.function(name).text
            return self.source.text.replace(own, checked.ir_text()) if checked else None
        except Unchecked:
            return None

    def _old(self, name: str) -> Version | None:
        if self._job.base_output is not None:
            base = Module(self._job.base_output)
            return (base, base.function(name)) if name in base.defined else None
        checked = self._old_checks(name)
        return (checked.module, checked.reading()) if checked else None

    def _old_checks(self, name: str) -> CheckedFunction | None:
        job = self._job
        same_input = input_of(job.before, name) == input_of(job.after, name)
        return self._checked(job.before, job.old_prefixes, name) if same_input else None


def _globals(function: Function) -> set[str]:
    parts = (part for instruction in function.instructions for part in walk(instruction))
    return {part.name for part in parts if isinstance(part, Global)}


def _without_names(function: Function) -> object:
    """Equal for two functions that differ only in the names of their values and blocks.

    None if there is metadata, whose numbers mean different things in two modules.
    """
    if any(instruction.metadata for instruction in function.instructions):
        return None
    names = [p.name for p in function.parameters] + [i.name for i in function.instructions]
    values = {name: str(number) for number, name in enumerate(names)}
    labels = {label: str(number) for number, label in enumerate(function.blocks)}

    def numbered(operand: Operand) -> Operand:
        return (
            Local(operand.type, values.get(operand.name, ""))
            if isinstance(operand, Local)
            else operand
        )

    body = [
        replace(
            instruction,
            name=None,
            operands=tuple(map(numbered, instruction.operands)),
            labels=tuple(labels.get(label, "") for label in instruction.labels),
            call=instruction.call
            and replace(instruction.call, callee=numbered(instruction.call.callee)),
        )
        for instruction in function.instructions
    ]
    parameters = [(p.type, p.attributes) for p in function.parameters]
    return function.result, function.result_attributes, function.attributes, parameters, body

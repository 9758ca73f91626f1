"""The versions of a function under one RUN line: the source, the new code and the old code."""

from functools import cached_property

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.changed import same_input
from triage_bot.semantics.check_lines.rebuild import CheckedFunction, CheckedModule
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import Pipeline, pipeline_of
from triage_bot.semantics.unchecked import Unchecked

Version = tuple[Module, Function]


class Versions:
    """Code comes from a compiler's output where there is one, and else from check lines."""

    def __init__(self, job: Job) -> None:
        self.job = job

    @cached_property
    def pipeline(self) -> Pipeline:
        return pipeline_of(self.job.after, self.job.run)

    @cached_property
    def output(self) -> Module | None:
        return None if self.job.output is None else Module(self.job.output)

    @cached_property
    def source(self) -> Module:
        # opt prints the layout that it has taken from the triple.
        layout = self.pipeline.options.get("data-layout")
        layout = layout or (self.output.layout_text if self.output else "")
        return Module(self.job.source, layout, self.pipeline.triple)

    def new_checks(self, name: str) -> CheckedFunction:
        return self._new_module.checked(name)

    def old(self, name: str) -> Version:
        if self._base:
            return self._base, self._base.function(name)
        checked = self._old_checks(name)
        return checked.module, checked.reading()

    def old_module_text(self, name: str) -> str | None:
        """A whole module with the function's old code, for another tool to read."""
        if self.job.base_output is not None:
            return self.job.base_output
        try:
            own = self.source.function(name).text
            return self.source.text.replace(own, self._old_checks(name).ir_text())
        except Unchecked:
            return None

    @cached_property
    def _base(self) -> Module | None:
        return None if self.job.base_output is None else Module(self.job.base_output)

    def _old_checks(self, name: str) -> CheckedFunction:
        job = self.job
        if not same_input(job, name) or name not in job.before.view(job.old_prefixes):
            raise Unchecked(Semantic.NO_OLD_CODE)
        return self._old_module.checked(name)

    @cached_property
    def _new_module(self) -> CheckedModule:
        return CheckedModule(self.source, self.job.after, self.job.run.prefixes)

    @cached_property
    def _old_module(self) -> CheckedModule:
        return CheckedModule(self.source, self.job.before, self.job.old_prefixes)

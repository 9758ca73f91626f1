"""Holds the AMDGPU assembly that llc printed against the test's IR, by interpreting both."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial

from triage_bot.findings.machine import MachineCode
from triage_bot.records.triage import Method
from triage_bot.semantics.backends.amdgpu.invocation import Invocation
from triage_bot.semantics.backends.amdgpu.lanes import Lane, WaveSample, share_memory
from triage_bot.semantics.backends.amdgpu.plans import Plan, plans_of, refuse
from triage_bot.semantics.backends.amdgpu.program import Program
from triage_bot.semantics.backends.amdgpu.reader import bodies, read_listing
from triage_bot.semantics.backends.amdgpu.subtarget import subtarget_of
from triage_bot.semantics.backends.interpreted import Texts, check_in_turn, new_and_old
from triage_bot.semantics.backends.machine.source import source_module
from triage_bot.semantics.candidate import Observation, Resources, Subject
from triage_bot.semantics.changed import same_input
from triage_bot.semantics.contract.table import contract_of
from triage_bot.semantics.contract.triggers import Setting
from triage_bot.semantics.inputs.sample import Trial
from triage_bot.semantics.interpreter.run import Inputs
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import pipeline_of
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.refinement import Mismatch
from triage_bot.semantics.result import Results
from triage_bot.semantics.unchecked import Unchecked

_INPUTS = 48
_EVERY_INPUT = 256
_MAX_STEPS = 60_000  # for all waves of a function
_MAX_STEPS_TO_CHOOSE = 1_000_000  # between its plans


def check_amdgpu(jobs: Sequence[Job], resources: Resources) -> list[Results]:
    return [_check(job, resources) for job in jobs]


def _check(job: Job, resources: Resources) -> Results:
    new, old = (_Code(job, texts) for texts in new_and_old(job, bodies))
    return check_in_turn(
        job, partial(_subjects, job, new, resources.effort), (new, old), resources, "AMDGPU"
    )


def _subjects(job: Job, code: "_Code", effort: int, name: str) -> list[Subject]:
    module = source_module(job.source, job.run.architecture)
    contract = contract_of(Setting(module, module.function(name), pipeline_of(job.after, job.run)))
    try:
        refuse(module, module.function(name))
        reference = Reference(module, name, contract)
        code.plans(reference)
    except Unchecked as error:
        error.finding = contract.never_tested or error.finding
        raise
    sample = WaveSample(reference, _INPUTS, _EVERY_INPUT, effort)
    return [Subject(name, sample, same_input(job, name))]


class _Code:
    by = Method.AMDGPU
    batch = 1000  # the limit on steps is for all of them

    def __init__(self, job: Job, texts: Texts) -> None:
        self._job = job
        self._texts = texts
        self._plans: tuple[Reference | None, list[Plan]] = None, []
        self._steps = 0

    def plans(self, reference: Reference) -> list[Plan]:
        if self._plans[0] is not reference:
            pipeline = pipeline_of(self._job.after, self._job.run)
            target = subtarget_of(pipeline, reference.function.attributes)
            listing = read_listing(self._texts.of(reference.function.name))
            program = Program(listing, target, reference, from_checks=self._texts.from_checks)
            self._plans = reference, plans_of(reference, program)
        return self._plans[1]

    def run(self, subjects: Sequence[Subject]) -> list[list[Observation | Unchecked]]:
        return [list(self._observations(subject)) for subject in subjects]

    def blocks(self, subject: Subject, ran: Set[int]) -> Mapping[int, str]:
        return self.plans(subject.reference)[0].program.reachable()

    def _observations(self, subject: Subject) -> Iterator[Observation | Unchecked]:
        seen: dict[Inputs, Observation] = {}
        paths: set[frozenset[int]] = set()
        try:
            plan = self._plan(subject)
            self._steps = 0
            for trial in subject.trials:
                if trial.inputs not in seen:
                    if self._steps > _MAX_STEPS:
                        return
                    wave = _wave_of(trial)
                    inputs = (each.inputs for each in wave)
                    seen.update(zip(inputs, self._together(plan, wave), strict=True))
                observation, path = seen[trial.inputs], frozenset(trial.expected.blocks)
                # Some blocks only run when all lanes take the same path.
                if path not in paths and not _mismatch(trial, observation):
                    paths.add(path)
                    (alone,), _ = self._run_wave(plan, [trial])
                    alone.outcome.blocks |= observation.outcome.blocks
                    observation = alone
                yield observation
        except Unchecked as error:
            yield error

    def _plan(self, subject: Subject) -> Plan:
        """A plan under which every input agrees with the IR, or else the one that fails last."""
        plans, self._steps = self.plans(subject.reference), 0
        for trial in subject.sample:
            if len(plans) == 1:
                break
            if self._steps > _MAX_STEPS_TO_CHOOSE:
                raise Unchecked(MachineCode.STOPPED, "steps")
            runs = ((plan, self._run_wave(plan, [trial])[0][0]) for plan in plans)
            plans[:] = [plan for plan, seen in runs if not _mismatch(trial, seen)] or plans[:1]
        del plans[1:]
        return plans[0]

    def _run_wave(self, plan: Plan, wave: Sequence[Trial]) -> tuple[list[Observation], Invocation]:
        invocation = Invocation(plan, wave)
        observations = invocation.observe()
        self._steps += invocation.wave.steps
        return observations, invocation

    def _together(self, plan: Plan, wave: Sequence[Trial]) -> list[Observation]:
        """A fault that shows in a lane alone is reported so, since that is simpler to follow."""
        observations, invocation = self._run_wave(plan, wave)
        mismatches = list(map(_mismatch, wave, observations)) if len(wave) > 1 else []
        if not any(mismatches):
            return observations
        alone = [self._run_wave(plan, [trial])[0][0] for trial in wave]
        # Lanes with no uniform value have separate objects, so equal addresses are no race.
        raced = invocation.wave.memory.raced and share_memory(wave)
        if raced or any(map(_mismatch, wave, alone)):
            return alone
        lanes = ", ".join(map(str, invocation.lanes))
        for number, (found, lane) in enumerate(zip(mismatches, invocation.lanes, strict=True)):
            if found:
                actual = f"{found.actual} in lane {lane}, with lanes {lanes} active"
                alone[number] = alone[number]._replace(breach=replace(found, actual=actual))
        return alone


def _wave_of(trial: Trial) -> Sequence[Trial]:
    """A shrunk input runs alone, since its uniform values may differ from the other lanes'."""
    fits = isinstance(trial, Lane) and any(each.inputs is trial.inputs for each in trial.wave)
    return trial.wave if isinstance(trial, Lane) and fits else [trial]


def _mismatch(trial: Trial, observation: Observation) -> Mismatch | None:
    answer = trial.reference.judge(trial.inputs, observation.outcome)
    return answer if isinstance(answer, Mismatch) else observation.breach

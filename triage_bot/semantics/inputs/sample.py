"""The inputs on which one function is tried. The same function always gets the same ones."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Assumed
from triage_bot.semantics.blocks import has_long_counted_loop, may_loop
from triage_bot.semantics.inputs.boundaries import across_wraps, at_boundaries, through_switches
from triage_bot.semantics.inputs.choosing import Proposals, slots, with_slots
from triage_bot.semantics.inputs.edge_values import Pools
from triage_bot.semantics.inputs.objects import WHOLE_PAGES, tightened
from triage_bot.semantics.inputs.overlaps import Overlaps
from triage_bot.semantics.inputs.steering import Steering
from triage_bot.semantics.interpreter.program import Program
from triage_bot.semantics.interpreter.run import Inputs, Outcome
from triage_bot.semantics.interpreter.state import MAX_STEPS, STEP_LIMIT
from triage_bot.semantics.interpreter.values import leaves
from triage_bot.semantics.reference import Reference

ENOUGH_INPUTS = 8
_STEPS = 40_000  # for all runs of the source and the new code
_MOST_STEPS = 130_000  # while there are not enough inputs yet, or all can be tried
_EARLY_STOP = 0.35  # of the inputs
_STEERING_STEPS = 500_000
_AIMED_STEPS = 12_000  # for each kind of input that aims at a kind of fault
_MAX_PATIENCE = 5  # times the steps of one run, for a loop with a constant trip count
_MAX_TIGHTENED = 3  # of each kind of steered input
_SHORT_RUN = 1500  # steps
_MAX_TOO_LONG = 24  # runs that reach their step limit while no input counts
_MAX_REPEATS = 30  # proposals in a row that were seen before
_MAX_WINDOW = 8192  # bytes of one object that machine code is given
_MAX_CALLS = 100  # that machine code makes on one input
_TRAPS = (["llvm.trap"], ["llvm.ubsantrap"])


@dataclass(eq=False)  # never changed; a frozen one is slower to make
class Trial:
    """One input, with all that running the new code on it needs."""

    reference: Reference
    inputs: Inputs
    seed: int  # of the garbage in registers that hold nothing
    steps: int = field(default=MAX_STEPS, kw_only=True)  # that the source may take

    @property
    def expected(self) -> Outcome:
        return self.reference.expected(self.inputs, self.steps)

    @cached_property
    def image(self) -> list[tuple[int, bytes]]:
        return self.reference.image(self.inputs)

    @property
    def only_traps(self) -> bool:
        return [call.name for call in self.expected.calls] in _TRAPS

    @property
    def can_run(self) -> bool:
        """Whether the contract admits the input, and the source is defined on it."""
        reference, inputs, outcome = self.reference, self.inputs, self.expected
        if outcome.undefined or outcome.unfinished:
            return False
        contract = reference.contract
        if contract.floats and not contract.admits(slots(reference.function, inputs)):
            return False
        if not contract.hardware:
            return True
        named = all(call.name and not call.name.startswith("llvm.") for call in outcome.calls)
        return (
            reference.counts(inputs)
            and (self.only_traps or (named and len(outcome.calls) <= _MAX_CALLS))
            and all(len(span) <= _MAX_WINDOW for _, span in reference.windows(inputs))
        )


class Sample:
    """Inputs until `size` of them count or the steps run out, and then those that steering makes.

    A function with no more than `every` inputs gets them all. `effort` multiplies the size and the
    steps. With `new`, the new code's constants and blocks guide the inputs too. With `small`, most
    numbers are fit for counts and offsets.
    """

    def __init__(
        self,
        reference: Reference,
        size: int,
        every: int = 0,
        effort: int = 1,
        new: Program | None = None,
        small: bool = False,
    ) -> None:
        self.reference = reference
        self.complete = False  # there are no other inputs
        self.counted_proposals = 0  # repeats too: they show that there are few such inputs
        self.lost_in: dict[int, Finding | None] = {}  # the blocks of runs that did not finish
        if reference.contract.never_tested and reference.contract.hardware:
            size = every = 2 * ENOUGH_INPUTS  # such functions come in hundreds
        self._size = size * effort // (1 + reference.scalable)
        self._every = every
        self._effort = effort
        self._patience = MAX_STEPS
        if new and has_long_counted_loop(reference.function):
            self._patience *= min(effort, _MAX_PATIENCE)
        self._programs = [reference.source, *filter(None, [new])]
        pools = Pools(reference.contract.floats)
        pools.add(function for program in self._programs for function in program.functions)
        self._proposals = Proposals(reference.world, reference.function, pools)
        self._proposals.small = small
        self._steering = [Steering(p, reference.world, self._proposals) for p in self._programs]
        self._seen: dict[Hashable, bool] = {}  # whether each counts
        self._trials: list[Trial] = []
        self._drawn_by_source = 0  # places of the latest input
        self._coming = chain(self._drawn(), self._steered())

    def __iter__(self) -> Iterator[Trial]:
        """Several RUN lines may go through one sample."""
        for number in count():
            if number == len(self._trials):
                if (trial := next(self._coming, None)) is None:
                    return
                self._trials.append(trial)
            yield self._trials[number]

    @property
    def assumed(self) -> tuple[Finding, ...]:
        """A formula that replaces a loop goes wrong at trip counts that no run can reach."""
        source, *new = (program.function for program in self._programs)
        gone = STEP_LIMIT in self.lost_in.values() and new and not may_loop(new[0])
        return (Finding(Assumed.SHORT_LOOPS),) if gone and may_loop(source) else ()

    def keep(self, trials: Iterable[Trial]) -> None:
        self._trials, self._coming = list(trials), chain()

    def ran(self, inputs: Inputs, outcome: Outcome) -> None:
        """Tells what the new code did."""
        if len(self._programs) > 1:
            self._proposals.aim(inputs, self._programs[1].body, outcome.registers)
            if self.reference.counts(inputs):
                self._steering[1].note(inputs, outcome)
                if len(inputs.drawn) > self._drawn_by_source:
                    new = self._programs[1].function
                    self._proposals.speculated(inputs, self._drawn_by_source, new)

    def _drawn(self) -> Iterator[Trial]:
        reference, proposals = self.reference, self._proposals
        listed = proposals.every_input(self._every) or []
        counted = repeats = too_long = longest = 0
        for number, inputs in enumerate(chain(listed, proposals), 1):
            ample = number <= len(listed) or counted < ENOUGH_INPUTS
            allowed = max(_MOST_STEPS * ample, _STEPS * self._effort) + MAX_STEPS * bool(too_long)
            spent = reference.steps
            if spent > allowed and (counted != 1 or spent > 2 * max(allowed, 2 * longest)):
                return
            if too_long > _MAX_TOO_LONG and not counted:
                return
            if number > len(listed) and (
                self._is_enough(counted) or number > 2 * self._size + 100 or repeats > _MAX_REPEATS
            ):
                return
            # After one run that was too long, other inputs are likelier to help than more steps.
            last_try = too_long == _MAX_TOO_LONG and not counted
            steps = MAX_STEPS if last_try else max(_SHORT_RUN, 2 * longest)
            steps = steps if too_long else self._patience
            outcome, known = reference.expected(inputs, steps), len(self._seen)
            trial = self._trial(inputs)
            repeats = repeats + 1 if len(self._seen) == known else 0
            if not repeats:
                proposals.aim(inputs, reference.source.body, outcome.registers)
                too_long += outcome.unfinished is STEP_LIMIT
                proposals.small |= too_long > 0
            if trial:
                if reference.counts(inputs):
                    counted += 1
                    longest = max(longest, outcome.steps)
                    proposals.learn(inputs, outcome)
                yield trial
            if inputs.drawn or (outcome.options and outcome.reached):
                listed.clear()  # the arguments are not all that goes in
            elif number == len(listed):
                self.complete = not self.lost_in
                return

    def _is_enough(self, counted: int) -> bool:
        """Nearly all faults that take many inputs to show lie where a comparison turns."""
        if len(self._programs) == 1 or not self._size * _EARLY_STOP <= counted < self._size:
            return counted >= self._size  # machine code does not show its comparisons
        return all(self._proposals.settled(program.body) for program in self._programs)

    def _steered(self) -> Iterator[Trial]:
        if self.complete or self.reference.contract.never_tested:
            return
        steered = (each.to_missed_blocks() for each in reversed(self._steering))
        kinds = (*steered, self._steering[-1].long_loops())
        yield from self._until(_STEERING_STEPS, *map(self._also_tightened, kinds))
        yield from self._until(_AIMED_STEPS, *map(through_switches, self._steering))
        reference = self.reference
        plain = [t for t in self._trials if t.expected.steps < _AIMED_STEPS and _is_plain(t)]
        if short := [t for t in plain if t.expected.steps < _SHORT_RUN] or plain:
            seed = max(short, key=lambda trial: len(trial.expected.blocks)).inputs
            yield from self._until(_AIMED_STEPS, *(at_boundaries(s, seed) for s in self._steering))
            if may_loop(reference.function):
                long = max(short, key=lambda trial: trial.expected.steps).inputs
                yield from self._until(_AIMED_STEPS, across_wraps(self._steering[0], long))
            busy = max(short, key=lambda t: (len(t.expected.reached), len(t.expected.stores) > 1))
            overlaps = Overlaps(reference.world, reference.function, busy.inputs, busy.expected)
            yield from self._until(_AIMED_STEPS, overlaps.colliding())

    def _also_tightened(self, coming: Iterable[Inputs]) -> Iterator[Inputs]:
        """A vector loop that reads one element too many shows only in an object that ends there."""
        reference = self.reference
        exempt = reference.world.hardware or WHOLE_PAGES in reference.function.attributes
        for number, inputs in enumerate(coming):
            yield inputs
            if not exempt and number < _MAX_TIGHTENED:
                outcome = reference.expected(inputs, self._patience)
                if outcome.steps < _AIMED_STEPS and reference.counts(inputs):
                    changes = tightened(slots(reference.function, inputs), outcome)
                    yield from (with_slots(inputs, each) for each in changes)

    def _until(self, steps: int, *coming: Iterable[Inputs]) -> Iterator[Trial]:
        limit = self.reference.steps + steps
        for inputs in chain(*coming):
            if self.reference.steps > limit:
                return
            if inputs.key not in self._seen and (trial := self._trial(inputs)):
                yield trial

    def _trial(self, inputs: Inputs) -> Trial | None:
        """None if the input was seen before, or cannot be run."""
        trial = Trial(self.reference, inputs, len(self._seen), steps=self._patience)
        outcome, key = trial.expected, inputs.key
        self._drawn_by_source = len(inputs.drawn)
        fresh = key not in self._seen and trial.can_run
        counts = self._seen.setdefault(key, fresh and self.reference.counts(inputs))
        self.counted_proposals += counts
        if fresh and counts:
            self._steering[0].note(inputs, outcome)
        elif not outcome.finished:
            self.lost_in.update(dict.fromkeys(outcome.blocks, outcome.unfinished))
        return trial if fresh else None


def _is_plain(trial: Trial) -> bool:
    """Whether it counts, and no argument is poison."""
    return trial.reference.counts(trial.inputs) and None not in leaves(trial.inputs.arguments)

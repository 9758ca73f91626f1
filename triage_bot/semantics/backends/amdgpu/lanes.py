"""Puts a function's inputs together in waves, one input to a lane."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice

from triage_bot.findings.gpu import GpuCode
from triage_bot.semantics.inputs.choosing import with_slots
from triage_bot.semantics.inputs.sample import Sample, Trial
from triage_bot.semantics.interpreter.gpu import is_divergent, is_uniform_parameter
from triage_bot.semantics.interpreter.run import Inputs, Returned
from triage_bot.semantics.interpreter.values import Pointer, Storage, Value

_SIZES = (4, 8, 1, 3, 8, 8)  # of the waves, in turn
_SHARING = 4  # waves that are filled with more lanes, where those must agree on uniform values
_NEIGHBOURS = 3
_APART = 1024  # bytes between the pointers of two lanes


@dataclass(eq=False)
class Lane(Trial):
    wave: tuple[Trial, ...]  # this input, and those that run beside it


class WaveSample(Sample):
    def __iter__(self) -> Iterator[Trial]:
        return iter(self._lanes)

    @cached_property
    def _lanes(self) -> list[Trial]:
        waves = self._waves(list(super().__iter__()))
        return [
            Lane(each.reference, each.inputs, each.seed, wave) for wave in waves for each in wave
        ]

    def _waves(self, trials: Sequence[Trial]) -> Iterator[tuple[Trial, ...]]:
        one_lane = any(each.kind is GpuCode.ONE_LANE for each in self.reference.contract.assumed)
        if one_lane or not trials or all(_uniformity(trials)):
            yield from ((each,) for each in trials)
        elif share_memory(trials):
            for number, first in enumerate(trials):
                shares = number % max(len(trials) // _SHARING, 1) == 0 and not first.only_traps
                others = (
                    trials[(number + 1 + n) % len(trials)] for n in range(_NEIGHBOURS * shares)
                )
                yield self._filled(first, list(others))
        else:
            yield from ((each,) for each in trials if each.only_traps)  # that ends the whole wave
            coming = (each for each in trials if not each.only_traps)
            for size in cycle(_SIZES):
                if not (wave := tuple(islice(coming, size))):
                    return
                yield wave

    def _filled(self, first: Trial, others: Sequence[Trial]) -> tuple[Trial, ...]:
        """Each further lane keeps the uniform values and the memory of the lane before it."""
        wave = [first]
        for other in others:
            trial = Trial(self.reference, self._beside(wave[-1].inputs, other.inputs), first.seed)
            if trial.can_run and not trial.only_traps:
                wave.append(trial)
        return tuple(wave)

    def _beside(self, last: Inputs, other: Inputs) -> Inputs:
        function = self.reference.function
        changes = {
            number: _divergent(last.arguments[number], other.arguments[number])
            for number, parameter in enumerate(function.parameters)
            if not is_uniform_parameter(function, parameter)
        }
        inputs = with_slots(last, changes)
        for place in list(inputs.drawn):
            if isinstance(place, Returned) and is_divergent(place.callee):
                del inputs.drawn[place]  # it is drawn again
        return inputs


def share_memory(trials: Sequence[Trial]) -> bool:
    """Whether lanes may use the same address: the function has a uniform value or a global."""
    return any(_uniformity(trials)) or bool(trials[0].reference.world.globals)


def _uniformity(trials: Sequence[Trial]) -> set[bool]:
    """For each argument and each value that is drawn, whether all lanes have the same."""
    function = trials[0].reference.function
    drawn = {place for each in trials for place in each.inputs.drawn if isinstance(place, Returned)}
    found = {is_uniform_parameter(function, each) for each in function.parameters}
    return found | {not is_divergent(place.callee) for place in drawn}


def _divergent(last: Value, other: Value) -> Value:
    if isinstance(last, tuple):
        return tuple(map(_divergent, last, other))
    if not isinstance(last, Pointer):
        return other
    block = last.block
    moves = block and block.storage is Storage.SHARED and last.address + 2 * _APART < block.end
    return Pointer(last.address + _APART, block) if moves else last

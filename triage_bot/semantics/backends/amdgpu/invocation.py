"""One run of a function by a wave: setting it up, and reading what each lane did."""

from collections.abc import Iterator, Sequence
from random import Random

from triage_bot.semantics.backends.amdgpu.conventions import (
    RESULT_BUFFER,
    STACK,
    STACK_POINTER,
    Convention,
)
from triage_bot.semantics.backends.amdgpu.inline_assembly import Binding, bind
from triage_bot.semantics.backends.amdgpu.memory import Fault, Memory, Space
from triage_bot.semantics.backends.amdgpu.operands import joined, name_of
from triage_bot.semantics.backends.amdgpu.plans import Plan
from triage_bot.semantics.backends.amdgpu.values import Shape, words_of
from triage_bot.semantics.backends.amdgpu.wave import (
    END,
    RETURN,
    TO_EPILOG,
    TTMP,
    VGPR,
    WORD,
    Counter,
    EarlyRead,
    Load,
    Wave,
    halves,
)
from triage_bot.semantics.backends.machine.packing import extended
from triage_bot.semantics.candidate import Observation
from triage_bot.semantics.inputs.sample import Trial
from triage_bot.semantics.interpreter.gpu import WORKGROUP_ID, WORKITEM_ID
from triage_bot.semantics.interpreter.run import Call, Outcome, Returned
from triage_bot.semantics.interpreter.values import Pointer, Value, leaves
from triage_bot.semantics.ir.layout import round_up
from triage_bot.semantics.ir.syntax import Attributes
from triage_bot.semantics.ir.types import VOID, IntType, StructType
from triage_bot.semantics.refinement import Mismatch

_BOUNDARY = 0x1234 << 32  # between two addresses whose upper halves differ


class Invocation:
    def __init__(self, plan: Plan, trials: Sequence[Trial]) -> None:
        self._plan = plan
        self._convention = plan.convention
        self._first = first = trials[0]
        self._function = first.reference.function
        self._layout = first.reference.world.layout
        size = plan.program.target.wave_size
        self._called = plan.convention.saved is not None
        # A caller may have any lanes active. Those of a kernel or shader start at 0.
        step, start = size // len(trials), first.seed * 7 * self._called
        numbers = [n * step + (start + n) % step if self._called else n for n in range(len(trials))]
        self._trials = dict(zip(numbers, trials, strict=True))
        self._calls: dict[int, list[Call]] = {lane: [] for lane in numbers}
        images = {lane: trial.image for lane, trial in self._trials.items()}
        in_memory = plan.convention.result and not plan.convention.result.places
        stack = (RESULT_BUFFER if in_memory else STACK_POINTER) * self._called
        self.wave = Wave(
            size, Memory(images, stack, self._bias()), self._inline_assembly, first.seed
        )
        self.wave.flat_may_be_lds = plan.flat_may_be_lds
        self.wave.set_exec(sum(1 << lane for lane in numbers))

    def observe(self) -> list[Observation]:
        wave = self.wave
        self._pass_fixed_values()
        self._pass_arguments()
        entry = _Entry(wave)
        try:
            ending = self._plan.program.run(wave)
            shader_returns = not self._called and self._function.result != VOID
            if ending != (RETURN if self._called else TO_EPILOG if shader_returns else END):
                raise Fault("an end that the calling convention does not have")
            # Without a trap handler, s_endpgm stands for a trap.
            if ending == END and self._first.only_traps:
                raise Fault("s_endpgm")
            if ending != END and wave.loads:
                raise EarlyRead(wave.loads[-1].text, "the return")
        except Fault as fault:
            outcome = Outcome(undefined=str(fault), blocks=wave.blocks)
            return [Observation(outcome)] * len(self._trials)
        except EarlyRead as early:
            load, reader = early.args
            outcome = Outcome(undefined=f"no wait between {load} and {reader}")
            # As a breach, it is wrong even where the contract tolerates other rounding.
            answers = (each.reference.judge(each.inputs, outcome) for each in self._trials.values())
            return [Observation(outcome, a if isinstance(a, Mismatch) else None) for a in answers]
        breach = next(entry.breaches(self._convention), None) if self._called else None
        return [self._observation(lane, breach) for lane in self._trials]

    @property
    def lanes(self) -> list[int]:
        return list(self._trials)

    def _bias(self) -> int:
        """Moves global memory so that an object straddles a 4 GiB boundary, to test carries."""
        alignment, seed = self._plan.alignment, self._first.seed
        pointers = [p for p in leaves(self._first.inputs.arguments) if isinstance(p, Pointer)]
        address = pointers[seed % len(pointers)].address if pointers else 0
        return alignment and _BOUNDARY - round_up(address + 1, alignment)

    def _get(self, lane: int, place: int) -> int:
        if place >= STACK:
            return self.wave.memory.load(
                lane, Space.PRIVATE, STACK_POINTER + 4 * (place - STACK), 4
            )
        return self.wave.v[place][lane] if place >= VGPR else self.wave.s[place]

    def _set(self, lane: int, place: int, word: int) -> None:
        if place >= STACK:
            self.wave.memory.store(
                lane, Space.PRIVATE, STACK_POINTER + 4 * (place - STACK), 4, word
            )
        elif place >= VGPR:
            self.wave.v[place][lane] = word
        else:
            self.wave.s[place] = word

    def _read(self, lane: int, places: Sequence[int]) -> int:
        return joined([self._get(lane, place) for place in places])

    def _write(self, lane: int, places: Sequence[int], shape: Shape, value: Value) -> None:
        """Bits that the value does not fill keep their garbage."""
        has_gaps = sum(leaf.bits for leaf in shape.leaves) < 32 * len(places)
        garbage = self._read(lane, places) if has_gaps else 0
        number = shape.packed(value, garbage, self.wave.memory.bias)
        for place, word in zip(places, words_of(number, len(places)), strict=True):
            self._set(lane, place, word)

    def _id(self, trial: Trial, intrinsic: str) -> int:
        """One that the source does not ask for is arbitrary."""
        drawn = trial.inputs.drawn.get(Returned(intrinsic, 0))
        arbitrary = (trial.seed + 1) * ord(intrinsic[-1]) * 37 % self._plan.id_limits[intrinsic]
        return int(drawn[1]) if drawn else arbitrary

    def _pass_fixed_values(self) -> None:
        wave, convention = self.wave, self._convention
        for place, word in convention.preset.items():
            for lane in self._trials if place >= VGPR else (0,):
                self._set(lane, place, word)
        *_, last = self._trials.values()  # it has every uniform value that any lane has drawn
        groups = {axis: self._id(last, WORKGROUP_ID + axis) for axis in "xyz"}
        if self._plan.program.target.architected_sgprs:
            wave.s[TTMP + 9], wave.s[TTMP + 7] = groups["x"], groups["z"] << 16 | groups["y"]
        else:
            for axis, place in convention.workgroup_ids.items():
                wave.s[place] = groups[axis]
        for lane, trial in self._trials.items():
            x, y, z = (self._id(trial, WORKITEM_ID + axis) for axis in "xyz")
            ids = (x, y, z) if len(convention.workitem_ids) > 1 else (z << 20 | y << 10 | x,)
            for place, word in zip(convention.workitem_ids, ids, strict=False):
                self._set(lane, place, word)

    def _pass_arguments(self) -> None:
        wave, convention, parameters = self.wave, self._convention, self._function.parameters
        if convention.kernarg:
            offset, shape = convention.kernarg[-1]
            data = bytearray(
                Random(self._first.seed).randbytes(round_up(offset + shape.bits // 8, 4))
            )
            for (offset, shape), value in zip(
                convention.kernarg, self._first.inputs.arguments, strict=True
            ):
                span = slice(offset, offset + shape.bits // 8)
                number = shape.packed(value, int.from_bytes(data[span], "little"), wave.memory.bias)
                data[span] = number.to_bytes(shape.bits // 8, "little")
            wave.memory.kernarg = bytes(data)
        for lane, trial in self._trials.items():
            for number, (shape, places) in convention.arguments.items():
                value = trial.inputs.arguments[number]
                self._write(lane, places, shape, value)
                if (word := _extended(shape, value, parameters[number].attributes)) is not None:
                    self._set(lane, places[-1], word)
        if self._called:  # a caller does not wait for the loads of its arguments
            places = tuple(place for each in convention.arguments.values() for place in each.places)
            counters = set(Counter)
            if self._plan.program.target.version >= (12, 5):  # it has no image instructions
                counters -= {Counter.SAMPLE, Counter.BVH}
            wave.issue(Load("the caller's loads", halves(places), -1, counters, lambda: None))

    def _observation(self, lane: int, breach: Mismatch | None) -> Observation:
        value, memory = None, self.wave.memory
        if self._convention.result:
            shape, places = self._convention.result
            number = self._read(lane, places)
            if not places:
                number = memory.load(lane, Space.PRIVATE, RESULT_BUFFER, shape.bits // 8)
            expected = self._trials[lane].expected.value
            value = shape.unpacked(number, self._layout)
            word = _extended(shape, value, self._function.result_attributes)
            # The upper bits of poison or undef may be anything.
            if value == expected and word not in (None, number >> 32 * (shape.words - 1)):
                breach = Mismatch(f"{shape.type} extended", f"{shape.type} not extended")
        outcome = Outcome(value, memory.stores[lane], tuple(self._calls[lane]))
        outcome.blocks = self.wave.blocks
        return Observation(outcome, breach)

    def _inline_assembly(self, number: int, text: str) -> None:
        definition = self._plan.pairing[number]
        for lane in self.wave.lanes:
            if lane not in self._trials:
                raise Fault("inline assembly in a lane that was not active on entry")
            trial, calls = self._trials[lane], self._calls[lane]
            if definition:
                key = Returned(definition.callee, definition.name)
                call = Call(key.callee, (), ())
            else:
                call = next(iter(trial.expected.calls[len(calls) :]), Call("", (), ()))
                key = Returned(call.name, len(calls))
            type_, result = trial.inputs.drawn.get(key, (VOID, None))
            if not (binding := bind(call.name, type_, call.types, text, self._layout)):
                calls.append(Call(f'asm "{text}"', (), ()))
                continue
            arguments = tuple(self._used(lane, binding, text))
            calls += [] if definition else [Call(call.name, call.types, arguments, result)]
            self._define(lane, binding, result if isinstance(type_, StructType) else (result,))

    def _used(self, lane: int, binding: Binding, text: str) -> Iterator[Value]:
        for register, shape in binding.inputs:
            self.wave.check_arrived(halves(register.numbers), text, 1 << lane)
            yield shape.unpacked(self._read(lane, register.numbers), self._layout)

    def _define(self, lane: int, binding: Binding, values: Sequence[Value]) -> None:
        for register in binding.clobbers:
            for place in register.numbers:
                self._set(lane, place, (place + lane + 1) * 0x9E37_79B9 & WORD)
        for (register, shape), value in zip(binding.outputs, values, strict=False):
            self._write(lane, register.numbers, shape, value)


def _extended(shape: Shape, value: Value, attributes: Attributes) -> int | None:
    """The last word of an integer that is `signext` or `zeroext`."""
    if not (isinstance(shape.type, IntType) and attributes.keys() & {"signext", "zeroext"}):
        return None
    return extended(value, shape.type.bits, attributes, shape.bits) >> shape.bits - 32


class _Entry:
    """The registers as the caller left them."""

    def __init__(self, wave: Wave) -> None:
        self._wave = wave
        self._exec = wave.exec
        self._scalars = list(wave.s)

    def breaches(self, convention: Convention) -> Iterator[Mismatch]:
        wave, saved = self._wave, convention.saved or frozenset()
        results = convention.result.places if convention.result else ()
        if wave.exec != self._exec:
            yield Mismatch("exec kept", "exec changed")
        for number in range(TTMP) if wave.s != self._scalars else ():
            if number in saved and wave.s[number] != self._scalars[number]:
                yield Mismatch(f"{name_of(number)} kept", f"{name_of(number)} changed")
        for number, values in wave.v.items():
            if number in saved and number not in results and values != wave.v.garbage(number):
                yield Mismatch(f"{name_of(number)} kept", f"{name_of(number)} changed")
            elif wave.lanes_written & ~self._exec:
                pairs = enumerate(zip(values, wave.v.garbage(number), strict=True))
                if any(a != b and not self._exec >> lane & 1 for lane, (a, b) in pairs):
                    name = f"the inactive lanes of {name_of(number)}"
                    yield Mismatch(f"{name} kept", f"{name} changed")

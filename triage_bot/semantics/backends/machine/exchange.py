"""One call of a function: its inputs as steps of the script, and the reports as its outcome."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from random import Random

from triage_bot.findings.machine import MachineCode
from triage_bot.semantics.backends.machine import addresses, coverage, libm
from triage_bot.semantics.backends.machine.packing import assemble, bits_of, extended, pack, unpack
from triage_bot.semantics.backends.machine.program import Program
from triage_bot.semantics.backends.machine.script import Report, Script, Step
from triage_bot.semantics.backends.machine.signature import Passed
from triage_bot.semantics.candidate import Observation
from triage_bot.semantics.inputs.sample import Trial
from triage_bot.semantics.interpreter.library import is_library_function
from triage_bot.semantics.interpreter.run import Call, Outcome
from triage_bot.semantics.interpreter.values import Value
from triage_bot.semantics.refinement import Mismatch
from triage_bot.semantics.unchecked import Unchecked

# The CPU time that a call may take, in microseconds. qemu translates the code on the first one.
_TIME_FOR_A_CALL = 250_000
_TIME_FOR_A_LINE = 200
_TIME_FOR_A_STEP = 200  # of the interpreter. One may be a division of fp128, in a routine


@lru_cache(maxsize=1024)  # all functions number their trials alike
def _garbage(seed: int) -> bytes:
    return Random(seed).randbytes(addresses.TIMER)


class Exchange:
    def __init__(self, program: Program, name: str, trial: Trial, number: int) -> None:
        """`number` tells this call from the others of one run of the program."""
        self._program = program
        self._name = name
        self._entry = program.entries[name]
        self._signature = self._entry.signature
        self._trial = trial
        self.number = number
        self._script = Script(program.abi)
        self._layout = trial.reference.world.layout
        self._garbage = _garbage(trial.seed)
        self._breach: Mismatch | None = None
        self._libm: libm.Results = {}
        self._calls_libm = not libm.NAMES.isdisjoint(self._entry.words - program.stubs.keys())
        self.unanswered = False  # the last call asked libm for a result that it was not given

    def steps(self, caller: int, marks: int, *, logged: bool) -> Iterator[bytes]:
        program, signature, trial = self._program, self._signature, self._trial
        self._random = Random(f"{trial.seed} values")  # a second call gets the same garbage
        load, step = self._script.load, self._script.step
        label = coverage.label(self.number) if logged else b""
        start = bytearray(self._garbage.ljust(addresses.LINK, b"\0"))
        for offset, data in (
            (addresses.TIMER, self._script.words(0, 0, *divmod(self._microseconds(), 10**6))),
            (addresses.LABEL, label),
            (addresses.TARGET, self._script.words(program.function_addresses[self._name])),
        ):
            start[offset : offset + len(data)] = data
        yield load(addresses.EXCHANGE, bytes(start))
        arguments = self._pack(
            signature.arguments, trial.inputs.arguments, signature.arguments_size
        )
        yield load(addresses.ARGUMENTS, arguments)
        yield from (load(address, data) for address, data in trial.image)
        if program.stubs:
            empty = self._script.words(addresses.SLOT).ljust(addresses.SLOT, b"\0")
            yield load(addresses.REPLIES, empty + self._replies())
            yield load(addresses.CALLS, empty)
        if self._calls_libm:
            yield load(addresses.LIBM, libm.table(program.abi, self._libm))
        if marks:
            yield load(addresses.MARKS, bytes(marks))
        yield step(Step.CALL, size=len(label), number=caller)
        yield step(Step.SAVE, addresses.MARKS, marks)
        yield step(Step.SAVE, addresses.LIBM, libm.TABLE_SIZE * self._calls_libm)
        returned = addresses.EXCHANGE + addresses.RETURNED
        yield step(Step.SAVE, returned, addresses.REGISTERS_SIZE)
        yield step(Step.SAVE, addresses.RESULT, signature.result_size)
        yield from (step(Step.SAVE, address, len(data)) for address, data in trial.image)
        if program.stubs:
            yield step(Step.SAVE_CALLS, addresses.CALLS)

    def observe(self, reports: Iterator[Report]) -> tuple[Observation, bytes]:
        """Takes the reports of this call's steps. Also gives the marks of the blocks."""
        saved: list[Report] = []
        self._breach, self.unanswered = None, False
        for _ in range(4 + len(self._trial.image) + bool(self._program.stubs)):
            if (report := next(reports, None)) is None:
                raise Unchecked(MachineCode.NOT_RUN)
            if report.kind == Step.SIGNAL:
                marks = saved[0].data if saved else b""
                return Observation(Outcome(undefined=self._signal(report))), marks
            saved.append(report)
        known, self._libm = self._libm, libm.answered(self._program.abi, saved[1].data)
        self.unanswered = self._libm != known
        return self._returned(*saved[2:]), saved[0].data

    def _microseconds(self) -> int:
        steps = _TIME_FOR_A_STEP * self._trial.expected.steps
        return _TIME_FOR_A_CALL + _TIME_FOR_A_LINE * self._entry.lines + steps

    def _returned(self, registers: Report, result: Report, *rest: Report) -> Observation:
        windows = list(rest)
        calls = tuple(self._calls(windows.pop().data)) if self._program.stubs else ()
        if calls and not self._program.stubs[calls[-1].name].returns:
            return Observation(Outcome(calls=calls, returned=False), self._breach)
        value = self._unpack(self._signature.result, result.data, self._trial.expected.value)
        memory: dict[int, int] = {}  # only what the source or the code wrote, to compare less
        stored = self._trial.expected.memory
        for (start, before), after in zip(self._trial.image, windows, strict=True):
            if before == after.data and not stored:
                continue
            for address, (old, new) in enumerate(zip(before, after.data, strict=False), start):
                if old != new or address in stored:
                    memory[address] = new
        breach = self._clobbered(registers.data) or self._breach
        return Observation(Outcome(value, memory, calls), breach)

    def _replies(self) -> bytes:
        replies = b""
        for call in self._trial.expected.calls:
            if stub := self._program.stubs.get(call.name):
                replies += self._pack([stub.result], [call.result], stub.result_size)
        return replies

    def _pack(self, passed: Sequence[Passed], values: Sequence[Value], size: int) -> bytes:
        abi, data = self._program.abi, bytearray(self._random.randbytes(size))
        for each, whole in zip(passed, values, strict=True):
            for path, type_, stored, offset in each.parts:
                value = whole
                for index in path:
                    value = value[index]
                if each.narrow:
                    bits = self._layout.bits(type_)
                    value = extended(bits_of(value), bits, each.attributes, abi.bits)
                    if {"signext", "zeroext"}.intersection(each.attributes):
                        bits = min(abi.extends_to, abi.bits) if bits <= abi.extends_to else abi.bits
                    elif bits == 1:
                        bits = abi.bool_bits
                    value = value % 2**bits | self._random.getrandbits(abi.bits) >> bits << bits
                packed = pack(value, stored, self._layout)
                data[offset : offset + len(packed)] = packed
        return bytes(data)

    def _unpack(self, passed: Passed, data: bytes, expected: Value) -> Value:
        parts = [unpack(data[part.offset :], part.stored, self._layout) for part in passed.parts]
        if passed.narrow:
            bits = self._layout.bits(passed.type)
            value = parts[0] % 2**bits
            # The upper bits of poison or undef may be anything.
            right = extended(value, bits, passed.attributes, self._program.abi.bits)
            if value == expected and parts[0] != right:
                promise = f"{' '.join(passed.attributes)} {passed.type}"
                self._breach = Mismatch(*(f"{promise} as {each:#x}" for each in (right, parts[0])))
            return value
        return assemble(passed.type, iter(parts))

    def _calls(self, data: bytes) -> Iterator[Call]:
        stubs, expected = list(self._program.stubs.items()), self._trial.expected.calls
        at, count = addresses.SLOT, 0
        while at < len(data):
            number = self._script.word_at(data.ljust(at + addresses.SLOT), at)
            if number >= len(stubs):
                raise Unchecked(MachineCode.NOT_RUN)
            name, stub = stubs[number]
            unexpected = all(call.name != name for call in expected)
            if unexpected and stub.returns and is_library_function(name):
                raise Unchecked(MachineCode.MISSING_SYMBOL, name)  # as for llvm.sin, say
            values = data[at + addresses.SLOT : at + addresses.SLOT + stub.arguments_size]
            wanted = expected[count].arguments if count < len(expected) else ()
            arguments = tuple(
                self._unpack(argument, values, wanted[index] if index < len(wanted) else None)
                for index, argument in enumerate(stub.arguments)
            )
            yield Call(name, tuple(argument.type for argument in stub.arguments), arguments)
            at, count = at + addresses.SLOT + stub.arguments_size, count + 1

    def _clobbered(self, registers: bytes) -> Mismatch | None:
        for name, word in self._program.callee_saved:
            if registers[word] != self._garbage[word]:
                return Mismatch(f"callee-saved {name} kept", f"callee-saved {name} changed")
        if registers[addresses.SP_BEFORE : addresses.SP_AFTER] != registers[addresses.SP_AFTER :]:
            return Mismatch("the stack pointer kept", "the stack pointer changed")
        return None

    def _signal(self, report: Report) -> str:
        program = self._program
        named = (name for name, n in program.abi.signals.numbers.items() if n == report.number)
        signal = next(named, "a signal")
        if signal == "SIGILL" and not report.data.startswith(program.abi.traps):
            raise Unchecked(MachineCode.ILLEGAL_INSTRUCTION)
        if signal == "SIGVTALRM":
            return "an endless loop"
        if symbol := program.missing_symbol(report.address):
            raise Unchecked(MachineCode.MISSING_SYMBOL, symbol)
        return signal

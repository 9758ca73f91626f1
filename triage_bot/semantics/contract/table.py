"""The contract, which comes from the source and the RUN line alone.

Every departure from LangRef is a row of TABLE. docs/semantics.md lists them, and
tests/semantics/test_contract.py has an example of each.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from triage_bot.findings.finding import Finding
from triage_bot.findings.gpu import GpuCode
from triage_bot.findings.machine import MachineCode
from triage_bot.findings.semantics import Assumed, Semantic
from triage_bot.floats.formats import FORMATS
from triage_bot.semantics.contract import gpu_triggers, machine_triggers, memory_triggers, triggers
from triage_bot.semantics.contract.triggers import Setting, Trigger
from triage_bot.semantics.inputs.edge_values import SMALL_WHOLE_NUMBERS
from triage_bot.semantics.inputs.objects import WHOLE_PAGES
from triage_bot.semantics.interpreter.fast_math import MAY_REORDER
from triage_bot.semantics.interpreter.gpu import REQUIRED_SIZE
from triage_bot.semantics.interpreter.values import Pointer, Value, leaves
from triage_bot.semantics.ir.syntax import Attributes
from triage_bot.semantics.ir.types import FloatType, Type, member
from triage_bot.semantics.unchecked import Unchecked

Floats = Callable[[FloatType, int], bool]  # whether a float's bits are among some set
Values = Iterable[tuple[Type, Value]]  # all that one input holds


class Effect(Enum):
    REFUSE = auto()  # the function is unchecked
    REFUTE_ONLY = auto()  # it may be found wrong, and is never tested
    TOLERATE = auto()  # a difference makes it unchecked. On the row's `floats` it is still wrong
    NARROW = auto()  # only inputs with the row's `floats` are run
    # The source runs with the row's `attribute`. Where that leaves too many choices to try, only
    # inputs with the row's `floats` count.
    ASSUME = auto()


@dataclass(frozen=True)
class Row:
    trigger: Trigger
    effect: Effect
    reason: Enum  # its one text is the name that the trigger found
    floats: Floats | None = None
    attribute: str = ""  # `name=value`; `{}` stands for the name that the trigger found
    # TOLERATE only on an input that holds such a pointer
    pointers: Callable[[Pointer], bool] | None = None


def _small_whole(type_: FloatType, bits: int) -> bool:
    return FORMATS[type_.name].decode(bits) in SMALL_WHOLE_NUMBERS


def _not_signalling(type_: FloatType, bits: int) -> bool:
    format_ = FORMATS[type_.name]
    return not format_.is_nan(bits) or bool(bits & format_.quiet)


def _between_objects(pointer: Pointer) -> bool:
    return bool(pointer.block and pointer.block.adjacent)


def _at_a_global(pointer: Pointer) -> bool:
    return _between_objects(pointer) or bool(pointer.block and pointer.block.name[:1] == "@")


def _not_nan(type_: FloatType, bits: int) -> bool:
    return not FORMATS[type_.name].is_nan(bits)


REFUSE, REFUTE_ONLY, TOLERATE, NARROW, ASSUME = Effect
# fmt: off
TABLE = (
    Row(triggers.option_that_changes_the_ir, REFUSE, Semantic.OPTION),
    Row(triggers.unknown_pass, REFUSE, Semantic.PASS),
    Row(triggers.interprocedural_pass, REFUSE, Semantic.INTERNAL),
    Row(triggers.ordered_access, REFUTE_ONLY, Semantic.ORDERING),
    Row(triggers.unknown_option, TOLERATE, Semantic.UNKNOWN_OPTION),
    Row(triggers.address_of_byval, TOLERATE, Semantic.ADDRESS),
    Row(triggers.narrow_fma, TOLERATE, Semantic.ROUNDED_TWICE, _small_whole),
    Row(triggers.relaxed_floats, TOLERATE, Semantic.ASSUMPTION),
    Row(triggers.relaxed_floats, NARROW, Assumed.SMALL_WHOLE_NUMBERS, _small_whole),
    Row(triggers.rewrite_flag_in_machine_code, NARROW, Assumed.SMALL_WHOLE_NUMBERS, _small_whole),
    Row(triggers.vectorized_reduction, NARROW, Assumed.SMALL_WHOLE_NUMBERS, _small_whole),
    Row(triggers.floats_in_machine_code, NARROW, Assumed.NO_SIGNALLING_NAN, _not_signalling),
    Row(triggers.rewrite_flag_in_ir, ASSUME, Assumed.SMALL_WHOLE_NUMBERS, _small_whole),
    Row(triggers.strict_floats, ASSUME, Assumed.DEFAULT_ENVIRONMENT),
    Row(triggers.floating_point_option, ASSUME, Assumed.ATTRIBUTE, attribute="{}"),
    Row(triggers.forced_vector_width, ASSUME, Assumed.REORDERED, attribute=f"{MAY_REORDER}=true"),
    Row(triggers.vectorized_reduction, ASSUME, Assumed.NO_SIGNED_ZEROS,
        attribute="no-signed-zeros-fp-math=true"),
    Row(machine_triggers.another_convention, REFUSE, MachineCode.CONVENTION),
    Row(machine_triggers.address_of_function, REFUSE, MachineCode.FUNCTION_ADDRESS),
    Row(machine_triggers.unknown_attribute, TOLERATE, Semantic.UNKNOWN_OPTION),
    Row(machine_triggers.x87_arithmetic, TOLERATE, Semantic.ASSUMPTION),
    Row(machine_triggers.x87_arithmetic, NARROW, Assumed.SMALL_WHOLE_NUMBERS, _small_whole),
    Row(machine_triggers.x87_moves_bits, TOLERATE, Semantic.ASSUMPTION),
    Row(machine_triggers.vector_unit_that_flushes, ASSUME, MachineCode.FLUSHED, _small_whole,
        attribute="denormal-fp-math-f32=preserve-sign"),
    Row(machine_triggers.older_nans, NARROW, MachineCode.NO_NAN, _not_nan),
    Row(gpu_triggers.halves_kept_in_float, TOLERATE, GpuCode.KEPT_IN_FLOAT),
    Row(gpu_triggers.value_taken_for_uniform, NARROW, GpuCode.ONE_LANE),
    Row(gpu_triggers.required_workgroup_size, ASSUME, GpuCode.WORKGROUP_SIZE,
        attribute=REQUIRED_SIZE + "={}"),
    Row(memory_triggers.weak_symbol, REFUTE_ONLY, Semantic.ADDRESS),
    Row(memory_triggers.attributor, TOLERATE, Semantic.PASS),
    Row(memory_triggers.unfollowed_metadata, TOLERATE, Semantic.ASSUMPTION),
    Row(memory_triggers.argument_that_may_be_captured, TOLERATE, Semantic.ASSUMPTION),
    Row(memory_triggers.pointer_from_integer, TOLERATE, Semantic.PROVENANCE,
        pointers=_between_objects),
    Row(memory_triggers.pointer_compared_with_global, TOLERATE, Semantic.PROVENANCE,
        pointers=_at_a_global),
    Row(memory_triggers.reads_to_the_end_of_a_page, ASSUME, Assumed.WHOLE_PAGES,
        attribute=WHOLE_PAGES),
    Row(memory_triggers.invariant_memory, NARROW, Assumed.CALLEES_ONLY_READ),
    Row(memory_triggers.call_with_alias_metadata, NARROW, Assumed.TAGGED_CALLEE),
    Row(memory_triggers.call_in_machine_code, NARROW, Assumed.CALLEES_LEAVE_MEMORY),
    Row(memory_triggers.bytes_copied_or_left, NARROW, Assumed.PLAIN_BYTES),
    Row(memory_triggers.overaligned_access, NARROW, Assumed.WHOLE_UNITS),
)
# fmt: on


@dataclass(frozen=True)
class Contract:
    terms: tuple[tuple[Row, str], ...] = ()  # each row that holds, and what triggered it
    hardware: bool = False  # no input is poison, and all objects lie in world.ARENA
    follows_calls: bool = True
    old_code: bool = False  # it is the reference, and proves nothing: a difference is no alarm

    @property
    def attributes(self) -> Attributes:
        """To add to the source function's."""
        written = (row.attribute.format(name) for row, name in self.terms if row.attribute)
        return {name: value for name, _, value in (each.partition("=") for each in written)}

    @property
    def assumed(self) -> tuple[Finding, ...]:
        """What a result must own up to."""
        found = {
            (row.reason, row.attribute.format(name)): Finding(row.reason, (name,))
            for row, name in reversed(self.terms)
            if row.effect in (NARROW, ASSUME)
        }
        return tuple(reversed(found.values()))

    @property
    def callees_write(self) -> bool:
        return all(row.reason is not Assumed.CALLEES_ONLY_READ for row, _ in self.terms)

    @property
    def never_tested(self) -> Finding | None:
        return next((Finding(row.reason, (n,)) for row, n in self._with(REFUTE_ONLY)), None)

    @property
    def floats(self) -> tuple[Floats, ...]:
        """Every float of an input must pass these."""
        return tuple(dict.fromkeys(row.floats for row, _ in self._with(NARROW) if row.floats))

    def admits(self, values: Values) -> bool:
        tests = self.floats
        return not tests or all(test(*each) for each in _floats(values) for test in tests)

    def tolerates(self, values: Values) -> Finding | None:
        """Why a difference on this input is no alarm, if it is none."""
        values = list(values)
        floats = list(_floats(values))
        pointers = [leaf for _, v in values for leaf in leaves(v) if isinstance(leaf, Pointer)]
        for row, name in self._with(TOLERATE):
            if row.pointers and not any(map(row.pointers, pointers)):
                continue
            if not row.floats or not all(row.floats(*each) for each in floats):
                return Finding(row.reason, (name,))
        return None

    def must_decide(self, values: Values) -> bool:
        """Whether the function is unchecked if it stays open that the source allows a result."""
        tests = [row.floats for row, _ in self._with(ASSUME) if row.floats]
        return all(test(*each) for each in _floats(values) for test in tests)

    def _with(self, effect: Effect) -> Iterator[tuple[Row, str]]:
        return (term for term in self.terms if term[0].effect is effect)


def contract_of(setting: Setting) -> Contract:
    terms = []
    for row in TABLE:
        for name in dict.fromkeys(row.trigger(setting)):
            if row.effect is REFUSE:
                raise Unchecked(row.reason, name)
            terms.append((row, name))
    return Contract(tuple(terms), setting.machine_code, setting.follows_calls)


def _floats(values: Values) -> Iterator[tuple[FloatType, int]]:
    for type_, value in values:
        if value.__class__ is tuple:
            yield from _floats((member(type_, index), part) for index, part in enumerate(value))
        elif value.__class__ is int and isinstance(type_, FloatType):
            yield type_, value

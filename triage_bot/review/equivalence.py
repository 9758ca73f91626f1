"""Whether new code is the old code, renamed and reordered with every dependency kept.

Each side is cut into runs of straight-line code. Within a run, a step is known by its text and
by the steps whose results it reads, so names and order drop out. Names that carry a value from
one run to another must map one to one over the whole function.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from triage_bot.review import effects
from triage_bot.review.effects import FLAGS, MEMORY, Exit, Step
from triage_bot.review.lines import VARIABLE_DEFINITION, Dialect, Line
from triage_bot.review.listings import Function, Listing, Texts
from triage_bot.review.machines import Machine, machine_for

# Under these, the machine's table may not say which registers carry or keep a value.
_OTHER_CONVENTION = re.compile(
    r' \w{1,30}cc | cc ?\d|_vector_pcs|[ "](?:interrupt|swift|nest |inreg |zero-call|no_call|asm )'
    r"|statepoint|patchpoint|stackmap|musttail|windows|win32|mingw|cygwin|uefi|-ipra|llvm\.eh\."
)
_DEFINITION = re.compile(r'^define ([^@\n]*+)@"?([\w.$-]++)', re.MULTILINE)
_SYMBOL = re.compile(r"@(\w{2,5})\b")
_SCALAR = re.compile(r"(?:^| )(?:i1|i8|i16|i32|ptr|half|float) $")
_WIDE_SCALAR = re.compile(r"(?:^| )(?:i64|double) $")

Source = tuple[int, int] | str  # a step and which of its writes; or a unit as the run found it


@dataclass(frozen=True)
class Prover:
    """Proves the functions of one test."""

    source: str  # the test file, whose input says what the output cannot

    def proves(self, listing: Listing, function: Function) -> bool:
        old, new = function.old, function.new
        if len(old) != len(new):
            return False
        if not listing.complete and _captures(function.old_texts) != _captures(function.new_texts):
            return False
        if all(a.code == b.code for a, b in zip(old, new, strict=True)):
            return True
        # Unchecked lines lie between those of a partial listing, and may use any name.
        if not listing.complete or listing.dialect in (Dialect.COST, Dialect.TEXT):
            return False
        rules = self._rules(listing, function)
        return _same(_Flow(rules.steps(old), rules), _Flow(rules.steps(new), rules), rules)

    def _rules(self, listing: Listing, function: Function) -> "_Rules":
        if listing.dialect is not Dialect.ASSEMBLY:
            step = effects.ir_step if listing.dialect is Dialect.IR else effects.mir_step
            return _Rules(step)
        if listing.architecture.startswith("nvptx"):
            # Once a parameter's address is taken, any store may change the parameter.
            escapes = any(x.opcode[:3] == "mov" and "_param_" in x.code for x in function.new)
            written = any(x.opcode.startswith("st.local") for x in function.new)
            return _Rules(effects.ptx_step, in_order=escapes and written, undefined_are_free=True)
        machine = machine_for(listing.architecture, listing.command)
        if not machine or not function.name:
            return _Rules(effects.assembly_step)
        if self._unusual or self._symbols & machine.registers.keys():
            return _Rules(effects.assembly_step)
        returned = self._return_types.get(function.name) or self._return_types.get(
            function.name.removeprefix("_"), ""
        )
        results = machine.arguments
        if returned.endswith("void "):
            results = frozenset()
        elif _SCALAR.search(returned) or (
            _WIDE_SCALAR.search(returned) and "64" in listing.architecture
        ):
            results = machine.results
        return _Rules(
            effects.machine_step(machine),
            machine=machine,
            results=results,
            loads_in_order=self._volatile,
        )

    @cached_property
    def _unusual(self) -> bool:
        return _OTHER_CONVENTION.search(self.source) is not None

    @cached_property
    def _symbols(self) -> set[str]:
        """Short global names, which assembly may spell like a register."""
        return set(_SYMBOL.findall(self.source))

    @cached_property
    def _volatile(self) -> bool:
        """A volatile or atomic load looks like any other in assembly."""
        return "volatile" in self.source or "atomic" in self.source

    @cached_property
    def _return_types(self) -> dict[str, str]:
        return {name: type_ for type_, name in _DEFINITION.findall(self.source)}


def _captures(texts: Texts) -> list[str]:
    """What the variables match. Scripts vary this freely; a person means it."""
    return sorted(regex for text in texts for _, regex in VARIABLE_DEFINITION.findall(text))


@dataclass(frozen=True)
class _Rules:
    step: Callable[[Line], Step]
    in_order: bool = False
    undefined_are_free: bool = False  # PTX reads `undef` from a register that nothing writes
    machine: Machine | None = None
    results: frozenset[str] = frozenset()
    loads_in_order: bool = False

    def steps(self, lines: list[Line]) -> list[Step]:
        step = cache(self.step)
        return [
            _in_order(s) if self.in_order or (self.loads_in_order and MEMORY in s.reads) else s
            for s in map(step, lines)
        ]

    def read_at(self, exit: Exit | None) -> frozenset[str]:
        """The registers that code outside the function may read, by name, at this exit."""
        if not self.machine or exit in (None, Exit.BRANCH):
            return frozenset()
        if exit is Exit.RETURN:
            return self.results
        return self.machine.arguments if exit is Exit.CALL else self.machine.scratch


def _in_order(step: Step) -> Step:
    return step._replace(reads=(*step.reads, MEMORY), writes=(*step.writes, MEMORY))


class _Run:
    """Straight-line code, and where each of its steps gets each value."""

    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps
        self.sources: list[list[Source]] = []
        self.last: dict[str, tuple[int, int]] = {}  # each unit's last write
        for index, step in enumerate(steps):
            self.sources.append([self.last.get(unit, unit) for unit in step.reads])
            for position, unit in enumerate(step.writes):
                self.last[unit] = index, position
        self.inputs = {s for sources in self.sources for s in sources if isinstance(s, str)}

    def unread(self) -> set[str]:
        """Results that nothing here reads. A compiler leaves none, so they are for others."""
        read = {source for sources in self.sources for source in sources}
        return {
            unit
            for unit, place in self.last.items()
            if place not in read and unit[0] != " " and MEMORY not in self.steps[place[0]].writes
        }

    def order(
        self, numbers: dict[object, int], fixed: set[str], given: frozenset[str]
    ) -> list[int]:
        """The steps in an order that depends on neither names nor the order given."""
        ids: list[int] = []
        for step, sources in zip(self.steps, self.sources, strict=True):
            inputs = tuple(
                (s if s in fixed or s in given else "") if isinstance(s, str) else (ids[s[0]], s[1])
                for s in sources
            )
            ids.append(numbers.setdefault((step.template, inputs), len(numbers)))
        return sorted(range(len(ids)), key=ids.__getitem__)


class _Flow:
    """One side of a function: its runs, and which names matter beyond a run."""

    def __init__(self, steps: list[Step], rules: _Rules) -> None:
        self.runs = [_Run(run) for run in _straight_runs(steps)]
        inputs = set[str]().union(*(run.inputs for run in self.runs))
        written = set[str]().union(*(run.last for run in self.runs))
        # `shared` names carry a value between runs; `fixed` names may not be renamed.
        self.shared = inputs | {unit for unit in written if unit[0] == " " and unit != FLAGS}
        self.fixed = {unit for unit in inputs | written if unit[0] == " "}
        self.fixed |= {
            unit for unit in inputs - written if not (rules.undefined_are_free and unit[0] == "%")
        }
        self.arguments: frozenset[str] = frozenset()
        if rules.machine:
            self._add_convention(rules, rules.machine, written)

    def _add_convention(self, rules: _Rules, machine: Machine, written: set[str]) -> None:
        entry, *others = self.runs
        self.arguments = machine.arguments
        # An argument that only the first run reads leaves its register free for other values.
        self.shared -= (machine.arguments | {FLAGS}) - set[str]().union(
            *(run.inputs for run in others)
        )
        preserved = written & {unit for _, unit in machine.registers.values()} - machine.scratch
        outside = preserved.union(
            *(rules.read_at(run.steps[-1].exit) - run.last.keys() for run in others)
        )
        self.shared |= outside
        self.fixed |= outside | (self.shared & machine.arguments - entry.last.keys())
        if any(run.steps[-1].exit in (Exit.CALL, Exit.UNKNOWN) for run in self.runs):
            self.fixed |= self.shared & machine.scratch


def _straight_runs(steps: list[Step]) -> Iterator[list[Step]]:
    run: list[Step] = []
    for step in steps:
        if step.label and run:
            yield run
            run = []
        run.append(step)
        if step.exit:
            yield run
            run = []
    if run:
        yield run


def _same(old: _Flow, new: _Flow, rules: _Rules) -> bool:
    if [len(run.steps) for run in old.runs] != [len(run.steps) for run in new.runs]:
        return False
    renamed: set[tuple[str, str]] = set()
    for a, b in zip(old.runs, new.runs, strict=True):
        pairs = _pair_names(a, b, old, new, rules)
        if pairs is None:
            return False
        renamed |= pairs
    one_to_one = len(renamed) == len(dict(renamed)) == len({name for _, name in renamed})
    return one_to_one and all(
        was == now or (was not in old.fixed and now not in new.fixed) for was, now in renamed
    )


def _pair_names(
    a: _Run, b: _Run, old: _Flow, new: _Flow, rules: _Rules
) -> set[tuple[str, str]] | None:
    """Match two runs step for step: the renaming that this needs, or None if none will do."""
    numbers: dict[object, int] = {}
    # A register holds an argument on entry, whatever it is renamed to later.
    given = old.arguments if a is old.runs[0] else frozenset()
    orders = a.order(numbers, old.fixed, given), b.order(numbers, new.fixed, given)
    partner = dict(zip(*orders, strict=True))
    pairs = set()
    for i, j in partner.items():
        if a.steps[i].template != b.steps[j].template or len(a.sources[i]) != len(b.sources[j]):
            return None
        for was, now in zip(a.sources[i], b.sources[j], strict=True):
            if isinstance(was, tuple):
                if (partner[was[0]], was[1]) != now:
                    return None
            elif isinstance(now, str) and was not in given and now not in given:
                pairs.add((was, now))
            elif was != now:
                return None

    by_name = rules.read_at(a.steps[-1].exit)
    if rules.machine and a.steps[-1].exit in (Exit.CALL, Exit.RETURN):
        by_name |= (a.unread() - old.shared) | (b.unread() - new.shared)
    left, right = (
        {place: unit for unit, place in run.last.items() if unit in by_name or unit in flow.shared}
        for run, flow in ((a, old), (b, new))
    )
    for (index, position), was in left.items():
        now = right.pop((partner[index], position), "")
        if not now or (was != now and (was in by_name or now in by_name)):
            return None
        if was in old.shared or now in new.shared:
            pairs.add((was, now))
    return None if right else pairs
